"""`explain`'s findings, and results in notebooks."""

import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import edit_distance
from support import sentences

from bertgrams import BertgramsError, Scorer, to_frame
from bertgrams.fitting.export import export_index
from bertgrams.scoring.vocabulary import Vocabulary

NEW = sentences(3200)[3000:]


def found(scorer, text, alarms=1.0):
    return scorer.findings(scorer.score(text)[0], alarms)


def test_sound_text_is_nearly_silent_and_more_alarms_find_more(scorer):
    results, words = scorer.score(NEW), len(" ".join(NEW).split())
    few, many = ([f for r in results for f in scorer.findings(r, alarms)] for alarms in (1, 8))
    assert len(few) <= 0.015 * words < len(many)
    assert all(len(finding.text.split()) <= 4 for finding in many)
    with pytest.raises(BertgramsError, match="alarms must be"):
        scorer.findings(results[0], 0)


def test_a_misspelling_is_one_whole_word_with_the_corpuss_nearest(scorer):
    (finding,) = (f for f in found(scorer, "She opened the widnow at dawn.") if f.new)
    assert finding[:4] == ("widnow", 15, 21, "badly formed")
    assert (finding.suggestion, finding.evidence.word) == ("window", "window")


def test_a_new_name_or_number_is_no_fault_but_a_doubled_word_is(scorer):
    assert not any(f.new for f in found(scorer, "She followed Quixby by the river in 1871.", 5))
    assert any("the the" in f.text for f in found(scorer, "She opened the the door."))


@given(st.text("adeginortw", min_size=4, max_size=8))
def test_the_nearest_word_equals_brute_force(scorer, word):
    vocabulary = scorer._finder.vocabulary
    for asked in (word, f"wi{word[0]}dow", f"la{word[:2]}ern"):
        least = min(edit_distance(asked, own, transpositions=True) for own in vocabulary.counts)
        if near := vocabulary.nearest(asked):
            assert near[1] == least == edit_distance(asked, near[0], transpositions=True)
    assert vocabulary.nearest(f"l{word[0]}ntren")[0] == "lantern"
    assert vocabulary.nearest("windows") is None


def test_an_exported_index_finds_without_quoting(scorer, tmp_path):
    export_index(scorer.index, scorer.encoder, tmp_path / "shared")
    shared = Scorer.load(tmp_path / "shared")
    assert not Vocabulary(shared.index).counts
    findings = found(shared, "She opened the the widnow.", 3)
    assert findings
    assert not any(finding.evidence or finding.suggestion for finding in findings)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt", "He opened the door.\n\nShe opened the widnow.\n", []),
        (
            "a.txt",
            "He opened the door.\r\n\r\nShe opened\r\nthe widnow.\r\n",
            ["--layout", "wrapped"],
        ),
        (
            "a.md",
            "# He opened\n\n> She *opened* [the gate](x.y) and\n> the widnow, `widnow`.\n",
            [],
        ),
    ],
)
def test_lines_and_columns_point_into_the_file(cli, index, tmp_path, name, content, options):
    (tmp_path / name).write_bytes(content.encode())
    lines = cli("explain", index, tmp_path / name, *options).splitlines()
    places = [re.match(r'.+:(\d+):(\d+): [a-z ]+: "(\w+)', line).groups() for line in lines]
    for line, column, word in places:
        assert content.splitlines()[int(line) - 1][int(column) - 1 :].startswith(word)
    assert sum('"widnow"; did you mean "window"?' in line for line in lines) == 1


def test_markup_inside_a_word_does_not_cut_it(cli, index, tmp_path):
    (tmp_path / "a.md").write_text("She opened the lan&#116;ern by the ri**ve**r.")
    assert "lacks" not in cli("explain", index, tmp_path / "a.md", "--alarms", 5)


def test_findings_come_worst_first(cli, index, scorer, tmp_path):
    texts = [
        text.replace("the ", "the the ", n % 2).replace("door", "doro")
        for n, text in enumerate(NEW[:20])
    ]
    (tmp_path / "a.txt").write_text("\n".join(texts))
    severities = {
        (n + 1, f.start + 1): f.severity
        for n, t in enumerate(texts)
        for f in found(Scorer.load(index), t)
    }
    shown = re.findall(r"a.txt:(\d+):(\d+): ", cli("explain", index, tmp_path / "a.txt"))
    order = [severities.get((int(line), int(column))) for line, column in shown]
    assert len(shown) >= 10
    assert np.diff([own for own in order if own is not None]).max() < 0.3


def test_results_render_in_a_notebook_and_become_a_frame(scorer):
    results = scorer.score(["She <b>opened</b> $it$.", "", NEW[0]])
    html = results[0]._repr_html_()
    assert "<b>" not in html
    assert "She &lt;b&gt;opened&lt;/b&gt; $it$." in re.sub("<.*?>", "", html)
    assert list(to_frame(results).typicality) == [result.typicality for result in results]
    tokens = to_frame(results, tokens=True)
    assert list(tokens[tokens.result == 2].text) == [token.text for token in results[2].tokens]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_works_by_keyboard_and_on_a_narrow_screen(cli, index, tmp_path):
    api = pytest.importorskip("playwright.sync_api")
    (tmp_path / "a.txt").write_text("\n".join([*NEW[:60], "She opened the widnow."]))
    cli("explain", index, tmp_path / "a.txt", "--html", tmp_path / "a.html")
    with api.sync_playwright() as tools:
        browser = tools.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 640})
        page.goto((tmp_path / "a.html").as_uri())
        page.locator("nav a", has_text="widnow").press("Enter")
        api.expect(page.locator("main a:target")).to_have_text("widnow")
        api.expect(page.locator("main a:target")).to_be_in_viewport()
        page.locator("#every").press("Space")
        page.locator("summary").last.press("Enter")
        api.expect(page.locator("table").last).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_of_two_equally_near_words_the_one_with_the_same_letters_is_offered(scorer):
    vocabulary = Vocabulary(scorer.index)
    vocabulary.counts.update({"relieve": 9, "receive": 1})
    assert vocabulary.nearest("recieve") == ("receive", 1)
