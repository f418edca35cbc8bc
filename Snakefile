# BERT as a Teacher: from a corpus to an index, trained generators, and the paper's results.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/corpus.smk"
include: "rules/index.smk"
include: "rules/pool.smk"
include: "rules/policy.smk"
include: "rules/evaluation.smk"
include: "rules/trial.smk"
include: "rules/analysis.smk"
include: "rules/report.smk"


STAGES.add_logs(rules)
forget_replaced_index(Path(rules.index.output.stamp))


rule all:
    default_target: True
    input:
        "results/report.html",
        "results/policies/anchored.safetensors",


onstart:
    claim_folder(Path("results"))
