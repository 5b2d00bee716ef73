import json
from dataclasses import replace

import numpy as np
import pytest

import nedviewer
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings, read_settings, write_settings
from nedviewer.stream.stream import create_text_column
from nedviewer.support.errors import OptionError
from nedviewer.text.corpus import Corpus
from nedviewer.text.counts import TermCounts
from nedviewer.text.ignore_list import IgnoreList
from tests.embedding_models import create_tiny_model

FOOTER = "Abonnieren Sie unseren Newsletter, und lesen Sie die großen Geschichten der Woche."
VARIANTS = FOOTER, FOOTER.upper(), FOOTER.replace(" ", " \xa0\n").replace(",", " ,")


def add_footers(stories):
    texts = [
        (f"{text}\n\n{VARIANTS[index % 3]}", f"{VARIANTS[index % 3]} {text}", text, text)[index % 4]
        for index, text in enumerate(stories.texts.to_pylist())
    ]
    return replace(stories, texts=create_text_column(texts))


@pytest.mark.parametrize(
    ("entry", "text", "expected"),
    [
        ("art", "Art at the party, art's arts", "at the party, 's arts"),
        ("read more", "One. Read\nMORE\nTwo. readmore", "One.\nTwo. readmore"),
        ("ad", "one ad ad two ad ad", "one two"),
        ("(c) a.b*", "x (C)  A . B* y", "x y"),
        ("点击订阅", "今天点击 订阅新闻", "今天新闻"),
        ("ПОДПИСКА", "подписка и подписками", "и подписками"),
        ("don't miss", "Don’t MISS it", "it"),
        ("ssh", "SSH bossh", "bossh"),
        ("राम", "राम रामायण", "रामायण"),
    ],
)
def test_entries_match_whole_words_in_any_case_and_spacing(entry, text, expected):
    ignore_list = IgnoreList((entry,))
    assert ignore_list.remove_from_text(text) == expected
    assert ignore_list.find_candidate_rows(create_text_column([text, ""])).tolist() == [True, False]
    assert len(ignore_list.mask_text(text)) == len(text)


@pytest.mark.parametrize("detector", ["nn", "kr", "svdd", "cluster", "fused", "semantic"])
def test_scores_equal_those_of_the_stream_without_the_passage(sample, detector, tmp_path):
    options = {"embeddings": create_tiny_model(tmp_path / "tiny")} if detector == "semantic" else {}
    stories = sample.stories[:120]
    expected = Run(Settings.from_values(detector, options), Corpus(stories)).score_remaining().scores
    with_footers = add_footers(stories)
    corpus = Corpus(with_footers[:50])
    run = Run(Settings.from_values(detector, {**options, "ignore": [FOOTER]}), corpus).score_remaining()
    corpus.grow_to(with_footers)
    assert run.corpus.stories.texts.to_pylist() == stories.texts.to_pylist()
    np.testing.assert_array_equal(run.score_remaining().scores.novelty, expected.novelty)
    assert (
        Run(Settings.from_values(detector, options), corpus).score_remaining().scores.novelty != expected.novelty
    ).any()


def test_stored_counts_are_separate_for_each_list(sample):
    corpus, options = Corpus(add_footers(sample.stories[:20])), Settings.from_values().tokenizer_options
    filtered = corpus.with_ignore_list(IgnoreList((FOOTER,)))
    TermCounts(filtered, options).store_counts(20)
    assert (len(corpus.stored_counts), len(filtered.get_counts_blocks()), corpus.get_counts_blocks()) == (1, 1, ())


def test_settings_store_the_list_and_not_its_path(tmp_path):
    list_path, settings_path = tmp_path / "ignore.txt", tmp_path / "settings.json"
    list_path.write_text("Read  more\r\n\r\nReuters, London", encoding="utf-16")
    settings = Settings.from_values("nn", {"ignore": str(list_path)})
    write_settings(settings_path, settings, None)
    list_path.unlink()
    assert json.loads(settings_path.read_text())["options"]["ignore"] == "Read more\nReuters, London\n"
    assert read_settings(settings_path)[0] == settings
    with pytest.raises(OptionError, match=r"ignore\.txt: cannot be read as the list"):
        Settings.from_values("nn", {"ignore": list_path})


def test_model_supplies_its_list_and_accepts_another(tmp_path):
    path = tmp_path / "model.nedmodel"
    nedviewer.train(nedviewer.SAMPLE, path, ignore=["ferry"], share=0.7)
    assert Settings.from_values(None, {"model": path}).ignore_list.entries == ("ferry",)
    stored, other = (
        nedviewer.detect(nedviewer.SAMPLE, model=path, **options) for options in ({}, {"ignore": ["said"]})
    )
    assert stored.scored.equals(other.scored)
    assert not stored.novelty.equals(other.novelty)


def test_updates_with_retention_keep_the_list(tmp_path):
    stories, path, entries = nedviewer.read(nedviewer.SAMPLE)[:90], tmp_path / "desk.nedwork", ["said", "ferry"]
    parts = [nedviewer.update(path, stories[:50], ignore=entries, retention=20), nedviewer.update(path, stories[50:])]
    actual = np.concatenate([part.novelty for part in parts])
    np.testing.assert_array_equal(actual, nedviewer.detect(stories, ignore=entries).novelty)
