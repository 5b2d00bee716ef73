import shutil

import pytest

import nedviewer
from tests.support import FIXTURE_DIRECTORY

WORKSPACE = FIXTURE_DIRECTORY / "detectors.nedwork"
WRITERS = {
    "train": nedviewer.train,
    "report": nedviewer.report,
    "save_topics": lambda stories, output, **options: nedviewer.Classification(stories, **options).save_topics(output),
}


@pytest.fixture(scope="module")
def stories():
    return nedviewer.read(nedviewer.SAMPLE)


@pytest.mark.parametrize("writer_name", WRITERS)
def test_writers_reject_input_as_output(writer_name, stories, tmp_path):
    source, labels = tmp_path / "stories.jsonl", tmp_path / "labels.csv"
    unlabelled = stories.drop(columns=["event", "time"])
    unlabelled.to_json(source, orient="records", lines=True)
    stories[["id", "event"]].to_csv(labels, index=False)
    for input_stories, output in ((source, source), ([source], labels), (unlabelled, labels)):
        before = output.read_bytes()
        with pytest.raises(nedviewer.InputError, match="is also an input"):
            WRITERS[writer_name](input_stories, output, labels=labels)
        assert output.read_bytes() == before


def test_train_rejects_background_as_output(stories, tmp_path):
    background = shutil.copy(nedviewer.SAMPLE, tmp_path)
    with pytest.raises(nedviewer.InputError, match="is also an input"):
        nedviewer.train(stories, background, background=background)


def test_read_rejects_labels_for_workspace():
    with pytest.raises(nedviewer.InputError, match="leave out labels"):
        nedviewer.read(WORKSPACE, labels="other.csv")


@pytest.mark.slow
def test_report_accepts_workspace_in_list(tmp_path):
    from_path, from_list = (
        nedviewer.report(source, tmp_path / "page.html", errors=0).read_text("utf-8")
        for source in (WORKSPACE, [WORKSPACE])
    )
    assert from_path == from_list


def test_weighting_is_case_insensitive_and_validated(stories):
    scores = nedviewer.detect(stories, "nn")
    assert nedviewer.det_curve(stories, scores, "Story").equals(nedviewer.det_curve(stories, scores, "story"))
    with pytest.raises(nedviewer.InputError, match="topic or story, not 'event'"):
        nedviewer.compare(stories, scores, scores, weighting="event")


@pytest.mark.parametrize("tune_on", [0.5, -1, 10_000])
def test_compare_rejects_tune_on_out_of_range(stories, tune_on):
    with pytest.raises(nedviewer.InputError, match="a number of stories"):
        nedviewer.compare(stories, "a.csv", "b.csv", tune_on=tune_on)


def test_train_rejects_file_in_input_directory_as_output(tmp_path):
    source = shutil.copy(nedviewer.SAMPLE, tmp_path)
    with pytest.raises(nedviewer.InputError, match="is in an input directory"):
        nedviewer.train(tmp_path, source)
    assert len(nedviewer.train(tmp_path, tmp_path / "new.nedmodel")) > 0


def test_read_rejects_empty_path_list(tmp_path):
    with pytest.raises(nedviewer.InputError, match="list of files is empty"):
        nedviewer.read(sorted(tmp_path.glob("*.csv")))


@pytest.mark.parametrize("boolean_values", [("N", "Y"), ("f", "t"), ("No", None), (False, True), (0.0, 1.0)])
def test_scored_column_accepts_boolean_variants(stories, boolean_values):
    scores, scored_flags = nedviewer.detect(stories, "nn"), (stories.index >= 100).astype(int)
    actual = nedviewer.evaluate(stories, scores.assign(scored=[boolean_values[flag] for flag in scored_flags]))
    assert actual.equals(nedviewer.evaluate(stories, scores.assign(scored=scored_flags)))
    with pytest.raises(nedviewer.InputError, match="row 1: scored is 'FALSCH'"):
        nedviewer.evaluate(stories, scores.assign(scored="FALSCH"))


def test_classify_accepts_set_of_weightings(stories):
    assert len(nedviewer.classify(stories, weighting={"tf", "chi2"})) == 2
