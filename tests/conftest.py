import numpy as np
import pytest
import torch
from huggingface_hub import constants
from hypothesis import settings
from support import make_encoder, make_judge, sentences

from bertgrams import Scorer
from bertgrams.cli.main import main
from bertgrams.policy.gru import Policy
from bertgrams.progress import log
from bertgrams.text.ragged import Ragged

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Backgrounds are cached apart from the user's. Models are not, as they are large."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", constants.HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def judge_folder(tmp_path_factory):
    return make_judge(tmp_path_factory.mktemp("judge"))


@pytest.fixture(scope="session")
def scorer(encoder_folder, judge_folder):
    background = {"writer": str(judge_folder), "samples": 4}
    return Scorer.fit(
        sentences(3000), k=8, encoder=encoder_folder, precision="fp32", background=background
    )


@pytest.fixture(scope="session")
def index(scorer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "index"
    scorer.save(folder)
    return folder


@pytest.fixture
def tiny_policy():
    """Four pieces, of which two are in the softmax's second level; lengths 2 and 3."""
    corpus = Ragged.of([[5, 6, 7], [5, 6], [5, 8, 5], [6, 7]])
    policy = Policy.for_corpus(corpus, 0, hidden=8, embedding=4, common_pieces=3)
    with torch.no_grad():
        for weight in policy.parameters():
            weight += torch.from_numpy(np.random.default_rng(1).normal(0, 0.6, weight.shape))
    return policy


@pytest.fixture
def cli(capsys):
    """Call the command in this process; returns its output, or its error if it must fail."""

    def call(*arguments, fails=False):
        capsys.readouterr()
        status, captured = main([*map(str, arguments)]), capsys.readouterr()
        log.handlers = []  # they write to this call's captured stream
        assert bool(status) == fails, captured.err
        return captured.err if fails else captured.out

    return call
