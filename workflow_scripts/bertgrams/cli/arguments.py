"""Every command's arguments. This imports nothing slow, so that `--help` answers at once."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from bertgrams import __version__
from bertgrams.shipped import merged, read_defaults, read_preset

DEFAULTS = merged(read_defaults(), read_preset("fit"))


def _default(key: str) -> str:
    section, _, name = key.partition(".")
    return f"default: {DEFAULTS[section][name] if name else DEFAULTS[section]}"


def count(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("must be at least 1")
    return int(text)


def seed(text: str) -> int:
    if int(text) < 0:
        raise ArgumentTypeError("must not be negative")
    return int(text)


def _reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading files")
    group.add_argument("--column", help="the text's column in CSV, JSON Lines or Parquet")
    group.add_argument("--encoding", help=_default("reading.encoding"))
    formats = ["auto", "text", "markdown", "csv", "jsonl", "parquet"]
    group.add_argument("--input-format", choices=formats, help="default: by the file's name")
    group.add_argument("--layout", choices=["auto", "lines", "wrapped"], help="of plain text")


def _hardware(parser: ArgumentParser) -> None:
    parser.add_argument("--device", help=f"auto, cpu or cuda; {_default('device')}")
    parser.add_argument("--precision", choices=["auto", "int8", "bf16", "fp32"])


def _index(parser: ArgumentParser) -> None:
    parser.add_argument("index", type=Path, metavar="INDEX")
    parser.add_argument("--encoder", help="where the index's encoder is now, if it has moved")
    _hardware(parser)


def _format(parser: ArgumentParser, piped: str) -> None:
    parser.set_defaults(piped=piped)
    note = f"default: a table on a terminal, else {piped}"
    parser.add_argument("--format", choices=["table", "csv", "jsonl"], help=note)


def _jobs(parser: ArgumentParser, work: str) -> None:
    add = parser.add_argument_group("running jobs").add_argument
    add("--configfile", type=Path, metavar="FILE", help="any other settings, as in config.yaml")
    add("--work", type=Path, metavar="FOLDER", help=f"for the stages' files; default: {work}")
    add("-j", "--jobs", type=count, metavar="N", help="default: every core")
    add("--profile", help="a Snakemake profile, such as profiles/slurm")


def _pool(parser: ArgumentParser, about: str, required: bool) -> None:
    about = f"{about}: .parquet, .jsonl or .csv"
    parser.add_argument("-o", "--output", type=Path, required=required, metavar="OUT", help=about)
    _jobs(parser, "OUT.work, removed at the end")


def _fit(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "corpus", nargs="+", metavar="CORPUS", help="files, folders, globs, hf://datasets/..., or -"
    )
    add("-o", "--output", type=Path, required=True, metavar="INDEX")
    add(
        "--held-out",
        nargs="+",
        metavar="PATH",
        help="text to calibrate on; default: CORPUS",
    )
    add("--against", nargs="+", metavar="FILE", help="other text, to contrast the corpus with")
    add("--encoder", help=f"a model on the hub, or a folder; {_default('encoder.name')}")
    add("--layer", help=f"a number, `last`, or `auto`: two thirds up; {_default('encoder.layer')}")
    add("-k", "--k", help=f"BERT-grams for each word; {_default('index.k')}")
    add("--gamma", help=f"the kernel's bandwidth, or `auto`; {_default('index.gamma')}")
    add("--max-sentences", type=count, metavar="N", help="fit on a random sample")
    add("--language", help=f"for the sentence splitter; {_default('reading.language')}")
    add("--seed", type=seed)
    add("--clean", action="store_true", help="remove the stages' files at the end")
    _jobs(parser, "INDEX.work")
    _hardware(parser)
    _reading(parser)


def _score(parser: ArgumentParser) -> None:
    _index(parser)
    _reading(parser)
    parser.add_argument("files", nargs="*", metavar="FILE", help="default: - (standard input)")
    parser.add_argument("--no-tokens", action="store_true", help="leave tokens out of JSON Lines")
    _format(parser, "jsonl")
    _pool(parser, "score in resumable jobs, and write the rows with their scores", False)


def _select(parser: ArgumentParser) -> None:
    _index(parser)
    _reading(parser)
    parser.add_argument("files", nargs="+", metavar="POOL", help="files, folders, globs, or -")
    about = f"a share of the rows, or their number; {_default('pool.top')}%"
    parser.add_argument("--top", help=about)
    _pool(parser, "for the chosen rows", True)


def _explain(parser: ArgumentParser) -> None:
    _index(parser)
    _reading(parser)
    parser.add_argument("text", metavar="TEXT", help="the text itself, a file, or -")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write a page instead")
    about = "false alarms to allow in 100 words; more finds more faults; default: 1"
    parser.add_argument("--alarms", type=float, default=1.0, metavar="N", help=about)
    parser.add_argument("--tokens", action="store_true", help="list every token of a file too")


def _evaluate(parser: ArgumentParser) -> None:
    _index(parser)
    _reading(parser)
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="one generator's samples in each")
    add("--real", metavar="FILE", help="real text to compare with; default: the index's own")
    add("--references", metavar="FILE", help="one for each sample, in order, for ROUGE")
    add("--size", type=count, metavar="N", help="samples in each row; default: all")
    add("--judge", help=f"the model for perplexity, or `none`; {_default('evaluation.judge')}")
    add("--seed", type=seed, default=DEFAULTS["seed"])
    _format(parser, "csv")


def _generate(parser: ArgumentParser) -> None:
    parser.set_defaults(encoder=None)
    add = parser.add_argument
    add(
        "--policy",
        type=Path,
        default=Path("results/policies/anchored.safetensors"),
        help="default: %(default)s",
    )
    add("-n", "--count", type=count, default=10, metavar="N", help="sentences; default: 10")
    add("--prompt", default="", help="the words that each sentence begins with")
    add("--length", type=count, metavar="N", help="word pieces to write; default: as in the corpus")
    add("--seed", type=seed, default=DEFAULTS["seed"])
    add("--temperature", type=float, metavar="T", help="default: the policy's own")
    add("--top-n", type=count, metavar="N", help="draw among the N likeliest pieces")
    add("--top-p", type=float, metavar="P", help="nucleus sampling")
    add("--greedy", dest="beam", action="store_const", const=1)
    add("--beam", type=count, metavar="WIDTH", help="search for the likeliest sentence")
    add("--block-ngrams", type=count, metavar="N", help="repeat no n-gram of this size")
    add("--rare-weight", type=float, default=0.0, metavar="W", help="favour rare words; try 2")
    ranking = parser.add_mutually_exclusive_group().add_argument
    ranking("--best-of", type=count, metavar="N", help="keep the most typical of N samples")
    ranking(
        "--mutual-information",
        type=count,
        metavar="N",
        help="keep, of N samples, the one that owes most to the prompt",
    )
    add(
        "--index",
        type=Path,
        default=Path("results/index"),
        help="for --best-of; default: %(default)s",
    )
    _hardware(parser)


def _teach(parser: ArgumentParser) -> None:
    _index(parser)
    add = parser.add_argument
    add("--model", required=True, metavar="NAME", help="a causal model on the hub, or a folder")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER")
    add("--prompts", metavar="FILE", help="to answer in the corpus's voice; one in each row")
    add("--real", metavar="FILE", help="real text to compare with; default: the index's own")
    add("--steps", type=count, metavar="N", help="of RL; default: 30, or 15 with --prompts")
    add("--tokens", type=count, metavar="N", help=f"in each sample; {_default('teach.tokens')}")
    add("--samples", type=count, metavar="N", help=f"to evaluate; {_default('teach.samples')}")
    add("--judge", help=f"the model for perplexity, or `none`; {_default('evaluation.judge')}")
    add("--seed", type=seed)
    add("--configfile", type=Path, metavar="FILE", help="any other settings, as in config.yaml")
    add("--work", type=Path, metavar="FOLDER", help="for checkpoints; default: FOLDER.work")
    _reading(parser)


def _export(parser: ArgumentParser) -> None:
    _index(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")


def _info(parser: ArgumentParser) -> None:
    parser.add_argument("index", type=Path, metavar="INDEX")
    parser.add_argument("--json", action="store_true", help="print the manifest")


def parse(words: list[str]) -> Namespace:
    parser = ArgumentParser(
        "bertgrams", description="How much does this text read like my corpus, token by token?"
    )
    parser.add_argument("--version", action="version", version=f"bertgrams {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, declare, about in (
        ("fit", _fit, "make an index of a corpus; run it again to resume"),
        ("score", _score, "each text's typicality, fluency, likeness, reward and BLEU"),
        ("select", _select, "the rows of a pool that are most like the corpus"),
        ("explain", _explain, "find the words that are badly formed, or unlike the corpus"),
        ("evaluate", _evaluate, "compare generators' samples with real text"),
        ("teach", _teach, "tune a language model to write like the corpus; run it again to resume"),
        ("generate", _generate, "write sentences with a policy that the workflow trained"),
        ("export", _export, "write a copy of an index that is fit to share"),
        ("info", _info, "check an index, and say what it holds"),
    ):
        declare(commands.add_parser(name, help=about, description=about))
    commands.add_parser("run", help="run the paper's workflow here, with Snakemake's arguments")
    args, others = parser.parse_known_args(words)
    # argparse cannot go on with a list of files after an option.
    if "files" in args and all(word == "-" or not word.startswith("-") for word in others):
        args.files, others = args.files + others or ["-"], []
    if others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    return args
