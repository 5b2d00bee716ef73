from dataclasses import replace

import pandas as pd
import pytest
from click.testing import CliRunner

import nedviewer
from nedviewer.cli.main import main
from nedviewer.export.report import page as page_module
from nedviewer.export.report.context import ReportContext
from nedviewer.export.report.page import render_report
from nedviewer.stream.filters import ValueFilter
from nedviewer.stream.stream import create_text_column
from nedviewer.workspace.workspace import Workspace
from tests.export.test_report import MARKUP, ParsedReport
from tests.support import make_stream
from tests.workspace.examples import add_run

FERRY = "Tolvey ferry crews strike over pay and halt Sound crossings"
FIRE = "Fire destroys the Corvane grain warehouse at Port Selmar quay"
STORIES = pd.DataFrame(
    [
        ("Ferry strike", FERRY, "Wire", "2026-03-01T06:00", "https://example.org/ferry"),
        ("Ferry strike", FERRY, "Post", "2026-03-01T07:00", ""),
        ("Ferry strike", FERRY, "Radio", "2026-03-08T09:00", ""),
        ("Warehouse fire", FIRE, "Radio", "2026-03-09T08:00", "javascript:void(0)"),
        ("Warehouse fire", FIRE, "Wire", "2026-03-09T09:00", ""),
    ],
    columns=["title", "text", "source", "time", "url"],
)


@pytest.fixture(autouse=True)
def skip_detector_images(monkeypatch):
    monkeypatch.setattr(page_module, "render_images", lambda *_: [])


def parse_sections(content):
    """Return the parsed Top, New and Growing sections."""
    sections = content.decode().partition("<details")[0].split("<h2 ")[1:]
    return [ParsedReport(f"<h2 {section}") for section in sections]


@pytest.mark.slow
def test_unlabelled_report_is_briefing_with_web_links_only(tmp_path):
    content = nedviewer.report(STORIES, tmp_path / "briefing.html", "nn").read_bytes()
    top, new, growing = parse_sections(content)
    assert top.get_texts("h3") == ["Ferry strike", "Warehouse fire"] == new.get_texts("h3")[::-1]
    assert growing.get_texts("h3") == ["Warehouse fire"]
    assert "First: Wire" in top.text and "3 stories · 3 sources" in top.text and top.count_tags("svg") == 2
    tags = ParsedReport(content).tags
    urls = {attributes[name] for _, attributes in tags for name in ("src", "href") if name in attributes}
    assert {url for url in urls if not url.startswith(("data:", "#"))} == {"https://example.org/ferry"}


@pytest.mark.slow
def test_since_selects_period_of_labelled_stream(tmp_path):
    STORIES.assign(event=list("aaabb")).to_csv(tmp_path / "news.csv", index=False)
    arguments = ["report", str(tmp_path / "news.csv"), "--detector", "nn", "--since"]
    content = CliRunner().invoke(main, [*arguments, "2026-03-05"]).stdout_bytes
    top, new, _ = parse_sections(content)
    assert top.get_texts("h3") == ["Warehouse fire", "Ferry strike"] and new.get_texts("h3") == ["Warehouse fire"]
    assert "3 stories · 2 events" in ParsedReport(content).text
    empty_path = nedviewer.report(tmp_path / "news.csv", tmp_path / "empty.html", "nn", since="2027-01-01")
    assert all("None in this period" in section.text for section in parse_sections(empty_path.read_bytes()))
    result = CliRunner().invoke(main, [*arguments, "soon"])
    assert result.exit_code and "--since" in result.stderr


@pytest.mark.slow
def test_briefing_escapes_story_text():
    stream = make_stream([FERRY, FERRY], titles=[MARKUP] * 2, sources=["<u>Wire"] * 2)
    url = 'https://example.org/?a="><u>'
    stream = replace(stream, extra_columns={"url": create_text_column([url, ""])})
    context = ReportContext(add_run(Workspace.from_stream(stream)))
    page = ParsedReport(render_report(context, briefing_filters=[ValueFilter("source", frozenset({"<u>Wire"}))]))
    assert page.get_texts("h3")[0] == MARKUP and "source: <u>Wire" in page.text
    assert page.count_tags("script") == page.count_tags("u") == 0
    assert url in [attributes.get("href") for _, attributes in page.tags]
