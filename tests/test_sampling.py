import pytest
from support import sentences

from bertgrams import BertgramsError
from bertgrams.fitting.sampling import draw_splits
from bertgrams.fitting.splits import SPLITS, read_texts
from bertgrams.readers.records import Record
from bertgrams.settings import load_settings


@pytest.fixture
def draw(tmp_path, scorer):
    def draw(records, held_out=None, seed=0, **sample):
        paths = {name: tmp_path / name for name in (*SPLITS, "counts", "passages")}
        settings = load_settings({"sample": {"max_pieces": 40} | sample, "seed": seed})
        report = draw_splits(records, held_out, scorer.tokenizer, settings, paths)
        return report, {split: read_texts(paths[split]).to_pylist() for split in SPLITS}

    return draw


def test_splits_are_disjoint_and_every_sentence_is_accounted_for(draw):
    texts = sentences(500)
    report, splits = draw(map(Record, [*texts, *map(str.upper, texts[:7]), "He.", "door " * 50]))
    assert sorted(text for split in splits.values() for text in split) == sorted(texts)
    assert report["dropped"] == {"duplicate": 7, "too short": 1, "too long": 1}


def test_the_seed_decides_and_the_order_of_the_input_does_not(draw):
    records = [*map(Record, sentences(300))]
    assert draw(records)[1] == draw(records[::-1])[1] != draw(records, seed=1)[1]


def test_documents_stay_whole_when_there_are_enough(draw):
    book = {text: str(n % 100) for n, text in enumerate(sentences(2000))}
    report, splits = draw(Record(*item) for item in book.items())
    books = [{book[text] for text in split} for split in splits.values()]
    assert report["split_by"] == "document"
    assert sum(map(len, books)) == len(set.union(*books))


def test_given_held_out_text_is_never_trained_on(draw):
    texts = sentences(400)
    _, splits = draw(map(Record, texts[:300]), map(Record, texts[290:]))
    assert set(splits["train"]) == set(texts[:300])
    assert set(splits["calibration"] + splits["test"]) <= set(texts[300:])


def test_a_corpus_that_the_filters_empty_fails_with_the_counts(draw):
    with pytest.raises(BertgramsError, match="kept 0 sentences, dropped 100 too short"):
        draw(map(Record, sentences(100)), min_pieces=39)


def test_documents_that_share_sentences_give_the_same_splits_in_any_order(draw):
    texts = sentences(2000)
    records = [Record(text, str(n % 100)) for n, text in enumerate(texts)]
    records += [Record(text.upper(), str(n % 97)) for n, text in enumerate(texts[:900])]
    report, splits = draw(records)
    assert report["split_by"] == "document"
    assert draw(Record(r.text, f"renamed {r.document}") for r in records[::-1])[1] == splits
