from dataclasses import replace

import pytest

import nedviewer
from nedviewer.export.report import comparison as comparison_module
from nedviewer.export.report import page as page_module
from nedviewer.export.report.context import ReportContext
from nedviewer.export.report.page import render_report
from nedviewer.runs.settings import Settings, write_settings
from nedviewer.support.files import SAMPLE
from nedviewer.workspace.remedy_log import KEPT, REMEDY_LOG, RemedyRecord
from nedviewer.workspace.workspace import Workspace
from tests.export.test_report import MARKUP, ParsedReport, invoke_cli
from tests.support import make_stream
from tests.workspace.examples import add_run


@pytest.fixture(autouse=True)
def skip_images(monkeypatch):
    monkeypatch.setattr(page_module, "render_images", lambda *_: [])
    monkeypatch.setattr(comparison_module, "render_image_url", lambda *_: "data:,")


def get_conclusion(context):
    page = ParsedReport(render_report(context, 0))
    return dict(zip(page.get_texts("dt")[:4], page.get_texts("dd")[:4], strict=True))


def test_conclusion_recommends_minimum_and_states_current_threshold(sample):
    workspace = add_run(Workspace.from_stream(sample), "nn")
    default = ReportContext(workspace)
    conclusion = get_conclusion(ReportContext(workspace, 0.5))
    assert list(conclusion) == ["Quality", "Threshold", "Main causes", "Tried"]
    assert f"is {default.evaluation.curve.minimum.cost:.3f} (95% interval " in conclusion["Quality"]
    assert conclusion["Threshold"].startswith(f"Use {default.threshold_text}. It gives ")
    assert "The rest of this page uses 0.5000" in conclusion["Threshold"]
    assert conclusion["Main causes"].startswith(f"Of {default.evaluation.get_error_mask(0.5).sum()} errors at 0.5000: ")
    assert conclusion["Tried"] == "No remedy has been tried."


def test_conclusion_lists_kept_remedy_first_as_text(sample):
    records = RemedyRecord(MARKUP, "nn", "Better.", KEPT), *(RemedyRecord(f"Try {n}", "nn", "Same.") for n in range(4))
    workspace = add_run(Workspace.from_stream(sample), "nn").with_part(REMEDY_LOG, records)
    assert get_conclusion(ReportContext(workspace))["Tried"].splitlines() == [
        f"{MARKUP}, on nn (kept). Better.",
        "Try 3, on nn (tried). Same.",
        "Try 2, on nn (tried). Same.",
        "And 2 other remedies.",
    ]


def test_conclusion_from_few_labels_has_no_interval_or_recommendation():
    stream = make_stream(["ferry strike", "ferry strike ends", "warehouse fire"], ["A", "A", None])
    conclusion = get_conclusion(ReportContext(add_run(Workspace.from_stream(stream), "nn")))
    assert "on 1 event: too few for an interval" in conclusion["Quality"]
    assert conclusion["Threshold"].startswith("There are too few labels")


def test_comparison_report_matches_compare(tmp_path):
    result = nedviewer.compare(SAMPLE, nedviewer.detect(SAMPLE, "nn"), nedviewer.detect(SAMPLE, "kr"))
    page = ParsedReport(invoke_cli("report", SAMPLE, "--detector", "kr", "--baseline", "nn"))
    assert f"between {result.interval[0]:+.3f} and {result.interval[1]:+.3f}" in page.text
    assert f"fixes {(result.stories.change == 'fixed').sum()} error" in page.text
    for run in result.runs.itertuples():
        assert f"{run.min_cost:.3f} {run.low:.3f} to {run.high:.3f} {run.held_out_cost:.3f}" in page.text

    write_settings(tmp_path / "nn.json", Settings.from_values("nn"), 0.5)
    path = nedviewer.report(SAMPLE, tmp_path / "page.html", "kr", baseline=tmp_path / "nn.json")
    assert ParsedReport(path.read_bytes()).text == page.text


def test_comparison_report_escapes_stream_name(sample):
    context = ReportContext(add_run(Workspace.from_stream(replace(sample, name=MARKUP)), "kr"))
    page = ParsedReport(render_report(context, baseline="nn"))
    assert MARKUP in page.text and page.count_tags("script") == 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"baseline": "nn"}, "must differ"),
        ({"baseline": "nothing"}, "must be a settings file or one of"),
        ({"baseline": "kr", "since": "2020-01-01"}, "compares whole streams"),
    ],
)
def test_invalid_baseline_is_rejected(tmp_path, keywords, message):
    with pytest.raises(nedviewer.InputError, match=message):
        nedviewer.report(SAMPLE, tmp_path / "page.html", "nn", **keywords)
    assert not (tmp_path / "page.html").exists()
