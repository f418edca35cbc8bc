"""The default encoder and background, on real text."""

import numpy as np
import pytest

from bertgrams import Scorer
from bertgrams.adapters import Reward
from bertgrams.readers.austen import austen_files
from bertgrams.text.sentences import split_sentences

pytestmark = pytest.mark.slow
PLAIN = "She was satisfied that her father had left the house before dinner."


@pytest.fixture(scope="module")
def emma():
    return [sentence.text for sentence in split_sentences(austen_files()[0].read_text()[:140_000])]


@pytest.fixture(scope="module")
def scorer(emma):
    return Scorer.fit(emma[:700], background={"samples": 6})


def test_the_novel_outscores_fluent_text_of_other_kinds(scorer, emma):
    real = [result.typicality for result in scorer.score(emma[700:900])]
    assert np.mean(np.less(real, 0.05)) < 0.12
    others = scorer.score(
        [
            "Certainly! Here is a list of tips that can help you improve your workflow.",
            "The patient should take two tablets daily with food.",
        ]
    )
    assert all(result.likeness < 0.05 and result.likeness < result.fluency for result in others)


def test_case_accents_and_every_character_are_seen(scorer):
    mixed = "".join(c.upper() if n % 3 else c for n, c in enumerate(PLAIN))
    accented = PLAIN.translate(str.maketrans("aeiou", "áéíóú"))
    plain, *spoilt = scorer.score([PLAIN, PLAIN.upper(), mixed, accented, "😀🎉🔥😀", "ab" * 2500])
    assert max(result.typicality for result in spoilt) < 0.03 < 0.3 < plain.typicality


def test_unseen_words_are_graded_and_the_modern_ones_are_findings(scorer):
    words = "cottage", "fountain", "laptop", "microwave"
    results = scorer.score(f"She sat down beside the {word} and waited." for word in words)
    tokens = [result.tokens[5] for result in results]
    assert all(token.unseen for token in tokens)
    assert np.ptp([token.typicality for token in tokens]) > 0.02
    found = [[own.text for own in scorer.findings(result)] for result in results]
    assert found == [[], [], ["laptop"], ["microwave"]]


def test_the_trainers_reward_prefers_the_novel_to_refusals_and_copies(scorer, emma, tmp_path):
    scorer.save(tmp_path / "index")
    reward = Reward(tmp_path / "index")
    fresh, copied = (
        [" ".join(emma[n : n + 3]) for n in range(at, at + 90, 3)] for at in (700, 300)
    )
    real = np.mean(reward(fresh))
    refusals = ["I am sorry, but I cannot help you with that.", "Certainly! I'd be happy to help."]
    assert max(reward(refusals)) < 0.75 * real
    assert np.mean(reward(copied)) <= real


def test_a_misspelling_and_a_modern_word_are_found_and_little_else(scorer, emma):
    (result,) = scorer.score(
        "Her father did not beleive the letter, for Mr. Quixby had his smartphone."
    )
    found = [(own.text, own.kind, own.suggestion) for own in scorer.findings(result) if own.new]
    assert found == [
        ("beleive", "badly formed", "believe"),
        ("smartphone", "unlike the corpus", None),
    ]
    alarms = sum(len(scorer.findings(own)) for own in scorer.score(emma[700:900]))
    assert alarms < 0.015 * len(" ".join(emma[700:900]).split())
