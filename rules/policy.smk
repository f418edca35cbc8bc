# The generator: teacher forcing, then REINFORCE. Checkpoints outlive their jobs.
# Each rule runs the script of its own name in workflow_scripts/policy/.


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
            "pretrain",
            without=["pretrain.steps"],
        ),
    shell:
        RUN_STAGE


rule rl:
    """The paper's recipe, with BLEU alone (`n-gram`) or with BERT-grams too (`ours`)."""
    input:
        unpack(lambda w: arm_inputs(w.arm)),
        start="results/policies/pretrained.safetensors",
    output:
        policy="results/policies/{arm}.safetensors",
    threads: THREADS
    resources:
        **needs(
            lambda w: 3500 + 150 * millions(w),
            10 + SETTINGS.rl.steps * SETTINGS.rl.batch / 2000,
            gpu=True,
        ),
    params:
        **stage(
            "rl",
            "device",
            "precision",
            "seed",
            "rl",
            without=["rl.bertgram_weight"],
            bertgram_weight=lambda w: SETTINGS.rl.bertgram_weight if w.arm == "ours" else 0,
        ),
    shell:
        RUN_STAGE


rule anchored:
    """The same loop, with the terms that prevent collapse. Further runs are `anchored-1`..."""
    input:
        unpack(anchored_inputs),
        start="results/policies/ml.safetensors",
        train=f"{MAIN}/train.parquet",
    output:
        policy="results/policies/{anchored}.safetensors",
    threads: THREADS
    resources:
        **needs(
            lambda w: 2500 + 150 * millions(w),
            10 + SETTINGS.anchored.steps * SETTINGS.anchored.batch / 2000,
            gpu=True,
        ),
    params:
        **stage("anchored", "device", "precision", "seed", "anchored", without=["anchored.runs"]),
    shell:
        RUN_STAGE
