# From the training split to an index. The analyses reuse these with other corpora and K.
# Each rule runs the script of its own name in workflow_scripts/index/.


rule forecast:
    """Say what the fit will cost, before its long part."""
    input:
        encoder=ENCODER,
        train=f"{MAIN}/train.parquet",
        counts=f"{MAIN}/counts.safetensors",
    output:
        forecast=f"{MAIN}/forecast.txt",
    threads: THREADS
    resources:
        **needs(2000, 5, gpu=True),
    params:
        **stage("forecast", "device", "precision", "index.k"),
    shell:
        RUN_STAGE


rule embed:
    """One shard of token vectors, in row groups by word bucket."""
    input:
        encoder=ENCODER,
        train="results/fit/{corpus}/train.parquet",
        counts="results/fit/{corpus}/counts.safetensors",
    output:
        shard="results/fit/{corpus}/shards/{part}.parquet",
    threads: lambda w: threads_of(CORPORA[w.corpus].shards)
    resources:
        **needs(2500, lambda w: 5 + 30 * millions(w) / CORPORA[w.corpus].shards, gpu=True),
    params:
        **stage(
            "embed",
            "device",
            "precision",
            shards=lambda w: CORPORA[w.corpus].shards,
            buckets=lambda w: CORPORA[w.corpus].buckets,
        ),
    shell:
        RUN_STAGE


rule cluster:
    """K-means for each word of one bucket."""
    input:
        shards=lambda w: shard_files(w.corpus),
        counts="results/fit/{corpus}/counts.safetensors",
    output:
        bucket=temp("results/fit/{corpus}/k{k}/buckets/{part}.safetensors"),
    resources:
        **needs(
            lambda w: 1200 + 3200 * millions(w) / CORPORA[w.corpus].buckets,
            lambda w: 10 + 0.05 * millions(w),
        ),
    params:
        **stage("cluster", "seed", buckets=lambda w: CORPORA[w.corpus].buckets),
    shell:
        RUN_STAGE


rule assemble:
    """All centroids in one table, and the corpus sentence nearest to each."""
    input:
        buckets=lambda w: bucket_files(w.corpus, w.k),
        train="results/fit/{corpus}/train.parquet",
        counts="results/fit/{corpus}/counts.safetensors",
    output:
        centroids="results/fit/{corpus}/k{k}/centroids.safetensors",
        examples="results/fit/{corpus}/k{k}/examples.parquet",
    resources:
        **needs(lambda w: min(1000 + 100 * millions(w), 4000), lambda w: 10 + 0.05 * millions(w)),
    params:
        **stage("assemble"),
    shell:
        RUN_STAGE


rule bleu:
    """The table of n-gram counts."""
    input:
        train="results/fit/{corpus}/train.parquet",
    output:
        bleu="results/fit/{corpus}/bleu.safetensors",
    resources:
        **needs(1000, lambda w: 5 + 0.2 * millions(w)),
    params:
        **stage("bleu"),
    shell:
        RUN_STAGE


rule calibrate:
    """What is normal for passages of the corpus that are scored as if they were new."""
    input:
        encoder=ENCODER,
        centroids=f"{MAIN}/k{{k}}/centroids.safetensors",
        shards=lambda _: shard_files("main"),
        train=f"{MAIN}/train.parquet",
        counts=f"{MAIN}/counts.safetensors",
        passages=f"{MAIN}/passages.parquet",
        bleu=f"{MAIN}/bleu.safetensors",
    output:
        calibration=f"{MAIN}/k{{k}}/calibration.safetensors",
        own_side=f"{MAIN}/k{{k}}/own_side.safetensors",
    threads: THREADS
    resources:
        **needs(
            lambda w: min(4000 + 100 * millions(w), 10000),
            lambda w: min(10 + 5 * millions(w), 60),
            gpu=True,
        ),
    params:
        **stage("calibrate", "device", "precision", "seed"),
    shell:
        RUN_STAGE


rule fetch_writer:
    """Download the model that writes the background, if the corpus needs one."""
    input:
        report=f"{MAIN}/sample.json",
    output:
        writer="results/models/writer.json",
    localrule: True
    resources:
        **needs(1000, 30),
    params:
        **stage(
            "fetch_writer",
            "background.writer",
            content=lambda _: SETTINGS.background.writer
            and model_fingerprint(SETTINGS.background.writer),
        ),
    shell:
        RUN_STAGE


rule background:
    """The words and sentence vectors of the text that `likeness` contrasts the corpus with."""
    input:
        encoder=ENCODER,
        fetched=fetched("against"),
        writer=[] if SETTINGS.against else ["results/models/writer.json"],
    output:
        background=f"{MAIN}/background.safetensors",
    threads: THREADS
    resources:
        **needs(3000, lambda _: 10 + SOURCES["against"].tokens / 5e6, gpu=True),
    params:
        **stage(
            "background", "device", "precision", "reading", "background.samples", reads=["against"]
        ),
    shell:
        RUN_STAGE


rule index:
    """Choose γ, put in the background, and replace `results/index` in one step."""
    input:
        encoder=ENCODER,
        report=f"{MAIN}/sample.json",
        test=f"{MAIN}/test.parquet",
        bleu=f"{MAIN}/bleu.safetensors",
        centroids=f"{MAIN}/k{SETTINGS.index.k}/centroids.safetensors",
        examples=f"{MAIN}/k{SETTINGS.index.k}/examples.parquet",
        calibration=f"{MAIN}/k{SETTINGS.index.k}/calibration.safetensors",
        own_side=f"{MAIN}/k{SETTINGS.index.k}/own_side.safetensors",
        passages=f"{MAIN}/passages.parquet",
        background=f"{MAIN}/background.safetensors",
    output:
        stamp=INDEX,
    localrule: True
    resources:
        **needs(1000, 10),
    params:
        **stage("index", "index"),
    shell:
        RUN_STAGE


rule index_folder:
    """Lets the folder itself be asked for."""
    name:
        "results/index"
    input:
        INDEX,
