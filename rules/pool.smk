# Scoring a pool of any size, and selecting from it.
# Each rule runs the script of its own name in workflow_scripts/pool/.


wildcard_constraints:
    format="parquet|jsonl|csv",


rule pin_index:
    """Note which index scores the pool, and download its encoder on the submit host."""
    input:
        unpack(pool_index),
    output:
        pin=PIN,
    localrule: True
    resources:
        **needs(1000, 30),
    params:
        **stage("pin_index", "pool.index", "pool.encoder", content=pool_index_content),
    shell:
        RUN_STAGE


checkpoint split_pool:
    """Read the pool once, and cut it into shards."""
    input:
        fetched=fetched("pool"),
    output:
        shards=directory(SHARDS),
    resources:
        **needs(2000, lambda _: 10 + SOURCES["pool"].tokens / 1e7),
    params:
        **stage(
            "split_pool",
            "reading",
            "pool.relative_to",
            "jobs.tokens_per_shard",
            reads=["pool"],
            names=fingerprint([*map(str, SOURCES["pool"].files)]),
        ),
    shell:
        RUN_STAGE


rule forecast_pool:
    """Say what scoring the pool will cost."""
    input:
        pin=PIN,
        shards=SHARDS,
    output:
        forecast="results/pool/score/forecast.txt",
    threads: THREADS
    resources:
        **needs(2000, 5, gpu=True),
    params:
        **stage("forecast_pool", "device", "precision"),
    shell:
        RUN_STAGE


rule score_shard:
    """Every score of every row of one shard."""
    input:
        pin=PIN,
        shards=SHARDS,
    output:
        scores="results/pool/score/{part}.parquet",
    threads: lambda _: threads_of(pool_jobs(1))
    resources:
        **needs(2000, 10 + SETTINGS.jobs.tokens_per_shard / 3e4, gpu=True),
    params:
        **stage("score_shard", "device", "precision"),
    shell:
        RUN_STAGE


rule join_scores:
    """The pool's rows in their order, with their scores."""
    input:
        shards=SHARDS,
        scores=pool_files("score/{}.parquet", 1),
    output:
        rows="results/pool/score.{format}",
    resources:
        **needs(2000, lambda _: 10 + SOURCES["pool"].tokens / 5e7),
    params:
        **stage("join_scores"),
    shell:
        RUN_STAGE


rule plan_selection:
    """Contrast the corpus with a sample of the pool, and measure what the first pass may drop."""
    input:
        pin=PIN,
        shards=SHARDS,
    output:
        selector="results/pool/select/selector.safetensors",
        plan="results/pool/select/plan.json",
        forecast="results/pool/select/forecast.txt",
    threads: THREADS
    resources:
        **needs(2500, lambda _: 15 + SOURCES["pool"].tokens / 5e7, gpu=True),
    params:
        **stage("plan_selection", "device", "precision", "pool.top"),
    shell:
        RUN_STAGE


rule sift:
    """The first pass over a few shards, and the full score of the rows that it passes on."""
    input:
        pin=PIN,
        shards=SHARDS,
        selector="results/pool/select/selector.safetensors",
        plan="results/pool/select/plan.json",
    output:
        candidates="results/pool/select/{part}.parquet",
        tally="results/pool/select/{part}.json",
    threads: lambda _: threads_of(pool_jobs(SHARDS_PER_SIFT))
    resources:
        **needs(2000, 10 + SHARDS_PER_SIFT * SETTINGS.jobs.tokens_per_shard / 3e4, gpu=True),
    params:
        **stage("sift", "device", "precision", parts=lambda _: pool_jobs(SHARDS_PER_SIFT)),
    shell:
        RUN_STAGE


rule choose:
    """The best rows in the pool's order, each text once, and a summary."""
    input:
        shards=SHARDS,
        plan="results/pool/select/plan.json",
        candidates=pool_files("select/{}.parquet", SHARDS_PER_SIFT),
        tallies=pool_files("select/{}.json", SHARDS_PER_SIFT),
    output:
        rows="results/pool/select.{format}",
        summary="results/pool/select/summary.{format}.txt",
    resources:
        **needs(2000, lambda _: 10 + SOURCES["pool"].tokens / 5e7),
    params:
        **stage("choose"),
    shell:
        RUN_STAGE
