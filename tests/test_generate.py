"""Each option of `generate` reaches the decoding that it names."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

from bertgrams.policy.decoding import Decoding, decode
from bertgrams.policy.files import load_policy
from bertgrams.policy.reranking import best_of, mutual_information, typicalities

POLICY = Path(__file__).parent / "stored/format1/policy.safetensors"
OPTIONS = {
    "": {},
    "--greedy": {"how": Decoding(beam=1)},
    "--beam 3": {"how": Decoding(beam=3)},
    "--top-n 5": {"how": Decoding(top_n=5)},
    "--top-p 0.6": {"how": Decoding(top_p=0.6)},
    "--temperature 0.5": {"how": Decoding(temperature=0.5)},
    "--block-ngrams 1": {"how": Decoding(block_ngrams=1)},
    "--rare-weight 2": {"how": Decoding(rare_weight=2)},
    "--length 30": {"length": 30},
    "--seed 5": {"seed": 5},
    "--mutual-information 4": {"merit": "information"},
    "--best-of 4": {"merit": "typicality"},
}


def written(scorer, how=Decoding(), length=None, seed=0, merit=None):  # noqa: B008
    policy, rng = load_policy(POLICY)[0], np.random.default_rng(seed)
    prompt = scorer.tokenizer.encode(["my aunt"]).ids.tolist()
    lengths = policy.draw_lengths(6, rng, above=2)
    lengths = np.full(6, 2 + length) if length else lengths
    write = partial(decode, policy, rng=rng, how=how, prompt=prompt)
    merits = {
        "information": partial(mutual_information, policy, 2),
        "typicality": partial(typicalities, scorer),
    }
    return scorer.tokenizer.decode(
        best_of(write, lengths, 4, merits[merit]) if merit else write(lengths)
    )


@pytest.mark.parametrize("option", OPTIONS)
def test_an_option_equals_the_library_and_changes_the_text(cli, scorer, index, option):
    given = "--policy", POLICY, "--index", index, "-n", 6, "--prompt", "my aunt"
    found = cli("generate", *given, *option.split()).splitlines()
    assert found == written(scorer, **OPTIONS[option])
    assert (found == written(scorer)) == (option == "")
    assert [line[:7] for line in found] == ["My aunt"] * 6
