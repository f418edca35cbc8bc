"""A toy language, and tiny models for it, so that real runs take seconds and need no network."""

import random
import re
import signal
import string
import subprocess
import sys
import time
from pathlib import Path

import yaml

PEOPLE = ["he", "she", "the miller", "my aunt", "a stranger", "the old captain", "his sister"]
VERBS = [
    "opened",
    "closed",
    "painted",
    "carried",
    "watched",
    "followed",
    "mended",
    "wanted",
    "counted",
]
THINGS = [
    "door",
    "gate",
    "boat",
    "basket",
    "letter",
    "lantern",
    "wagon",
    "window",
    "kettle",
    "ladder",
    "coins",
]
QUALITIES = ["red", "small", "heavy", "broken", "quiet", "wooden", "dim"]
PLACES = ["by the river", "near the bank", "in the yard", "at dawn", "after supper", "on the hill"]
CONNECTIVES = [", but", " because", ", and", " even though"]


def _clause(rng):
    quality = f"{rng.choice(QUALITIES)} " * (rng.random() < 0.5)
    place = f" {rng.choice(PLACES)}" * (rng.random() < 0.6)
    return f"{rng.choice(PEOPLE)} {rng.choice(VERBS)} the {quality}{rng.choice(THINGS)}{place}"


def sentences(count, seed=0):
    """Distinct sentences of the toy language."""
    rng, found = random.Random(seed), {}
    while len(found) < count:
        text, kind = _clause(rng).capitalize(), rng.random()
        if kind < 0.3:
            text += f"{rng.choice(CONNECTIVES)} {_clause(rng)}"
        elif kind < 0.4:
            wish = f"I don't want the {rng.choice(THINGS)} {rng.choice(PLACES)}"
            text = f'"{wish}," {rng.choice(PEOPLE)} said'
        found[f"{text}."] = None
    return list(found)


def other_sentences(count, seed=0):
    """Distinct sentences of another kind, from some of the same words."""
    rng, found = random.Random(seed), {}
    while len(found) < count:
        order = f"Item {rng.randrange(999)}: send {rng.randrange(99)} of {rng.choice(THINGS)}"
        found[f"{order} to {rng.choice(PEOPLE)} {rng.choice(PLACES)}."] = None
    return list(found)


def _byte_level(special):
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(sentences(500), 450, special_tokens=special, show_progress=False)
    return tokenizer._tokenizer


def make_encoder(folder, family="bert", width=32, seed=0):
    """Random weights, spread widely enough that context matters."""
    import torch
    import transformers
    from tokenizers import BertWordPieceTokenizer, processors

    if family == "roberta":
        tokenizer = _byte_level(["<s>", "<pad>", "</s>", "<unk>"])
        tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    else:
        words = " ".join(sentences(500)).lower().translate(str.maketrans("\"',.", "    ")).split()
        pieces = [
            "[PAD]",
            "[UNK]",
            "[CLS]",
            "[SEP]",
            "[MASK]",
            *sorted(set(words)),
            *string.punctuation,
        ]
        pieces += [
            lead + letter
            for lead in ("", "##")
            for letter in string.ascii_lowercase + string.digits
        ]
        tokenizer = BertWordPieceTokenizer(
            {p: n for n, p in enumerate(dict.fromkeys(pieces))}
        )._tokenizer
    shape = {"hidden_size": width, "num_hidden_layers": 3, "num_attention_heads": 2}
    shape |= {"hidden_dim" if family == "distilbert" else "intermediate_size": 2 * width}
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=tokenizer.get_vocab_size(),
        max_position_embeddings=64,
        initializer_range=0.15,
        **shape,
    )
    torch.manual_seed(seed)
    model = transformers.AutoModel.from_config(config)
    with torch.no_grad():  # biases and norms start as 0 and 1, which would hide a mix-up
        for weight in (w for w in model.parameters() if w.dim() == 1):
            weight += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder)
    tokenizer.save(str(Path(folder) / "tokenizer.json"))
    return Path(folder)


def make_judge(folder):
    import torch
    import transformers

    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=_byte_level(["<end>"]),
        bos_token="<end>",
        eos_token="<end>",
        pad_token="<end>",
    )
    shape = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 128, "initializer_range": 0.1}
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=0, **shape
    )
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)


def make_project(folder, encoder=None, judge=None, **overlay):
    """A corpus, models and `tiny.yaml`, with which the whole workflow runs in a minute."""
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "corpus.txt").write_text("\n".join(sentences(900)) + "\n")
    judge = str(judge or make_judge(folder / "judge"))
    settings = {
        "corpus": str(folder / "corpus.txt"),
        "precision": "fp32",
        "encoder": {"name": str(encoder or make_encoder(folder / "encoder"))},
        "index": {"k": 4},
        "background": {"writer": judge, "samples": 2},
        "jobs": {"tokens_per_shard": 8000, "tokens_per_bucket": 8000, "threads": 1},
        "policy": {"hidden": 32, "embedding": 16, "common_pieces": 40},
        "pretrain": {"steps": 30, "batch": 32, "learning_rate": 0.02, "patience": 1},
        "rl": {"steps": 6, "batch": 16, "snapshots": 2},
        "anchored": {"steps": 6, "batch": 16},
        "evaluation": {"judge": judge, "samples": 20},
        "frontier": {"temperatures": [0.5, 1.0], "draws": 2},
        "equal_diversity": {
            "rho2": [0.6],
            "learning_rates": [0.003],
            "betas": [0.01],
            "steps": 6,
            "seeds": 2,
        },
        "perturbation": {"length": 8, "sentences": 60},
        "long_range": {"reach": 5},
        "granularity": {"sentence": "She opened the $5 <b>door</b> by $x.", "ks": [1, 4]},
        "neighbours": {"queries": [{"sentence": "=1+1 <script>the bank", "word": "bank"}]},
    }
    (folder / "tiny.yaml").write_text(yaml.safe_dump(settings | overlay))
    return folder


def fit(*texts, **options):
    """`Scorer.fit`, without the download of a model to write the background."""
    from bertgrams import Scorer

    return Scorer.fit(*texts, **{"background": {"writer": None}} | options)


def typicality_column(scorer, batch):
    """For `datasets`, which can send only a module's functions to other processes."""
    return {"score": [result.typicality for result in scorer.score(batch["text"])]}


def without_writer(folder):
    """The same for the command."""
    (folder / "offline.yaml").write_text("background: {writer: null}")
    return "--configfile", str(folder / "offline.yaml")


def gradient(value, model):
    import torch

    weights = list(model.parameters())
    found = torch.autograd.grad(value, weights, materialize_grads=True, retain_graph=True)
    return torch.cat([part.flatten() for part in found])


def command(*arguments, check=True, **options):
    """Run `bertgrams` in a process of its own."""
    words = [sys.executable, "-m", "bertgrams", *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def started(arguments, folder, output):
    return subprocess.Popen(
        [sys.executable, "-m", "bertgrams", *map(str, arguments)],
        cwd=folder,
        stdout=output,
        stderr=output,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def manual_blocks(page, language):
    text = (Path(__file__).parents[1] / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


if __name__ == "__main__":
    make_project(sys.argv[1])
