# Checked settings, and how a rule calls its script.

import shutil
import sys
from pathlib import Path

SCRIPTS = Path(str(workflow.current_basedir)).absolute().parent / "workflow_scripts"
sys.path.insert(0, str(SCRIPTS))

from bertgrams import BertgramsError
from bertgrams.hub import model_fingerprint
from bertgrams.index.folder import index_fingerprint
from bertgrams.locking import claim_folder
from bertgrams.settings import load_settings
from bertgrams.storage import data_fingerprint, fingerprint, read_json
from bertgrams.workflow.plan import label, plan_corpora, plan_sources, shown_settings
from bertgrams.workflow.rules import RUN_STAGE, Stages, forget_replaced_index, usable_cores
from snakemake.exceptions import WorkflowError

IMPORTED = Path(workflow.main_snakefile).absolute().parent != SCRIPTS.parent


def listing(source):
    return rules.fetch_corpus.output.listing.format(source=source)


try:
    SETTINGS = load_settings(config)
    SOURCES = plan_sources(SETTINGS, IMPORTED, listing)
except BertgramsError as error:
    raise WorkflowError(str(error)) from None

CORPORA = plan_corpora(SETTINGS, SOURCES)
STAGES = Stages(SCRIPTS, SETTINGS, SOURCES)
stage, needs = STAGES.params, STAGES.resources
THREADS = SETTINGS.jobs.threads
MAIN = "results/fit/main"
INDEX = "results/index/.built"  # a stamp, so that a failed job cannot delete the index before it
TOKENIZER = "results/models/tokenizer.json"
ENCODER = "results/models/encoder.json"
JUDGE = "results/models/judge.json"
PIN, SHARDS = "results/pool/index.json", "results/pool/shards"
SHARDS_PER_SIFT = 2  # since most of their rows are not encoded

# `-j8` on two cores would run eight threads, each waiting for the others at every product.
if workflow.nodes is None and not IMPORTED:
    workflow.register_resource("_cores", min(workflow.cores, usable_cores()))


wildcard_constraints:
    corpus="main|connectives",
    k=r"\d+",
    part=r"\d+",


def fetched(*names):
    """The listings of those of these sources that are not at hand, as an input function."""
    return lambda _: [listing(SOURCES[name].name) for name in names if SOURCES[name].fetched]


def sized(name):
    """The corpus, once its size is known. Until then Snakemake puts off planning its jobs."""
    if not CORPORA[name].source.size_is_known:
        checkpoints.fetch_corpus.get(source=CORPORA[name].source.name)
    return CORPORA[name]


def shard_files(corpus):
    return [f"results/fit/{corpus}/shards/{n}.parquet" for n in range(sized(corpus).shards)]


def bucket_files(corpus, k):
    return [
        f"results/fit/{corpus}/k{k}/buckets/{n}.safetensors" for n in range(sized(corpus).buckets)
    ]


def millions(wildcards):
    """Of tokens in the job's corpus, from which its memory and time are worked out."""
    return CORPORA[wildcards.get("corpus", "main")].tokens / 1e6


def arm_inputs(arm):
    """The n-gram arm never sees BERT, so it does not wait for the index."""
    return {"index": INDEX} if arm != "n-gram" else {"bleu": f"{MAIN}/bleu.safetensors"}


def anchored_inputs(wildcards):
    return {"index": INDEX} if SETTINGS.anchored.uses_bert else {}


def pool_index(wildcards):
    return {} if SETTINGS.pool.index else {"index": INDEX}


def pool_index_content(wildcards):
    return SETTINGS.pool.index and index_fingerprint(Path(SETTINGS.pool.index).expanduser())


def pool_jobs(shards_each):
    """Until the pool has been split, Snakemake puts off planning them."""
    sizes = Path(checkpoints.split_pool.get().output.shards, "sizes.json")
    return -(-len(read_json(sizes)) // shards_each)


def pool_files(pattern, shards_each):
    return lambda _: [f"results/pool/{pattern.format(n)}" for n in range(pool_jobs(shards_each))]


def threads_of(jobs):
    """On one machine, jobs of a core each use it best, if they keep every core busy."""
    if workflow.nodes or SETTINGS.device.startswith("cuda") or shutil.which("nvidia-smi"):
        return THREADS  # jobs side by side would each load the model on the one GPU
    cores = min(workflow.cores, usable_cores())
    return 1 if jobs >= 2 * cores or jobs == cores else THREADS
