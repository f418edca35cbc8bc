# The training curves, the drawing of every figure, and the page that holds them all.
# Each rule runs the script of its own name in workflow_scripts/report/.


CURVE_POLICIES = expand(
    "results/policies/{name}.safetensors", name=["pretrained", "ours", "n-gram"]
)
FIGURES = [f"figure{n}" for n in range(1, 7)]


rule figure4:
    """Entropy and both rewards over training."""
    input:
        policies=CURVE_POLICIES,
        test=f"{MAIN}/test.parquet",
        index=INDEX,
    output:
        table="results/figure4.csv",
        caption="results/captions/figure4.txt",
    threads: THREADS
    resources:
        **needs(lambda w: 2500 + 150 * millions(w), 15 + SETTINGS.rl.snapshots, gpu=True),
    params:
        **stage("figure4", "device", "precision"),
    shell:
        RUN_STAGE


rule figure5:
    """The judge's perplexity over training."""
    input:
        policies=CURVE_POLICIES,
        test=f"{MAIN}/test.parquet",
        tokenizer=TOKENIZER,
        judge=JUDGE,
    output:
        table="results/figure5.csv",
        caption="results/captions/figure5.txt",
    threads: THREADS
    resources:
        **needs(3000, 15 + 2 * SETTINGS.rl.snapshots, gpu=True),
    params:
        **stage("figure5", "device", "precision"),
    shell:
        RUN_STAGE


rule figure6:
    """Diversity over training."""
    input:
        policies=CURVE_POLICIES,
        test=f"{MAIN}/test.parquet",
    output:
        table="results/figure6.csv",
        caption="results/captions/figure6.txt",
    localrule: True
    resources:
        **needs(1000, 5),
    params:
        **stage("figure6"),
    shell:
        RUN_STAGE


rule draw:
    """A figure from its numbers, so that restyling recomputes nothing."""
    input:
        table="results/{figure}.csv",
        caption="results/captions/{figure}.txt",
    output:
        png="results/{figure}.png",
        pdf="results/{figure}.pdf",
    wildcard_constraints:
        figure="figure[1-6]|frontier|equal_diversity",
    localrule: True
    resources:
        **needs(1000, 5),
    params:
        **stage("draw"),
    shell:
        RUN_STAGE


rule report:
    """One page that needs no other file."""
    input:
        tables=expand("results/table{n}.csv", n=[1, 2, 3]),
        figures=expand("results/{figure}.png", figure=FIGURES),
        captions=expand("results/captions/{figure}.txt", figure=FIGURES),
        long_range="results/figure2_summary.csv",
        samples=rules.table3.output.samples,
        index=INDEX,
    output:
        page="results/report.html",
        timings="results/timings.csv",
    localrule: True
    resources:
        **needs(1000, 5),
    params:
        **stage("report", settings=shown_settings(SETTINGS)),
    shell:
        RUN_STAGE
