# The generator: teacher forcing, then REINFORCE. Checkpoints outlive their jobs.


wildcard_constraints:
    arm="ours|n-gram",
    anchored=r"anchored(-\d+)?",


rule pretrain:
    """The policy that the paper's RL starts from."""
    input:
        train=f"{MAIN}/train.parquet",
        held_out=f"{MAIN}/calibration.parquet",
        tokenizer=TOKENIZER,
    output:
        policy="results/policies/pretrained.safetensors",
        state="results/policies/pretrained-state.safetensors",
    log:
        "results/logs/pretrain.log",
    benchmark:
        "results/benchmarks/pretrain.tsv"
    threads: THREADS
    resources:
        **needs(lambda w: 2500 + 30 * millions(w), lambda w: 15 + 20 * millions(w), gpu=True),
    params:
        **stage("pretrain", "device", "precision", "seed", "policy", "pretrain"),
    shell:
        RUN_STAGE


rule ml:
    """The same run, carried on to its best held-out loss."""
    input:
        train=f"{MAIN}/train.parquet",
        held_out=f"{MAIN}/calibration.parquet",
        tokenizer=TOKENIZER,
        state="results/policies/pretrained-state.safetensors",
    output:
        policy="results/policies/ml.safetensors",
    log:
        "results/logs/ml.log",
    benchmark:
        "results/benchmarks/ml.tsv"
    threads: THREADS
    resources:
        **needs(lambda w: 2500 + 30 * millions(w), lambda w: 15 + 20 * millions(w), gpu=True),
    params:
        **stage(
            "ml",
            "device",
            "precision",
            "seed",
            "policy",
            pretrain=SETTINGS.pretrain.model_dump() | {"steps": None},
        ),
    shell:
        RUN_STAGE


rule rl:
    """The paper's recipe, with BLEU alone (`n-gram`) or with BERT-grams too (`ours`)."""
    input:
        unpack(arm_inputs),
        start="results/policies/pretrained.safetensors",
    output:
        policy="results/policies/{arm}.safetensors",
    log:
        "results/logs/rl.{arm}.log",
    benchmark:
        "results/benchmarks/rl.{arm}.tsv"
    threads: THREADS
    resources:
        **needs(
            lambda w: 3500 + 150 * millions(w),
            10 + SETTINGS.rl.steps * SETTINGS.rl.batch / 2000,
            gpu=True,
        ),
    params:
        **stage("rl", "device", "precision", "seed", recipe=arm_recipe),
    shell:
        RUN_STAGE


rule anchored:
    """The same loop, with the terms that prevent collapse. Further runs are `anchored-1`..."""
    input:
        index=INDEX,
        start="results/policies/ml.safetensors",
        train=f"{MAIN}/train.parquet",
    output:
        policy="results/policies/{anchored}.safetensors",
    log:
        "results/logs/anchored.{anchored}.log",
    benchmark:
        "results/benchmarks/anchored.{anchored}.tsv"
    threads: THREADS
    resources:
        **needs(
            lambda w: 2500 + 150 * millions(w),
            10 + SETTINGS.anchored.steps * SETTINGS.anchored.batch / 2000,
            gpu=True,
        ),
    params:
        **stage(
            "anchored",
            "device",
            "precision",
            seed=lambda w: SETTINGS.seed + int(w.anchored.partition("-")[2] or 0),
            recipe=SETTINGS.anchored.model_dump(exclude={"runs"}),
        ),
    shell:
        RUN_STAGE
