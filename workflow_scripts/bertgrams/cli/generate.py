"""`bertgrams generate`: sentences from a trained policy."""

from argparse import Namespace
from functools import partial

import numpy as np
from tokenizers import Tokenizer

from bertgrams.cli.options import open_scorer, settings_of
from bertgrams.errors import BertgramsError
from bertgrams.policy.decoding import Decoding, decode
from bertgrams.policy.files import load_policy
from bertgrams.policy.reranking import best_of, mutual_information, typicalities
from bertgrams.tables import printable
from bertgrams.text.normalise import normalise
from bertgrams.text.pieces import PieceTokenizer

MAX_PIECES = 512  # in a prompt, and written after it
MAX_CANDIDATES = 1024  # for one sentence, in a beam or in reranking
SENTENCES_PER_STEP = 1024


def _check(args: Namespace, candidates: int | None) -> None:
    if not args.policy.is_file():
        raise BertgramsError(
            f"{args.policy}: no such policy. Train one with `bertgrams run "
            "results/policies/anchored.safetensors`, or name another with --policy."
        )
    if args.mutual_information and not args.prompt.strip():
        raise BertgramsError("--mutual-information needs a --prompt")
    if args.beam and candidates:
        raise BertgramsError(
            "reranking chooses among samples, so it cannot follow --beam or --greedy"
        )
    if (args.beam or candidates or 1) > MAX_CANDIDATES:
        raise BertgramsError(f"the limit for a beam or for reranking is {MAX_CANDIDATES:,}")


def main(args: Namespace) -> None:
    candidates, settings = args.best_of or args.mutual_information, settings_of(args)
    _check(args, candidates)
    policy, facts = load_policy(args.policy, settings.device, settings.precision)
    tokenizer = PieceTokenizer(Tokenizer.from_str(facts["tokenizer"]))
    prompt = (
        tokenizer.encode([normalise(args.prompt).text]).ids.tolist() if args.prompt.strip() else []
    )
    if max(len(prompt), args.length or 0) > MAX_PIECES:
        raise BertgramsError(f"the limit for --prompt and for --length is {MAX_PIECES} word pieces")
    temperature = facts["temperature"] if args.temperature is None else args.temperature
    how = Decoding(
        temperature, args.top_n, args.top_p, args.block_ngrams, args.rare_weight, args.beam
    )
    rng = np.random.default_rng(args.seed)
    write = partial(decode, policy, rng=rng, how=how, prompt=prompt)
    merit = partial(mutual_information, policy, len(prompt))
    if args.best_of:
        scorer = open_scorer(args)
        if scorer.tokenizer.backend.get_vocab() != tokenizer.backend.get_vocab():
            raise BertgramsError(f"{args.index} and {args.policy} have different tokenizers")
        merit = partial(typicalities, scorer)
    step = max(1, SENTENCES_PER_STEP // (candidates or 1))
    for done in range(0, args.count, step):
        lengths = policy.draw_lengths(min(step, args.count - done), rng, above=len(prompt))
        if args.length:
            lengths[:] = len(prompt) + args.length
        sentences = best_of(write, lengths, candidates, merit) if candidates else write(lengths)
        print(*map(printable, tokenizer.decode(sentences)), sep="\n")
