# Models are fetched on the submit host; the corpus becomes three splits of word pieces.


rule fetch_encoder:
    """Download the encoder if need be, and keep its tokenizer."""
    output:
        tokenizer=TOKENIZER,
    log:
        "results/logs/fetch_encoder.log",
    benchmark:
        "results/benchmarks/fetch_encoder.tsv"
    localrule: True
    threads: 1
    resources:
        **needs(1000, 30),
    params:
        **stage(
            "fetch_encoder",
            "encoder.name",
            content=lambda _: model_fingerprint(SETTINGS.encoder.name),
        ),
    shell:
        RUN_STAGE


rule pin_encoder:
    """Settle the encoder's revision and the layer's number."""
    input:
        tokenizer=TOKENIZER,
    output:
        encoder=ENCODER,
    log:
        "results/logs/pin_encoder.log",
    benchmark:
        "results/benchmarks/pin_encoder.tsv"
    localrule: True
    threads: 1
    resources:
        **needs(500, 5),
    params:
        **stage(
            "pin_encoder", "encoder", content=lambda _: model_fingerprint(SETTINGS.encoder.name)
        ),
    shell:
        RUN_STAGE


rule sample:
    """Split into sentences, deduplicate, filter by length, and draw the splits."""
    input:
        tokenizer=TOKENIZER,
    output:
        train=f"{MAIN}/train.parquet",
        calibration=f"{MAIN}/calibration.parquet",
        test=f"{MAIN}/test.parquet",
        counts=f"{MAIN}/counts.safetensors",
        report=f"{MAIN}/sample.json",
    log:
        "results/logs/sample.log",
    benchmark:
        "results/benchmarks/sample.tsv"
    threads: min(THREADS, 2)
    resources:
        **needs(1500, lambda _: 10 + CORPORA["main"].tokens_read / 5e6),
    params:
        **stage(
            "sample",
            "reading",
            "sample",
            "seed",
            content=lambda _: [CORPORA[name].fingerprint for name in ("main", "held_out")],
            sources=lambda _: {name: CORPORA[name].files for name in ("main", "held_out")},
        ),
    shell:
        RUN_STAGE
