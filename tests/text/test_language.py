import json
import zipfile

import numpy as np
import pytest
from py3langid import langid

import nedviewer
from nedviewer.detectors.explanation import Query
from nedviewer.diagnostics.pairing import explain_pair
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings, read_settings, write_settings
from nedviewer.stream.stream import Stories
from nedviewer.support.errors import OptionError
from nedviewer.support.files import get_cache_directory
from nedviewer.text.corpus import Corpus
from nedviewer.text.counts import TermCounts, find_term_spans
from nedviewer.text.language_model import load_language_model
from nedviewer.text.languages import TokenizerOptions
from nedviewer.workspace.reader import read_workspace
from tests.support import FIXTURE_DIRECTORY

HEADLINES = [
    ("en", "Workers strike as the factories close across the region"),
    ("fr", "Les usines ferment et les ouvriers se mettent en grève dans la région"),
    ("de", "Die Häuser an der Küste wurden durch den Sturm schwer beschädigt"),
    ("ru", "В порту произошёл взрыв, пострадали десятки человек"),
    ("zh", "港口发生爆炸，数十人受伤，当局正在调查原因"),
    ("pl", "Wybuch w porcie, dziesiątki osób zostało rannych w środę"),
    ("es", "LOS TRABAJADORES SE DECLARAN EN HUELGA POR EL CIERRE DE LAS FÁBRICAS"),
    ("en", "https://exemple.fr/les-usines-ferment-dans-la-region @le_journal Dockers walk out over pay"),
    ("fr", "L'usine de la région a fermé après la grève d'un ouvrier"),
]
CODES, TEXTS = map(list, zip(*HEADLINES, strict=True))


def create_counts(texts, **options):
    return TermCounts(Corpus(Stories.from_texts(texts)), TokenizerOptions(**options))


def run_detector(texts, detector="nn", **options):
    return Run(Settings.from_values(detector, options), Corpus(Stories.from_texts(texts))).score_remaining()


def extract_terms(text, language_code="en", **options):
    return [term for _, _, term in find_term_spans(text, TokenizerOptions(**options), language_code)]


def test_each_story_of_a_mixed_stream_is_identified():
    assert create_counts(TEXTS).get_languages(len(TEXTS)).tolist() == CODES


def test_single_story_agrees_with_the_library():
    for text in TEXTS[:7]:
        assert create_counts([text]).get_language(0) == langid.classify(text.lower())[0]


def test_long_english_stream_does_not_hide_other_languages():
    assert create_counts(TEXTS[:1] * 5000 + TEXTS).get_languages(5000 + len(TEXTS))[5000:].tolist() == CODES


def test_story_without_evidence_takes_the_language_of_the_stream():
    assert create_counts(["", "2024"]).get_languages(2).tolist() == ["en", "en"]
    assert create_counts([*TEXTS[1:2] * 20, "Macron", ""]).get_languages(22)[20:].tolist() == ["fr", "fr"]


def test_languages_and_term_ids_are_independent_of_batch_size_and_later_stories():
    words = " ".join(TEXTS).split()
    generator = np.random.default_rng(0)
    texts = [" ".join(words[start : start + 3]) for start in generator.integers(len(words), size=600)]
    single_batch, incremental = create_counts(texts), create_counts([])
    for stop in (1, 2, 7, 300, 333):
        incremental.corpus.grow_to(single_batch.corpus.stories[:stop])
        incremental.get_rows(stop)
    single_batch.get_rows(600)
    assert len(set(single_batch.get_languages(333))) > 3
    np.testing.assert_array_equal(incremental.get_languages(333), single_batch.get_languages(333))
    np.testing.assert_array_equal(incremental.get_rows(333).terms, single_batch.get_rows(333).terms)
    for story_index in range(0, 600, 20):
        query_counts = single_batch.count_query(single_batch.corpus.stories[story_index : story_index + 1], story_index)
        assert query_counts.get_language(0) == single_batch.get_language(story_index)


def test_language_option_overrides_identification():
    assert set(create_counts(TEXTS, language="german").get_languages(len(TEXTS))) == {"de"}
    assert (
        run_detector(TEXTS).scores.similarities[-1, 0] > run_detector(TEXTS, language="en").scores.similarities[-1, 0]
    )


def test_highlighting_and_pasted_query_use_the_language_of_the_story():
    run = run_detector(TEXTS)
    pair = explain_pair(run, 8, 1)
    assert [TEXTS[8][start:stop] for start, stop in pair.query_highlights.get_shared_spans()[1]] == [
        "L'usine",
        "région",
        "grève",
        "ouvrier",
    ]
    query = Query(8, Stories.from_texts(TEXTS[8:]))
    assert run.detector.explain_score(query).novelty == pytest.approx(run.scores.novelty[8])


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("US and U.S. told us", ["us", "us", "told"]),
        ("WHO's report on who leads the W.H.O.", ["who", "report", "lead", "who"]),
        ("IT failure: it may last until May", ["it", "failur", "last", "may"]),
        ("WHO SAYS IT WAS THE US THAT STRUCK", ["us", "struck"]),
        ("I saw A v2.5 at 3.5", ["saw", "v2.5", "3.5"]),
    ],
)
def test_acronyms_and_names_are_not_stop_words(text, terms):
    assert extract_terms(text) == terms


def test_initials_equal_their_acronym():
    assert run_detector(["US strikes base", "U.S. strikes base"]).scores.similarities[1, 0] > 0.999


def test_first_tokenizer_version_keeps_its_rules():
    assert extract_terms("US and U.S. and WHO in May, v2.5s", version=1) == ["u.s", "v2.5s"]


def test_files_of_the_first_release_keep_its_tokenizer():
    expected = TokenizerOptions("english", version=1)
    runs = [
        run for name in ("detectors", "learned") for run in read_workspace(FIXTURE_DIRECTORY / f"{name}.nedwork").runs
    ]
    assert {(run.settings.values["language"], run.settings.values["tokenizer"]) for run in runs} == {("english", 1)}
    assert read_settings(FIXTURE_DIRECTORY / "settings.json")[0].tokenizer_options.version == 1
    for path in FIXTURE_DIRECTORY.glob("*.nedmodel"):
        assert Settings.from_values(None, {"model": str(path)}).tokenizer_options == expected
    with pytest.raises(OptionError, match="tokenizer"):
        nedviewer.detect(nedviewer.SAMPLE, model=FIXTURE_DIRECTORY / "weighting.nedmodel", tokenizer=2)


@pytest.mark.parametrize(
    ("version", "expected"), [(1, TokenizerOptions("english", version=1)), (2, TokenizerOptions())]
)
def test_omitted_options_have_the_defaults_of_the_settings_format(tmp_path, version, expected):
    path = tmp_path / "settings.json"
    path.write_text(json.dumps({"format": version, "detector": "nn", "options": {}}))
    assert read_settings(path)[0].tokenizer_options == expected


def test_new_files_have_a_format_that_the_first_release_refuses(tmp_path):
    write_settings(tmp_path / "settings.json", Settings.from_values("nn"), None)
    assert json.loads((tmp_path / "settings.json").read_bytes())["format"] > 1
    nedviewer.train(nedviewer.SAMPLE, tmp_path / "fused.nedmodel")
    with zipfile.ZipFile(tmp_path / "fused.nedmodel") as archive:
        assert json.loads(archive.read("header.json"))["version"] > 1
    assert (
        Settings.from_values(None, {"model": str(tmp_path / "fused.nedmodel")}).tokenizer_options == TokenizerOptions()
    )


@pytest.mark.slow
def test_truncated_model_cache_is_rebuilt():
    expected = load_language_model.__wrapped__()
    (path,) = get_cache_directory().glob("py3langid*")
    content = path.read_bytes()
    path.unlink()  # It is a hard link to a file that other tests map.
    path.write_bytes(content[:1000])
    load_language_model.__wrapped__()
    assert path.stat().st_size == len(content)
    for actual_array, expected_array in zip(load_language_model.__wrapped__(), expected, strict=True):
        assert np.array_equal(actual_array, expected_array)
