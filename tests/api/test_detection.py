import io

import pandas as pd
import pytest
from click.testing import CliRunner

import nedviewer
from nedviewer.cli.main import main


@pytest.fixture(scope="module")
def stories():
    return nedviewer.read(nedviewer.SAMPLE)


def test_detect_on_dataframe_matches_cli(stories):
    scores = nedviewer.detect(stories, "kr", gamma=10, threshold=0.8)
    result = CliRunner().invoke(
        main, ["detect", str(nedviewer.SAMPLE), "--detector=kr", "--gamma=10", "--threshold=.8"]
    )
    expected = pd.read_csv(
        io.StringIO(result.stdout), parse_dates=["time"], dtype={"id": str}, converters={"novelty": float}
    )
    assert list(scores.columns) == list(expected.columns)
    for column in ("id", "time", "novelty", "alarm"):
        assert scores[column].tolist() == expected[column].tolist()


def test_det_curve_minimum_matches_evaluate(stories):
    scores = nedviewer.detect(stories, "nn")
    curve = nedviewer.det_curve(stories, scores.set_index("id").novelty, "story")
    best = nedviewer.evaluate(stories, scores).loc["story_weighted"]
    assert curve.cost.min() == pytest.approx(best.min_cost)
    assert nedviewer.evaluate(stories, scores, best.threshold).actual_cost["story_weighted"] == best.min_cost


def test_detect_accepts_column_options_and_does_not_mutate_frame():
    frame = pd.DataFrame({"a": ["Port shut", "Storm shuts the port"], "when": ["02/01/2024", "01/01/2024"]})
    before = frame.copy()
    scores = nedviewer.detect(frame, title_column="a", time_column="when", date_order="day")
    assert scores.id.tolist() == ["2", "1"]
    pd.testing.assert_frame_equal(frame, before)


def test_read_emits_input_notice():
    frame = pd.DataFrame({"text": ["Storm", "Port", "Vote"], "time": ["2024-03-01", None, "2024-03-02"]})
    with pytest.warns(nedviewer.InputNotice, match="no time"):
        nedviewer.read(frame)


def test_api_reports_invalid_arguments(stories):
    with pytest.raises(nedviewer.InputError, match="no option vlenn"):
        nedviewer.detect(stories, vlenn=3)
    with pytest.raises(TypeError, match="colour"):
        nedviewer.read(stories, colour="red")
    with pytest.raises(nedviewer.InputError, match="row 1: the novelty is"):
        nedviewer.evaluate(stories, pd.DataFrame({"id": stories.id, "novelty": float("nan")}))


def test_public_names_resolve():
    assert all(getattr(nedviewer, name) for name in nedviewer.__all__)
    assert not hasattr(nedviewer, "absent")
