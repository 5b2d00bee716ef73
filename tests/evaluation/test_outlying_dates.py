import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from nedviewer.cli.main import main
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.audit import StreamAudit
from nedviewer.figures.timeline import StreamAxis
from nedviewer.readers.live.multiplexer import LiveStreamReader
from nedviewer.readers.read import read_stream
from nedviewer.runs.run import Run
from nedviewer.support.files import SAMPLE
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from tests.support import run_detector

DETECTORS = ["nn", "fused", "cluster", "svdd"]


@pytest.fixture(scope="module")
def stream():
    return read_stream([SAMPLE])


def replace_times(stream, indices, time):
    times = stream.stories.times.copy()
    times[indices] = time
    return replace(stream, stories=replace(stream.stories, times=times))


@pytest.mark.parametrize(
    ("detector", "options"),
    [("nn", {"window": "3d"}), ("svdd", {"window": "3d"}), ("fused", {}), ("cluster", {"fade": 0, "window": "3d"})],
)
@pytest.mark.parametrize(("indices", "year"), [([60], "2041"), ([0, 60, 200], "2041"), ([60, 200], "1970")])
def test_outlying_date_affects_other_scores_like_missing_date(stream, detector, options, indices, year):
    actual, expected = (
        run_detector(replace_times(stream, indices, time), detector, **options).scores.novelty for time in (year, "NaT")
    )
    assert np.delete(actual, indices).tolist() == np.delete(expected, indices).tolist()


@pytest.mark.parametrize("detector", DETECTORS)
def test_scores_across_a_gap_are_independent_of_batches_and_restarts(stream, detector):
    stream = replace_times(stream, slice(100, None), stream.stories.times[100:] + np.timedelta64(400, "D"))
    expected = run_detector(stream, detector, window="3d")
    run = run_detector(stream.take_stories(np.arange(101)), detector, window="3d")
    restarted = Run(run.settings, Corpus(stream.stories), run.take_snapshot())
    run.corpus.grow_to(stream.stories)
    for actual in (run, restarted):
        assert actual.score_remaining().scores.novelty.tolist() == expected.scores.novelty.tolist()
    neighbours = expected.scores.neighbours[101:]
    assert neighbours[neighbours >= 0].min() == 100
    if detector == "nn":
        assert expected.scores.novelty[100] == 1


@pytest.mark.parametrize("year", ["1970", "2041"])
def test_rates_and_axes_ignore_an_outlying_date(stream, year):
    misdated, scores = replace_times(stream, [60], year), run_detector(stream).scores
    assert RunEvaluation(misdated, scores).span_days == RunEvaluation(stream, scores).span_days
    actual, expected = (
        StreamAxis(variant.stories, True).build_axis(slice(None)).limits for variant in (misdated, stream)
    )
    assert actual == expected
    audit = StreamAudit.from_stream(misdated)
    assert (audit.span.tolist(), audit.outlying.tolist(), len(audit.late)) == ([0, 301], [60], 0)


def write_misdated_file(path, index, year):
    records = [{"id": f"s{day}", "text": f"word{day}", "time": f"2016-05-{day + 10}"} for day in range(12)]
    records[index]["time"] = f"{year}-01-01"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return f"story 's{index}' has an outlying date, {year}-01-01"


@pytest.mark.parametrize(("index", "year"), [(0, 2041), (0, 1970), (5, 2041), (5, 1970)])
def test_outlying_date_is_reported_when_reading_and_following(tmp_path, index, year):
    path = tmp_path / "stories.jsonl"
    expected = write_misdated_file(path, index, year)
    for flags in ([], ["--order", "file"]):
        result = CliRunner().invoke(main, ["detect", str(path), "--detector", "nn", *flags])
        assert result.stderr.count(expected) == 1
    with closing(LiveStreamReader([str(path)]).iter_updates(Progress())) as arrivals:
        (warning,) = next(arrivals).warnings
    assert expected in warning
