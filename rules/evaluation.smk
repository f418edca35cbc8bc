# Judging the policies: Table 3, and quality against diversity over temperatures.
# Each rule runs the script of its own name in workflow_scripts/evaluation/.


TABLE3_POLICIES = ["ours", "n-gram", "ml"]
ANCHORED_RUNS = ["anchored", *(f"anchored-{run}" for run in range(1, SETTINGS.anchored.runs))]


rule fetch_judge:
    """Download the judge if need be, on the submit host."""
    output:
        judge=JUDGE,
    localrule: True
    resources:
        **needs(1000, 30),
    params:
        **stage(
            "fetch_judge",
            "evaluation.judge",
            content=lambda _: model_fingerprint(SETTINGS.evaluation.judge),
        ),
    shell:
        RUN_STAGE


rule table3:
    """Sample each policy, and judge it beside test sentences."""
    input:
        policies=expand("results/policies/{name}.safetensors", name=TABLE3_POLICIES),
        test=f"{MAIN}/test.parquet",
        bleu=f"{MAIN}/bleu.safetensors",
        tokenizer=TOKENIZER,
        judge=JUDGE,
    output:
        table="results/table3.csv",
        samples=expand("results/samples/{name}.txt", name=[*TABLE3_POLICIES, "data"]),
    threads: THREADS
    resources:
        **needs(3000, 10 + SETTINGS.evaluation.samples / 100, gpu=True),
    params:
        **stage("table3", "device", "precision", "seed", "evaluation.samples"),
    shell:
        RUN_STAGE


rule frontier_draws:
    """Independent draws from one policy at each temperature, or from the test split."""
    input:
        source=lambda w: (
            f"{MAIN}/test.parquet"
            if w.model == "data"
            else f"results/policies/{w.model}.safetensors"
        ),
        test=f"{MAIN}/test.parquet",
        index=INDEX,
        judge=JUDGE,
    output:
        draws="results/frontier/{model}.json",
    threads: THREADS
    resources:
        **needs(
            lambda w: 3500 + 150 * millions(w),
            10 + SETTINGS.frontier.draws * len(SETTINGS.frontier.temperatures),
            gpu=True,
        ),
    params:
        **stage("frontier_draws", "device", "precision", "seed", "frontier", "evaluation.samples"),
    shell:
        RUN_STAGE


rule frontier:
    """Means and intervals over the draws, and each policy's margin over tempered ML."""
    input:
        draws=expand(
            "results/frontier/{model}.json", model=[*ANCHORED_RUNS, *TABLE3_POLICIES, "data"]
        ),
    output:
        table="results/frontier.csv",
        samples="results/samples/frontier.txt",
        caption="results/captions/frontier.txt",
    localrule: True
    resources:
        **needs(500, 5),
    params:
        **stage("frontier"),
    shell:
        RUN_STAGE
