# What the embeddings and the reward can see: Tables 1 and 2, Figures 1 to 3.
# Each rule runs the script of its own name in workflow_scripts/analysis/.


CONNECTIVES = "results/fit/connectives"


rule neighbours:
    """Tables 1 and 2, by exact search over the shards."""
    input:
        encoder=ENCODER,
        shards=lambda _: shard_files("main"),
        train=f"{MAIN}/train.parquet",
    output:
        table1="results/table1.csv",
        table2="results/table2.csv",
    threads: THREADS
    resources:
        **needs(2500, lambda w: 5 + 0.5 * millions(w), gpu=True),
    params:
        **stage("neighbours", "device", "precision", "neighbours"),
    shell:
        RUN_STAGE


rule sample_for_perturbation:
    """Sentences of one length, which the main window may not hold."""
    input:
        fetched=fetched("corpus"),
        tokenizer=TOKENIZER,
    output:
        sentences="results/fit/perturbation.parquet",
    resources:
        **needs(1500, lambda _: 10 + SOURCES["corpus"].tokens / 5e6),
    params:
        **stage(
            "sample_for_perturbation",
            "reading",
            "perturbation",
            "seed",
            reads=["corpus"],
        ),
    shell:
        RUN_STAGE


rule figure1:
    """The perturbation matrix."""
    input:
        index=INDEX,
        sentences="results/fit/perturbation.parquet",
        counts=f"{MAIN}/counts.safetensors",
    output:
        table="results/figure1.csv",
        caption="results/captions/figure1.txt",
    threads: THREADS
    resources:
        **needs(2500, 10 + SETTINGS.perturbation.sentences / 1000, gpu=True),
    params:
        **stage("figure1", "device", "precision", "seed", "perturbation"),
    shell:
        RUN_STAGE


rule sample_connectives:
    """Sentences in which a connective joins two clauses: half to fit on, half to test."""
    input:
        fetched=fetched("long_range"),
        tokenizer=TOKENIZER,
    output:
        train=f"{CONNECTIVES}/train.parquet",
        counts=f"{CONNECTIVES}/counts.safetensors",
        clauses=f"{CONNECTIVES}/clauses.parquet",
    resources:
        **needs(
            1000 + SETTINGS.long_range.sentences / 500,
            lambda _: 10 + SOURCES["long_range"].tokens / 5e6,
        ),
    params:
        **stage(
            "sample_connectives",
            "reading",
            "seed",
            "long_range.source",
            "long_range.sentences",
            reads=["long_range"],
        ),
    shell:
        RUN_STAGE


rule figure2:
    """Real sentences against fakes with exchanged second clauses."""
    input:
        encoder=ENCODER,
        clauses=f"{CONNECTIVES}/clauses.parquet",
        centroids=f"{CONNECTIVES}/k{SETTINGS.index.k}/centroids.safetensors",
        bleu=f"{CONNECTIVES}/bleu.safetensors",
    output:
        table="results/figure2.csv",
        caption="results/captions/figure2.txt",
        summary="results/figure2_summary.csv",
    threads: THREADS
    resources:
        **needs(
            2500 + SETTINGS.long_range.sentences / 300,
            10 + SETTINGS.long_range.sentences / 2000,
            gpu=True,
        ),
    params:
        **stage(
            "figure2",
            "device",
            "precision",
            "seed",
            "index.gamma",
            "long_range.source",
            "long_range.reach",
            corpus=label(SOURCES["long_range"].locations),
        ),
    shell:
        RUN_STAGE


rule figure3:
    """One sentence against coarser and finer BERT-grams."""
    input:
        index=INDEX,
        centroids=expand(f"{MAIN}/k{{k}}/centroids.safetensors", k=SETTINGS.granularity.ks),
        examples=expand(f"{MAIN}/k{{k}}/examples.parquet", k=SETTINGS.granularity.ks),
    output:
        table="results/figure3.csv",
        caption="results/captions/figure3.txt",
    resources:
        **needs(2500, 10, gpu=True),
    params:
        **stage("figure3", "device", "precision", "granularity"),
    shell:
        RUN_STAGE
