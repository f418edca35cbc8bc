# Models are fetched on the submit host; the corpus becomes three splits of word pieces.
# Each rule runs the script of its own name in workflow_scripts/corpus/.


checkpoint fetch_corpus:
    """Download a corpus, or wait for the outer workflow's rule that makes it."""
    input:
        files=lambda w: [local(path) for path in SOURCES[w.source].inputs],
    output:
        listing="results/fit/sources/{source}.json",
    localrule: True
    resources:
        **needs(1000, 30),
    params:
        **stage(
            "fetch_corpus",
            locations=lambda w: SOURCES[w.source].locations,
            content=lambda w: data_fingerprint(SOURCES[w.source].local_files()),
        ),
    shell:
        RUN_STAGE


rule fetch_encoder:
    """Download the encoder if need be, and keep its tokenizer."""
    output:
        tokenizer=TOKENIZER,
    localrule: True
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
    localrule: True
    resources:
        **needs(500, 5),
    params:
        **stage(
            "pin_encoder",
            "encoder.name",
            "encoder.layer",
            "encoder.int8",
            content=lambda _: model_fingerprint(SETTINGS.encoder.name),
        ),
    shell:
        RUN_STAGE


rule sample:
    """Split into sentences, deduplicate, filter by length, and draw the splits and the folds."""
    input:
        fetched=fetched("corpus", "held_out"),
        tokenizer=TOKENIZER,
    output:
        train=f"{MAIN}/train.parquet",
        calibration=f"{MAIN}/calibration.parquet",
        test=f"{MAIN}/test.parquet",
        passages=f"{MAIN}/passages.parquet",
        counts=f"{MAIN}/counts.safetensors",
        report=f"{MAIN}/sample.json",
    threads: min(THREADS, 2)
    resources:
        **needs(1500, lambda _: 10 + SOURCES["corpus"].tokens / 5e6),
    params:
        **stage(
            "sample", "reading", "sample", "seed", "encoder.language", reads=["corpus", "held_out"]
        ),
    shell:
        RUN_STAGE
