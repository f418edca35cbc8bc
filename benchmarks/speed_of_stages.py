"""Each stage beside its peer."""

import copy
import itertools
from dataclasses import replace

import numpy as np
import plain
import torch
from bench import Bench
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min
from threadpoolctl import threadpool_limits

from bertgrams import Scorer
from bertgrams.encoder.model import Encoder
from bertgrams.evaluation.perplexity import Judge
from bertgrams.fitting.clustering import fit_word
from bertgrams.fitting.shards import MAX_POINTS, read_tokens
from bertgrams.hardware import FrozenLinear
from bertgrams.hub import model_folder
from bertgrams.index.bleu import BleuTable
from bertgrams.policy.files import place
from bertgrams.policy.gru import Policy
from bertgrams.policy.likelihood import likelihood_step
from bertgrams.policy.recipes import Recipe
from bertgrams.policy.recurrence import PackedGRU
from bertgrams.policy.reinforce import reinforce_step
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.private_torch import integer_product
from bertgrams.settings import load_settings
from bertgrams.storage import read_json


def _stock(bench: Bench) -> plain.StockEncoder:
    encoder = bench.scorer.encoder
    return plain.StockEncoder(model_folder(encoder.spec.name), encoder.spec.layer, encoder.device)


def whole_fit(bench: Bench) -> None:
    scorer, whole = bench.scorer, read_json(bench.folder / "large/cost.json")["seconds"]
    pieces, tokens = scorer.tokenizer.encode(bench.fresh(1500)), int(scorer.index.counts.sum())
    each = bench.seconds(lambda: scorer.encoder.embed(pieces)) / len(pieces.ids)
    bench.record(f"fit {tokens:,} tokens", whole, "embedding them alone", each * tokens)


def scoring(bench: Bench) -> None:
    scorer, small = bench.scorer, Scorer.load(bench.index("small"))
    fp32 = Scorer.load(bench.index("large"), precision="fp32")
    ours, held, smaller, stock = bench.per_text(
        384, scorer.score, fp32.score, small.score, _stock(bench)
    )
    bench.record(
        f"score a sentence, {scorer.encoder.precision}",
        ours,
        "stock transformers, embedding only",
        stock,
    )
    if scorer.encoder.precision != "fp32":
        bench.record("score a sentence, fp32", held, "stock transformers, embedding only", stock)
    bench.record("score a sentence", ours, "the same, against a tenth of the corpus", smaller)


def onnx_runtime(bench: Bench) -> None:
    encoder, sample = bench.scorer.encoder, bench.fresh(16)
    exact = Encoder(encoder.spec, "cpu", "fp32")
    peers = plain.onnx_encoders(_stock(bench), bench.folder)
    ours, *others = bench.per_text(384, bench.scorer.score, *peers.values())
    pieces = encoder.tokenizer.encode(sample)
    wanted = exact.embed(pieces)

    def error(found: torch.Tensor) -> float:
        return float((found.cpu() - wanted).norm() / (wanted - wanted.mean(0)).norm())

    for (name, peer), theirs in zip(peers.items(), others, strict=True):
        vectors = torch.cat([peer([encoder.tokenizer.lead + text])[0][0, 1:-1] for text in sample])
        note = f"vectors' error {error(encoder.embed(pieces)):.3f} against {error(vectors):.3f}"
        bench.record(
            "score a sentence", ours, f"ONNX Runtime in {name}, embedding only", theirs, note
        )


def bert_score(bench: Bench) -> None:
    from bert_score import BERTScorer

    spec, references = bench.scorer.encoder.spec, bench.fresh(1000)
    peer = BERTScorer(model_type=spec.name, num_layers=spec.layer, use_fast_tokenizer=True)
    texts, (ours,) = bench.fresh(32), bench.per_text(256, bench.scorer.score)
    theirs = bench.seconds(lambda: peer.score(texts, [references] * len(texts))) / len(texts)
    bench.record("score a sentence", ours, "bert-score against 1,000 references", theirs)


def encoder(bench: Bench) -> None:
    model = bench.scorer.encoder
    config = read_json(model_folder(model.spec.name) / "config.json")
    width, inner = model.width, config.get("hidden_dim") or config["intermediate_size"]
    x, weight = (torch.randn(n, width, device=model.device).to(model.dtype) for n in (2048, inner))
    layer = FrozenLinear(weight)
    works = [lambda: layer(x), lambda: x @ weight.T]
    if model.precision == "int8":
        product, levels = integer_product(weight.to(torch.int8), torch.ones(inner), 0), x.byte()
        works = [lambda: product(levels)]
    best = min(map(bench.seconds, works * 20))
    rate, pieces = 2 * len(x) * weight.numel() / best, model.tokenizer.encode(bench.fresh(1000))
    # Only the products that are done: the last layer stops early for the two special tokens.
    qkv, rest = 6 * width**2, 2 * width**2 + 4 * width * inner
    work = (len(pieces.ids) + 2 * len(pieces)) * model.spec.layer * (qkv + rest) - 2 * len(
        pieces
    ) * rest
    ours = bench.seconds(lambda: model.embed(pieces))
    bench.record(
        "embed 1,000 sentences",
        ours,
        "their matrix products alone",
        work / rate,
        f"{rate / 1e9:.0f} GFLOP/s",
    )


def _inertia(points: np.ndarray, centroids: np.ndarray) -> float:
    return np.square(pairwise_distances_argmin_min(points.astype("f4"), centroids)[1]).sum()


def clustering(bench: Bench) -> None:
    pieces, k = bench.corpus[:6000], bench.scorer.index.manifest["k"]
    vectors = bench.scorer.encoder.embed(pieces).half().cpu().numpy()
    words = [vectors[pieces.ids == word] for word in np.flatnonzero(np.bincount(pieces.ids) > k)]
    _time_clustering(bench, words, k)
    if shards := sorted(
        (bench.folder / "large/index.work/results/fit/main/shards").glob("*.parquet")
    ):
        ids, _, _, vectors = map(np.concatenate, zip(*read_tokens(shards, 0), strict=True))
        frequent = np.flatnonzero(np.bincount(ids) > k)[::2]  # half of one clustering job
        _time_clustering(bench, [vectors[ids == word][:MAX_POINTS] for word in frequent], k)


def _time_clustering(bench: Bench, words: list[np.ndarray], k: int) -> None:
    found: list[list[np.ndarray]] = []
    with threadpool_limits(1):  # the workflow runs a job on each core
        ours, theirs = (
            bench.seconds(lambda fit=fit: found.append([fit(points) for points in words]))
            for fit in (
                lambda x: fit_word(x, k, 0),
                lambda x: KMeans(k, random_state=0).fit(x.astype("f4")).cluster_centers_,
            )
        )
    inertia = [sum(map(_inertia, words, own, strict=True)) for own in found]
    bench.record(
        f"cluster {len(words)} words, {sum(map(len, words)):,} vectors, on one core",
        ours,
        "KMeans with defaults",
        theirs,
        f"inertia {inertia[0] / inertia[1] - 1:+.2%}",
    )


def bleu(bench: Bench) -> None:
    from fast_bleu import BLEU

    corpus = bench.corpus[:100_000]
    asked = bench.scorer.tokenizer.encode(bench.fresh(5000))
    fitted = []
    references, candidates = (
        [[*map(str, s)] for s in pieces.tolist()] for pieces in (corpus, asked)
    )
    ours, theirs = (
        bench.seconds(lambda fit=fit: fitted.append(fit()))
        for fit in (lambda: BleuTable.fit(corpus), lambda: BLEU(references, {"4": [0.25] * 4}))
    )
    bench.record(f"fit BLEU on {len(corpus):,} sentences", ours, "fast-bleu", theirs)
    ours = bench.seconds(lambda: fitted[0].shaped(asked))
    theirs = bench.seconds(lambda: fitted[1].get_score(candidates))
    bench.record("BLEU of 5,000 sentences, shaped", ours, "fast-bleu, unshaped", theirs)


def recurrence(bench: Bench) -> None:
    """The GRU layer alone, forwards and backwards, in fp32."""
    shape, sizes = load_settings().policy, np.bincount(bench.corpus[:128].position).tolist()
    stock = torch.nn.GRU(shape.embedding, shape.hidden)
    x = torch.randn(sum(sizes), shape.embedding, requires_grad=True)

    def written_out() -> torch.Tensor:
        projected = torch.nn.functional.linear(x, stock.weight_ih_l0, stock.bias_ih_l0)
        return PackedGRU.apply(projected, stock.weight_hh_l0, stock.bias_hh_l0, sizes, x.dtype)

    def packed() -> torch.Tensor:
        return stock(torch.nn.utils.rnn.PackedSequence(x, torch.tensor(sizes)))[0].data

    passes = [
        lambda layer=layer: layer().square().sum().backward() for layer in (written_out, packed)
    ]
    ours, theirs = np.median([[*map(bench.seconds, passes)] for _ in range(15)], axis=0)
    bench.record("the GRU's two passes over 128 sentences", ours, "packed nn.GRU", theirs)


def training(bench: Bench) -> None:
    settings, corpus, rng = load_settings(), bench.corpus, np.random.default_rng(0)
    policy = place(Policy.for_corpus(corpus, 0, **vars(settings.policy)), "auto", "auto")
    run, rival = Training(policy, 2e-3, 0, None), copy.deepcopy(policy)
    optimiser = torch.optim.Adam(rival.parameters())
    batches = (corpus[n : n + 128] for n in itertools.count(0, 128))

    def median(step) -> float:
        return float(np.median([bench.seconds(step) for _ in range(5)]))

    ours = median(lambda: likelihood_step(run, next(batches), 0))
    theirs = median(lambda: plain.pretraining_step(rival, optimiser, next(batches)))
    bench.record("a pretraining step of 128", ours, "a plain loop", theirs)
    rewards = Rewards(
        replace(Recipe.paper(settings.rl, settings.rl.bertgram_weight), batch=128),
        bench.scorer.index.bleu,
        bench.scorer,
    )
    peer = plain.PlainReinforce(bench.scorer, _stock(bench), corpus[:50_000])
    ours = median(lambda: reinforce_step(run, rewards))
    theirs = median(lambda: peer.step(rival, optimiser, rival.draw_lengths(128, rng)))
    bench.record("an RL step of 128", ours, "a plain loop", theirs)


def perplexity(bench: Bench) -> None:
    judge, found = Judge(bench.judge), []
    stock = plain.StockJudge(model_folder(bench.judge), judge.device)
    ours, theirs = bench.per_text(
        128, lambda t: found.append(judge.perplexity(t)), lambda t: found.append(stock(t))
    )
    bench.record(
        "perplexity of a sentence",
        ours,
        "a plain padded loop",
        theirs,
        f"differs by {found[-2] / found[-1] - 1:+.2%}",
    )
