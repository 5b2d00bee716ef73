import csv
import json
import shlex
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import nedviewer
from nedviewer.cli.main import main
from nedviewer.detectors.registry import DETECTORS
from nedviewer.export.report import page as page_module
from nedviewer.export.report.context import ReportContext
from nedviewer.export.report.page import render_report
from nedviewer.export.tables import export_stream
from nedviewer.review.review import Review, StoryReview, Verdict
from nedviewer.runs.run import Run
from nedviewer.stream.labels import Labels
from nedviewer.support.files import SAMPLE
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import write_workspace
from tests.support import make_stream
from tests.workspace.examples import add_run

MARKUP = """</p></title></style><script>document.title=1</script><img src=x onerror="x"> {{ 7*7 }} &amp;"""


class ParsedReport(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.text_nodes = [], []
        self.feed(content if isinstance(content, str) else content.decode())
        self.text = " ".join("".join(text for _, text in self.text_nodes).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text_nodes.append((self.lasttag, data))

    def get_texts(self, tag):
        return [text.strip() for last_tag, text in self.text_nodes if last_tag == tag and text.strip()]

    def count_tags(self, tag):
        return sum(name == tag for name, _ in self.tags)


@pytest.fixture
def skip_images(monkeypatch):
    """Skip plot rendering, which dominates a report's time."""
    monkeypatch.setattr(page_module, "render_images", lambda *_: [])


def invoke_cli(*arguments):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.slow
def test_report_is_self_contained_and_matches_evaluate(tmp_path):
    invoke_cli("report", SAMPLE, "--detector", "nn", "--errors", 3, "-o", tmp_path / "page.html")
    invoke_cli("detect", SAMPLE, "--detector", "nn", "-o", tmp_path / "scores.csv")
    evaluation = json.loads(invoke_cli("evaluate", SAMPLE, tmp_path / "scores.csv", "--json"))
    page = ParsedReport((tmp_path / "page.html").read_bytes())
    assert {f"{metrics['min_cost']:.3f}" for metrics in evaluation.values()} <= set(page.get_texts("b"))
    assert "DET curve" in [attributes["alt"] for tag, attributes in page.tags if tag == "img"]
    urls = [attributes[name] for _, attributes in page.tags for name in ("src", "href") if name in attributes]
    assert all(url.startswith(("data:", "#")) for url in urls)
    assert {url[1:] for url in urls if url[0] == "#"} <= {attributes.get("id") for _, attributes in page.tags}
    assert page.count_tags("article") == 6 and page.count_tags("mark") > 6
    assert "Similar earlier event" in page.get_texts("th")


def test_report_commands_reproduce_page_and_alarms(tmp_path, monkeypatch, skip_images):
    monkeypatch.chdir(tmp_path)
    Path("my news.jsonl").write_text(SAMPLE.read_text("utf-8").replace('"event":', '"saga":'), "utf-8")
    options = "--event-column saga --detector kr --vlen 30 --no-stem --prior 0.1 --weighting story"
    first = ParsedReport(invoke_cli("report", "my news.jsonl", *options.split()))
    for line in first.get_texts("pre"):
        invoke_cli(*shlex.split(line)[1:])
    assert ParsedReport(Path("report.html").read_bytes()).text == first.text
    alarms = [row["alarm"] for row in csv.DictReader(Path("scores.csv").read_text("utf-8").splitlines())]
    assert f"{sum(alarm in ('1', 'true') for alarm in alarms)} in all" in first.text


def test_workspace_report_uses_threshold_notes_and_corrections(tmp_path, sample, monkeypatch, skip_images):
    monkeypatch.chdir(tmp_path)
    workspace = add_run(Workspace.from_stream(sample), "kr")
    threshold = ReportContext(workspace).evaluation.curve.equal_error.threshold
    worst_index, other_index = ReportContext(workspace).evaluation.get_error_indices(threshold)[:2].tolist()
    reviews = {
        worst_index: StoryReview(Verdict.UNSURE, "Ask the desk"),
        other_index: StoryReview(Verdict.WRONG_LABEL, "Its own matter", ("new",)),
    }
    workspace = replace(workspace, review=Review(reviews), thresholds={workspace.current_run: threshold})
    write_workspace(Path("desk.nedwork"), workspace)
    page = ParsedReport(invoke_cli("report", "desk.nedwork"))
    assert "Ask the desk" in page.get_texts("dd") and "Its own matter" in page.get_texts("td")
    assert {"Topic-weighted, corrected labels", "Topic-weighted, original labels"} <= set(page.get_texts("th"))
    export_stream(Path("stories.jsonl"), sample, workspace.review)
    invoke_cli(*shlex.split(page.get_texts("pre")[1])[1:])
    assert ParsedReport(Path("report.html").read_bytes()).get_texts("dd")[:10] == page.get_texts("dd")[:10]
    assert "--detector nn" in invoke_cli("report", "desk.nedwork", "--detector", "nn")


@pytest.fixture(scope="module")
def markup_report():
    """A report with markup in every field of the stories that it explains."""
    events = [MARKUP + name for name in "aaba"]
    texts = [f"{words} {MARKUP}" for words in ("storm port", "vote count mayor hall", "storm port", "storm")]
    stream = make_stream(texts, events, titles=[MARKUP] * 4, sources=events, categories=events)
    stream = replace(stream, name=MARKUP, ids=stream.sources, warnings=(MARKUP,), arguments=(MARKUP,))
    workspace = add_run(Workspace.from_stream(stream))
    workspace.current_run.name = MARKUP
    review = Review({story_index: StoryReview(note=MARKUP) for story_index in range(4)})
    return render_report(ReportContext(replace(workspace, review=review), workspace.current_run.scores.novelty[1]))


def assert_markup_is_escaped(page):
    assert page.count_tags("script") == 0 and page.count_tags("img") == 4 and page.count_tags("article") == 2
    assert page.get_texts("title") == [f"{MARKUP}: {MARKUP}"]
    assert page.text.count(MARKUP) > 25


@pytest.mark.slow
def test_report_escapes_markup_in_every_field(markup_report):
    assert_markup_is_escaped(ParsedReport(markup_report))


@pytest.mark.slow
def test_browser_renders_markup_as_text(markup_report, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    (tmp_path / "page.html").write_bytes(markup_report)
    flags = "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"
    command = [browser, *flags, f"--user-data-dir={tmp_path}/profile", (tmp_path / "page.html").as_uri()]
    assert_markup_is_escaped(ParsedReport(subprocess.run(command, capture_output=True, check=True).stdout))


@pytest.mark.slow
@pytest.mark.parametrize("detector", sorted(set(DETECTORS) - {"semantic", "topic-conditioned"}))
def test_report_explains_errors_of_every_detector(sample, detector, skip_images):
    workspace = add_run(Workspace.from_stream(sample.take_stories(np.arange(120))), detector)
    page = ParsedReport(
        render_report(ReportContext(workspace, np.median(workspace.current_run.scores.novelty)), error_count=2)
    )
    assert page.get_texts("dt").count("Cause") == page.count_tags("article") > 0


@pytest.mark.slow
def test_unlabelled_report_lists_top_alarms(sample):
    page = ParsedReport(
        render_report(
            ReportContext(add_run(Workspace.from_stream(sample.with_events(Labels.create_empty(len(sample))))))
        )
    )
    assert "Strongest alarms 10 of 16" in page.text and "they need event labels" in page.text


def test_report_ignores_stories_scored_after_snapshot(sample, skip_images):
    workspace = add_run(Workspace.from_stream(sample.take_stories(np.arange(120))), "fused")
    expected = ParsedReport(render_report(ReportContext(workspace), error_count=2)).get_texts("dd")
    workspace.append_stories(sample.take_stories(np.arange(120, 200)))
    workspace.current_run.score_remaining()
    assert ParsedReport(render_report(ReportContext(workspace), error_count=2)).get_texts("dd") == expected


def test_unlabelled_report_uses_detector_default_threshold(sample):
    workspace = Workspace.from_stream(sample.with_events(Labels.create_empty(len(sample))))
    assert ReportContext(add_run(workspace, "fused")).threshold == 0.5


def test_imported_run_report_omits_settings_and_commands(sample, skip_images):
    workspace = Workspace.from_stream(sample)
    imported = Run.from_novelty("theirs", np.linspace(1, 0, len(sample)), workspace.corpus).score_remaining()
    page = ParsedReport(render_report(ReportContext(replace(workspace, current_run=imported), 0.5)))
    assert "imported from another system" in page.text and not page.get_texts("pre") and page.count_tags("article")


@pytest.mark.slow
@pytest.mark.parametrize("texts", [["storm"], ["", ""], ["storm", ""], ["", "storm", "storm"]])
def test_report_renders_tiny_stream(texts):
    page = ParsedReport(
        render_report(ReportContext(add_run(Workspace.from_stream(make_stream(texts, ["e"] * len(texts))))))
    )
    assert f"{len(texts)} stor" in page.text


@pytest.mark.slow
def test_report_renders_plots_for_extreme_threshold(sample):
    assert (
        ParsedReport(render_report(ReportContext(add_run(Workspace.from_stream(sample)), 1e300))).count_tags("img") == 4
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["news.jsonl", "-o", "news.jsonl"], "is also an input"),
        (["missing.csv", "-o", "page.html"], "missing.csv"),
        (["news.jsonl", "-o", "nowhere/page.html"], "cannot be written"),
        (["news.jsonl", "--errors", "-1", "-o", "page.html"], "--errors"),
    ],
)
def test_invalid_input_prints_one_line_and_writes_no_file(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "news.jsonl")
    result = CliRunner().invoke(main, ["report", *arguments])
    assert result.exit_code and message in result.stderr and len(result.stderr.splitlines()) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["news.jsonl"]
    assert Path("news.jsonl").read_bytes() == SAMPLE.read_bytes()


def test_data_frame_report_is_reproducible(tmp_path, monkeypatch, skip_images):
    monkeypatch.chdir(tmp_path)
    frame = nedviewer.read(SAMPLE).sample(frac=1, random_state=0)
    page = ParsedReport(nedviewer.report(frame, "first.html", "nn", vlen=20, errors=1).read_bytes())
    nedviewer.read(frame).to_json("stories.jsonl", orient="records", lines=True, date_format="iso")
    invoke_cli(*shlex.split(page.get_texts("pre")[1])[1:])
    assert ParsedReport(Path("report.html").read_bytes()).get_texts("dd")[:10] == page.get_texts("dd")[:10]
