# The paper's reward against BLEU at equal diversity: a sweep, fresh seeds, and then the judge.
# Each rule runs the script of its own name in workflow_scripts/trial/.


TRIAL, TRIAL_ARMS = SETTINGS.equal_diversity, ["ours", "n-gram", "guarded"]
SWEEP = expand(
    "results/trial/sweep/{{trial_arm}}_{rate}_{beta}.json",
    rate=TRIAL.learning_rates,
    beta=TRIAL.betas,
)
TRIAL_KEYS = ["device", "precision", "seed", "equal_diversity.steps", "evaluation.samples"]
TRIAL_KEYS += ["rl.batch", "rl.alpha", "rl.bertgram_weight"]
TRIAL_NEEDS = needs(
    lambda w: 3500 + 150 * millions(w), 10 + TRIAL.steps * SETTINGS.rl.batch / 1000, gpu=True
)


wildcard_constraints:
    trial_arm="|".join(TRIAL_ARMS),


rule trial_sweep:
    """One arm at one learning rate and β."""
    input:
        unpack(lambda w: arm_inputs(w.trial_arm)),
        start="results/policies/pretrained.safetensors",
    output:
        points="results/trial/sweep/{trial_arm}_{rate}_{beta}.json",
    threads: threads_of(len(TRIAL_ARMS) * len(SWEEP))
    resources:
        **TRIAL_NEEDS,
    params:
        **stage("trial_sweep", *TRIAL_KEYS, "equal_diversity.rho2"),
    shell:
        RUN_STAGE


rule trial_run:
    """One arm with the settings that did best by its own reward, to one diversity."""
    input:
        unpack(lambda w: arm_inputs(w.trial_arm)),
        start="results/policies/pretrained.safetensors",
        sweep=SWEEP,
    output:
        point="results/trial/runs/{trial_arm}_{target}_{run}.json",
    threads: threads_of(len(TRIAL_ARMS) * len(TRIAL.rho2) * TRIAL.seeds)
    resources:
        **TRIAL_NEEDS,
    params:
        **stage("trial_run", *TRIAL_KEYS),
    shell:
        RUN_STAGE


rule equal_diversity:
    """Judge every run, beside tempered ML."""
    input:
        runs=expand(
            rules.trial_run.output.point,
            target=TRIAL.rho2,
            trial_arm=TRIAL_ARMS,
            run=range(1, TRIAL.seeds + 1),
        ),
        sweep=expand(SWEEP, trial_arm=TRIAL_ARMS),
        ml="results/policies/ml.safetensors",
        bleu=f"{MAIN}/bleu.safetensors",
        tokenizer=TOKENIZER,
        judge=JUDGE,
    output:
        table="results/equal_diversity.csv",
        summary="results/equal_diversity_summary.csv",
        sweep="results/equal_diversity_sweep.csv",
        samples="results/samples/equal_diversity.txt",
        caption="results/captions/equal_diversity.txt",
    threads: THREADS
    resources:
        **needs(3000, 10 + 2 * len(TRIAL.rho2) * (TRIAL.seeds + len(SWEEP)), gpu=True),
    params:
        **stage("equal_diversity", "device", "precision", "evaluation.samples"),
    shell:
        RUN_STAGE
