import json
from dataclasses import asdict
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import nedviewer
from nedviewer.detectors.explanation import Query
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings, read_settings
from nedviewer.stream.stream import Stories
from nedviewer.support.errors import Cancelled, InputError
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.embeddings import run_model
from nedviewer.text.embeddings.model_files import resolve_model_files
from nedviewer.text.embeddings.run_model import ENGLISH_MODEL, MULTILINGUAL_MODEL, find_switch_index
from tests.embedding_models import create_safetensors_model, create_tiny_model

ENGLISH_TEXTS = [
    "Heavy snowfall closes schools and roads across the north of the country",
    "Cyclist wins the mountain stage after a long solo attack",
    "The central bank raises interest rates to fight inflation",
]
FRENCH_TEXT = "De fortes chutes de neige entraînent la fermeture des écoles et des routes dans le nord du pays"
REVISION = "a" * 40
SWITCH_INDEX = 6
MIXED_TEXTS = [
    *ENGLISH_TEXTS,
    *(f"Officials confirm the report: {text}" for text in ENGLISH_TEXTS),
    FRENCH_TEXT,
    *(f"{text}, according to witnesses" for text in ENGLISH_TEXTS),
]
for_each_window = pytest.mark.parametrize("window", ["", "4"], ids=["all", "4 stories"])


@pytest.fixture
def requested_references(tmp_path, monkeypatch):
    """Replace the two default models with tiny ones at `REVISION`, and record each request for one."""
    references = []
    directories = {
        ENGLISH_MODEL.name: create_tiny_model(tmp_path / "english"),
        MULTILINGUAL_MODEL.name: create_safetensors_model(tmp_path / "multilingual"),
    }

    def resolve_tiny_model(reference, progress, is_legacy):
        references.append(reference)
        progress.report(0, f"Downloading {reference.name}")
        files = resolve_model_files(reference._replace(name=str(directories[reference.name])), progress)
        return files._replace(reference=files.reference._replace(name=reference.name, revision=REVISION))

    monkeypatch.setattr(run_model, "resolve_model_files", resolve_tiny_model)
    return references


def run_semantic(texts, snapshot=None, **options):
    return Run(Settings.from_values("semantic", options), Corpus(Stories.from_texts(texts)), snapshot).score_remaining()


def get_model_description(run, story_index):
    return run.detector.explain_score(Query(story_index)).estimates[-1].description


@pytest.mark.parametrize(
    ("french_indices", "expected"),
    [
        ([], None),
        ([0], 0),
        ([9], 9),
        ([10], None),
        ([50, 60], None),
        ([50, 60, 900], 900),
        (range(500, 50_000, 1000), None),
        (range(40_000, 50_000), 40_009),
    ],
)
def test_switch_ignores_rare_non_english_stories(french_indices, expected):
    language_codes = np.full(50_000, "en")
    language_codes[list(french_indices)] = "fr"
    assert find_switch_index(language_codes) == expected


@pytest.mark.parametrize(
    ("texts", "options", "expected"),
    [
        (ENGLISH_TEXTS, {}, [ENGLISH_MODEL.name]),
        ([FRENCH_TEXT, *ENGLISH_TEXTS], {}, [MULTILINGUAL_MODEL.name]),
        (MIXED_TEXTS, {}, [ENGLISH_MODEL.name, MULTILINGUAL_MODEL.name]),
        (MIXED_TEXTS, {"language": "english"}, [ENGLISH_MODEL.name]),
        (MIXED_TEXTS, {"language": "french"}, [MULTILINGUAL_MODEL.name]),
        (MIXED_TEXTS, {"embeddings": ENGLISH_MODEL.name}, [ENGLISH_MODEL.name]),
    ],
)
def test_run_loads_only_the_models_that_it_needs(requested_references, texts, options, expected):
    run_semantic(texts, **options)
    assert [reference.name for reference in requested_references] == expected


@for_each_window
def test_scores_are_independent_of_later_stories_and_restarts(requested_references, window):
    expected, snapshot = run_semantic(MIXED_TEXTS, window=window), None
    for stop in range(1, len(MIXED_TEXTS) + 1):
        snapshot = run_semantic(MIXED_TEXTS[:stop], snapshot, window=window).take_snapshot()
        for scores in (snapshot.scores, run_semantic(MIXED_TEXTS[:stop], window=window).scores):
            np.testing.assert_equal(asdict(scores), asdict(expected.scores[:stop]))
    np.testing.assert_equal(snapshot.state, expected.take_snapshot().state)


@for_each_window
@pytest.mark.parametrize("batch_size", [1, 4, 10])
def test_scores_are_independent_of_batch_size(requested_references, window, batch_size):
    expected, story_count = run_semantic(MIXED_TEXTS, window=window), len(MIXED_TEXTS)
    detector = Run(expected.settings, Corpus(Stories.from_texts(MIXED_TEXTS))).detector
    batches = [
        detector.score_batch(start, min(start + batch_size, story_count)) for start in range(0, story_count, batch_size)
    ]
    np.testing.assert_array_equal(np.concatenate([batch.novelty for batch in batches]), expected.scores.novelty)


def test_each_story_has_the_features_of_a_single_model(requested_references):
    def extract_values(**options):
        detector = Run(Settings.from_values("semantic", options), Corpus(Stories.from_texts(MIXED_TEXTS))).detector
        return detector.extract_features(0, len(MIXED_TEXTS)).values

    actual = extract_values()
    english, multilingual = (extract_values(embeddings=model.name) for model in (ENGLISH_MODEL, MULTILINGUAL_MODEL))
    np.testing.assert_array_equal(actual[:, :SWITCH_INDEX], english[:, :SWITCH_INDEX])
    np.testing.assert_array_equal(actual[:, SWITCH_INDEX:], multilingual[:, SWITCH_INDEX:])
    assert not np.array_equal(actual[:, :SWITCH_INDEX], multilingual[:, :SWITCH_INDEX])


@for_each_window
def test_restored_run_explains_both_sides_of_the_switch_without_a_model(requested_references, window):
    before_switch = run_semantic(MIXED_TEXTS[:SWITCH_INDEX], window=window)
    snapshot = run_semantic(MIXED_TEXTS, window=window).take_snapshot()
    requested_references.clear()
    run = run_semantic(MIXED_TEXTS, snapshot, window=window)
    for story_index, novelty in enumerate(run.scores.novelty):
        explanation = run.detector.explain_score(Query(story_index))
        assert explanation.novelty == pytest.approx(novelty, abs=1e-6)
        assert len(run.detector.compute_similarities(Query(story_index))) == story_index
        if story_index < SWITCH_INDEX:
            assert explanation == before_switch.detector.explain_score(Query(story_index))
    assert get_model_description(run, SWITCH_INDEX - 1) == f"{ENGLISH_MODEL.name}, revision aaaaaaa."
    assert get_model_description(run, SWITCH_INDEX) == f"{MULTILINGUAL_MODEL.name}, revision aaaaaaa."
    assert not requested_references
    assert len(snapshot.state["multilingual.embeddings"]) == (8 if window else 10)


@for_each_window
def test_pasted_story_uses_the_stored_model_of_its_index(requested_references, window):
    run = run_semantic(MIXED_TEXTS, run_semantic(MIXED_TEXTS, window=window).take_snapshot(), window=window)
    requested_references.clear()
    for story_index in (SWITCH_INDEX - 1, SWITCH_INDEX + 1):
        query = Query(story_index, Stories.from_texts([MIXED_TEXTS[story_index]]))
        assert run.detector.explain_score(query).novelty == pytest.approx(run.scores.novelty[story_index], abs=1e-6)
    assert [reference[:2] for reference in requested_references] == [
        (ENGLISH_MODEL.name, REVISION),
        (MULTILINGUAL_MODEL.name, REVISION),
    ]


@pytest.mark.parametrize("message", [f"Downloading {MULTILINGUAL_MODEL.name}", "Embedding the earlier stories"])
def test_cancelled_switch_retains_the_earlier_scores_and_resumes(requested_references, message):
    run = Run(Settings.from_values("semantic"), Corpus(Stories.from_texts(MIXED_TEXTS)))
    progress = Progress(lambda _: progress.cancel() if progress.message.startswith(message) else None)
    with pytest.raises(Cancelled):
        run.score_remaining(progress)
    assert len(run.scores) == SWITCH_INDEX
    expected = run_semantic(MIXED_TEXTS).scores.novelty
    np.testing.assert_array_equal(run_semantic(MIXED_TEXTS, run.take_snapshot()).scores.novelty, expected)
    np.testing.assert_array_equal(run.score_remaining().scores.novelty, expected)


def test_workspace_updates_across_the_switch_equal_one_pass(requested_references, tmp_path):
    stories = pd.DataFrame({"id": [f"s{index}" for index in range(len(MIXED_TEXTS))], "text": MIXED_TEXTS})
    path = tmp_path / "desk.nedwork"
    updates = [nedviewer.update(path, stories[start:stop], "semantic") for start, stop in pairwise([0, 2, 5, 8, 10])]
    np.testing.assert_array_equal(pd.concat(updates)["novelty"], nedviewer.detect(stories, "semantic")["novelty"])


def test_settings_of_the_first_release_keep_the_english_model(requested_references, tmp_path):
    content = {"format": 1, "detector": "semantic", "options": {"language": "french"}}
    (tmp_path / "settings.json").write_text(json.dumps(content))
    run_semantic(MIXED_TEXTS, **read_settings(tmp_path / "settings.json")[0].values)
    assert requested_references == [ENGLISH_MODEL]


@pytest.mark.slow
def test_french_story_finds_its_english_original(tmp_path):
    try:
        resolve_model_files(MULTILINGUAL_MODEL, Progress())
    except InputError as error:
        pytest.skip(str(error))
    path = tmp_path / "stories.jsonl"
    texts = enumerate([*ENGLISH_TEXTS, FRENCH_TEXT])
    path.write_text("".join(json.dumps({"id": f"s{index}", "text": text}) + "\n" for index, text in texts))
    scores = nedviewer.detect(path, "semantic")
    assert scores["nearest_id"].iloc[3] == "s0"
    assert scores["novelty"].iloc[3] < scores["novelty"].iloc[1:3].min()
