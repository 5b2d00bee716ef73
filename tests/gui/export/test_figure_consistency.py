"""Each figure has one name and one value in the window, the report and the command line."""

import re

import pytest

from nedviewer.evaluation.trials import Weighting
from nedviewer.gui.compare.runs_view import RunsView
from nedviewer.runs.settings import Settings
from nedviewer.support.files import SAMPLE
from tests.export.test_report import ParsedReport, invoke_cli
from tests.gui.driver import get_column_texts, open_stream, press_shortcut, wait_until_idle
from tests.gui.export.test_exports import save_as
from tests.gui.plotting.pointer_events import get_displayed_metrics


@pytest.fixture
def window(make_window, sample):
    return open_stream(make_window("inspect", "compare", "export"), sample)


def write_report(window, path):
    save_as(window, path, lambda: press_shortcut(window, "report"))
    return ParsedReport(path.read_bytes())


def show_runs_view(window):
    window.context.show_page("Compare")
    wait_until_idle(window)
    return window.findChild(RunsView)


def parse_figures(line):
    return dict(re.findall(r"([A-Z][a-z ]*[a-z]) +([\d.%]+)", line))


@pytest.mark.parametrize("weighting", Weighting)
def test_run_figures_agree(window, tmp_path, weighting):
    window.state.set_costs(window.state.costs, weighting)
    window.state.set_threshold(0.85)
    wait_until_idle(window)
    readout = {caption: value for caption, (value, _) in get_displayed_metrics(window).items()}
    page = write_report(window, tmp_path / "report.html")
    assert readout.items() <= dict(zip(page.get_texts("dt")[:10], page.get_texts("dd")[:10], strict=True)).items()

    invoke_cli("detect", SAMPLE, "--detector", "nn", "-o", tmp_path / "scores.csv")
    output = invoke_cli("evaluate", SAMPLE, tmp_path / "scores.csv", "--threshold", 0.85)
    minimum, current = map(parse_figures, output.partition(f"{weighting.title()}-weighted")[2].splitlines()[1:3])
    table = show_runs_view(window).table
    for name in ("Cost", "Missed", "False alarms"):
        (inspect_value,) = (value for caption, value in readout.items() if caption.partition(",")[0] == name)
        assert current[name] == inspect_value == get_column_texts(table, name)[0]
    assert get_column_texts(table, "Minimum cost*") == [minimum["Minimum cost"]]
    low, high = get_column_texts(table, "95% interval")[0].split("–")
    assert f"is {minimum['Minimum cost']} (95% interval {low} to {high})" in page.text
    assert f"Use {minimum['Threshold']}." in page.text
    assert f"{minimum['Missed']} of first stories missed and false alarms on {minimum['False alarms']}" in page.text
    assert f"uses {current['Threshold']}, which gives {readout['Alarms a day']} alarms a day" in page.text


def test_comparison_figures_agree(window, tmp_path):
    window.context.runner.start_run(Settings.from_values("kr"))
    wait_until_idle(window)
    view = show_runs_view(window)
    page = write_report(window, tmp_path / "comparison.html")
    difference_view = view.detail_tabs.pages["Difference"].ensure_content()
    assert f"{difference_view.verdict_label.text()}. {difference_view.evidence_label.text()}" in page.text
    assert set(get_column_texts(view.table, "Held out")) <= set(page.get_texts("td"))
    assert ParsedReport(invoke_cli("report", SAMPLE, "--detector", "kr", "--baseline", "nn")).text == page.text
