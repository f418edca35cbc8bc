# Checked settings, and how a rule calls its script.

import sys
from pathlib import Path

SCRIPTS = Path(str(workflow.current_basedir)).absolute().parent / "workflow_scripts"
sys.path.insert(0, str(SCRIPTS))

from bertgrams import BertgramsError
from bertgrams.settings import load_settings
from bertgrams.workflow.fingerprints import model_fingerprint
from bertgrams.workflow.locking import claim_folder
from bertgrams.workflow.plan import plan_corpora
from bertgrams.workflow.rules import RUN_STAGE, Stages, usable_cores
from snakemake.exceptions import WorkflowError

try:
    SETTINGS = load_settings(config)
    CORPORA = plan_corpora(SETTINGS)
except BertgramsError as error:
    raise WorkflowError(str(error)) from None

STAGES = Stages(SCRIPTS, SETTINGS)
stage, needs = STAGES.params, STAGES.resources
THREADS = SETTINGS.jobs.threads
MAIN = "results/fit/main"
INDEX = "results/index/.built"  # a stamp, so that a failed job cannot delete the index before it
TOKENIZER = "results/models/tokenizer.json"
ENCODER = "results/models/encoder.json"
JUDGE = "results/models/judge.json"

# `-j8` on two cores would run eight threads, each waiting for the others at every product.
if workflow.nodes is None and Path(workflow.main_snakefile).absolute().parent == SCRIPTS.parent:
    workflow.register_resource("_cores", min(workflow.cores, usable_cores()))


wildcard_constraints:
    corpus="main|connectives",
    k=r"\d+",
    part=r"\d+",


def shard_files(corpus):
    return [f"results/fit/{corpus}/shards/{n}.parquet" for n in range(CORPORA[corpus].shards)]


def bucket_files(corpus, k):
    return [
        f"results/fit/{corpus}/k{k}/buckets/{n}.safetensors" for n in range(CORPORA[corpus].buckets)
    ]


def millions(wildcards):
    """Of tokens in the job's corpus, from which its memory and time are worked out."""
    return CORPORA[wildcards.get("corpus", "main")].tokens / 1e6


def arm_inputs(wildcards):
    """The n-gram arm never sees BERT, so it does not wait for the index."""
    return {"index": INDEX} if wildcards.arm == "ours" else {"bleu": f"{MAIN}/bleu.safetensors"}


def arm_recipe(wildcards):
    return SETTINGS.rl.model_dump() | ({} if wildcards.arm == "ours" else {"bertgram_weight": 0})
