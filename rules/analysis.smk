# What the embeddings and the reward can see: Tables 1 and 2, Figures 1 to 3.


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
    log:
        "results/logs/neighbours.log",
    benchmark:
        "results/benchmarks/neighbours.tsv"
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
        tokenizer=TOKENIZER,
    output:
        sentences="results/fit/perturbation.parquet",
    log:
        "results/logs/sample_for_perturbation.log",
    benchmark:
        "results/benchmarks/sample_for_perturbation.tsv"
    threads: 1
    resources:
        **needs(1500, lambda _: 10 + CORPORA["main"].tokens_read / 5e6),
    params:
        **stage(
            "sample_for_perturbation",
            "reading",
            "perturbation",
            "seed",
            content=lambda _: CORPORA["main"].fingerprint,
            sources=lambda _: {"corpus": CORPORA["main"].files},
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
    log:
        "results/logs/figure1.log",
    benchmark:
        "results/benchmarks/figure1.tsv"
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
        tokenizer=TOKENIZER,
    output:
        train=f"{CONNECTIVES}/train.parquet",
        counts=f"{CONNECTIVES}/counts.safetensors",
        clauses=f"{CONNECTIVES}/clauses.parquet",
    log:
        "results/logs/sample_connectives.log",
    benchmark:
        "results/benchmarks/sample_connectives.tsv"
    threads: 1
    resources:
        **needs(
            1000 + SETTINGS.long_range.sentences / 500,
            lambda _: 10 + CORPORA["connectives"].tokens_read / 5e6,
        ),
    params:
        **stage(
            "sample_connectives",
            "reading",
            "seed",
            "long_range.source",
            "long_range.sentences",
            content=lambda _: CORPORA["connectives"].fingerprint,
            sources=lambda _: {"corpus": CORPORA["connectives"].files},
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
    log:
        "results/logs/figure2.log",
    benchmark:
        "results/benchmarks/figure2.tsv"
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
            corpus=CORPORA["connectives"].label,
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
    log:
        "results/logs/figure3.log",
    benchmark:
        "results/benchmarks/figure3.tsv"
    threads: 1
    resources:
        **needs(2500, 10),
    params:
        **stage("figure3", "device", "precision", "granularity"),
    shell:
        RUN_STAGE
