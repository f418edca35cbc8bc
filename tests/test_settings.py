import pytest

from bertgrams import BertgramsError
from bertgrams.settings import load_settings
from bertgrams.shipped import read_preset
from bertgrams.workflow.home import workflow_root


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ({"rl": {"bet": 1}}, "rl.bet: unknown setting; did you mean 'beta'"),
        ({"corpsu": "x"}, "corpsu: unknown setting"),
        ({"index": {"k": 0}}, "index.k"),
        ({"index": {"gamma": "nan"}}, "index.gamma"),
        ({"sample": {"min_pieces": 9, "max_pieces": 3}}, "max_pieces is below"),
        ({"reading": {"language": "xx"}}, "unknown language 'xx'"),
        ({"reading": {"encoding": "klingon"}}, "reading.encoding"),
    ],
)
def test_faults_name_their_key(overlay, message):
    with pytest.raises(BertgramsError, match=message):
        load_settings(overlay)


def test_strings_from_the_command_line_become_values():
    settings = load_settings({"rl": {"steps": "5"}, "sample": {"max_pieces": "null"}})
    assert (settings.rl.steps, settings.sample.max_pieces) == (5, None)


@pytest.mark.parametrize("name", [path.stem for path in (workflow_root() / "presets").glob("*")])
def test_presets_are_valid_and_change_something(name):
    assert load_settings(read_preset(name)) != load_settings()
