import re

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nedviewer.gui.explanation.rich_text import HtmlDetailView
from nedviewer.runs.run import Run
from tests.gui.driver import (
    click_cell,
    click_widget,
    find_by_accessible_name,
    get_column_texts,
    get_visible_text,
    open_stream,
    press_shortcut,
    wait_until,
    wait_until_idle,
)
from tests.gui.review.helpers import (
    FALSE_ALARM,
    MISS,
    STORIES,
    get_displayed_text,
    press_shortcuts,
    select_story,
    show_review_stream,
)
from tests.support import make_stream, run_detector


@pytest.fixture
def review_window(make_window):
    return show_review_stream(make_window("explanation", "review"))


def get_rows(view):
    """Return the text of each row of `view`, keyed by its caption."""
    tables = view.findChild(HtmlDetailView).document().rootFrame().childFrames()
    return {
        " ".join(get_cell_text(table, row, 0).split()): " ".join(get_cell_text(table, row, 1).split())
        for table in tables
        for row in range(table.rows())
    }


def get_cell_text(table, row, column):
    return table.cellAt(row, column).firstCursorPosition().block().text()


def open_explanation(window, story_index):
    view = window.context.show_tab("Why")
    select_story(window, story_index)
    return view


def parse_thousandths(text):
    return [int(number.replace(".", "").replace("−", "-")) for number in re.findall(r"[+−]?\d\.\d{3}\b", text)]


def click_link(detail_view, text):
    cursor = detail_view.document().find(text)
    cursor.setPosition(cursor.selectionStart() + 1)
    detail_view.setTextCursor(cursor)
    detail_view.ensureCursorVisible()
    QTest.mouseClick(detail_view.viewport(), Qt.MouseButton.LeftButton, pos=detail_view.cursorRect(cursor).center())


def test_miss_shows_cause_shared_terms_and_unseen_terms(review_window):
    view = open_explanation(review_window, MISS)
    assert view.detail_view.toPlainText().startswith("Similar earlier event. It resembles an earlier story")
    shared, unseen, _, source = get_rows(view).values()
    assert set(re.findall("[a-z]+", shared)) == {"bakery", "fire", "orsley", "ovens"}
    assert (unseen, list(get_rows(view))[-1]) == ("arson", "100.0% from")
    assert source.startswith(STORIES[2][0])


def test_false_alarm_shows_distinct_terms_until_relabelled(review_window):
    view = open_explanation(review_window, FALSE_ALARM)
    assert view.detail_view.toPlainText().startswith("Different wording.")
    assert set(get_rows(view)["Only here"].split()) == set(STORIES[FALSE_ALARM][0].split())
    assert set(get_rows(view)["Only there"].split()) == set(
        review_window.inspect_page.story_pair.compared_pane.text.toPlainText().split()
    )
    press_shortcuts(review_window, "new_event")
    assert "Different wording" not in view.detail_view.toPlainText() and "Only here" not in get_rows(view)


@pytest.mark.parametrize("detector", ["nn", "kr", "svdd", "svdd-mixture", "cluster", "fused"])
def test_displayed_contributions_sum_to_similarity(make_window, sample, detector):
    window = open_stream(make_window("explanation"), sample.take_stories(np.arange(90)), detector)
    for story_index in np.argsort(window.state.evaluation.novelty)[:4].tolist():
        displayed_rows = get_rows(open_explanation(window, story_index))
        sums = {
            caption: body for caption, body in displayed_rows.items() if caption.startswith(("Similarity", "Words"))
        }
        assert len(sums) == (2 if detector == "fused" else 1)
        for caption, body in sums.items():
            assert sum(parse_thousandths(body)) == parse_thousandths(caption)[0] > 0
        assert parse_thousandths(next(iter(sums))) == parse_thousandths(
            window.inspect_page.story_pair.compared_pane.score_label.text()
        )
        (novelty,) = [caption.split()[1] for caption in displayed_rows if caption.startswith("Novelty")]
        assert float(novelty) == pytest.approx(window.state.evaluation.novelty[story_index], abs=0.001)


def test_links_expand_terms_and_select_story_with_escaped_markup(make_window):
    shared = "ferry aground tolvey pier crew rescued harbour lifeboat"
    titles = ["<img src=x><b>First</b>", "Second", "Third"]
    stream = make_stream([f"{shared} gale", shared, shared], titles=titles)
    window = open_stream(make_window("explanation"), stream, "kr", gamma=1)
    view = open_explanation(window, 2)
    click_link(view.detail_view, "more")
    assert set(re.findall("[a-z]+", next(iter(get_rows(view).values())))) == set(shared.split())
    click_link(view.detail_view, titles[0])
    wait_until_idle(window)
    assert window.inspect_page.story_pair.compared_pane.text.toPlainText().startswith(titles[0])


def test_support_vector_shares_sum_to_100_collapsed_and_expanded(make_window, sample):
    window = open_stream(make_window("explanation"), sample.take_stories(np.arange(90)), "svdd")
    view = open_explanation(window, int((window.state.run.scores.similarities > 0).sum(axis=1).argmax()))
    collapsed = re.findall(r"([\d.]+)% from", view.detail_view.toPlainText())
    click_link(view.detail_view, "show ")
    expanded = re.findall(r"([\d.]+)% from", view.detail_view.toPlainText())
    assert len(collapsed) == 4 < len(expanded)
    assert [sum(map(float, shares)) for shares in (collapsed, expanded)] == pytest.approx([100, 100], abs=0.5)


def test_imported_scores_have_no_score_explanation(review_window):
    run = Run.from_novelty(
        "theirs", np.linspace(0, 1, len(STORIES)), review_window.state.workspace.corpus
    ).score_remaining()
    review_window.state.add_run(run)
    assert "without reasons" in get_rows(open_explanation(review_window, MISS))["Novelty"]
    assert "cannot score a new text" in get_visible_text(review_window.context.show_tab("Try a text"))


def test_causes_track_threshold_and_labels_and_list_stories(review_window):
    table = review_window.context.show_tab("Causes").table
    wait_until_idle(review_window)
    names = [table.model().index(row, 0).data() for row in range(2)]
    assert sorted(names) == ["Different wording", "Similar earlier event"]
    click_cell(table, names.index("Different wording"))
    wait_until_idle(review_window)
    assert (
        get_column_texts(review_window.inspect_page.story_list.table, "Headline")
        == [get_displayed_text(review_window)]
        == [STORIES[FALSE_ALARM][0]]
    )
    press_shortcuts(review_window, "unjudge")
    assert (get_column_texts(table, "Missed"), get_column_texts(table, "False alarms")) == (["1"], ["0"])
    review_window.state.set_threshold(2)
    wait_until_idle(review_window)
    assert sum(map(int, get_column_texts(table, "Errors"))) == 4


def test_source_row_click_lists_its_errors(make_window):
    texts, events = zip(*STORIES, strict=True)
    window = open_stream(make_window("explanation"), make_stream(texts, events, sources=["Wire"] * 4 + ["Post"] * 5))
    window.state.set_threshold(0.9)
    view = window.context.show_tab("Causes")
    wait_until_idle(window)
    click_widget(find_by_accessible_name(view, "Source"))
    assert sorted(
        zip(get_column_texts(view.table, "Missed"), get_column_texts(view.table, "False alarms"), strict=True)
    ) == [
        ("0% · 0 of 1", "25% · 1 of 4"),
        ("33% · 1 of 3", "0% · 0 of 1"),
    ]
    click_cell(view.table, get_column_texts(view.table, "Missed").index("33% · 1 of 3"))
    wait_until_idle(window)
    assert get_displayed_text(window) == STORIES[MISS][0]
    assert "Errors by source: Wire" in get_visible_text(window.inspect_page.story_list)


def test_key_press_after_run_removal_selects_no_cause(review_window):
    table = review_window.context.show_tab("Causes").table
    wait_until_idle(review_window)
    review_window.state.remove_run(review_window.state.run)
    wait_until_idle(review_window)
    QTest.keyClick(table, Qt.Key.Key_Down)
    assert not table.isVisible() and review_window.state.listing.subset is None


def test_causes_show_placeholder_without_labels(make_window):
    assert "need event labels" in get_visible_text(
        show_review_stream(make_window("explanation"), labelled=False).context.show_tab("Causes")
    )


def test_text_query_is_scored_at_selected_story_index(review_window):
    text = "whale stranded norhaven again"
    press_shortcut(review_window, "try_text")
    QTest.keyClicks(review_window.focusWidget(), text)
    view = review_window.context.show_tab("Try a text")
    for story_index, decision in ((7, "Alarm"), (8, "No alarm")):
        expected = run_detector(
            make_stream([*(story_text for story_text, _ in STORIES[:story_index]), text])
        ).scores.novelty[-1]
        select_story(review_window, story_index)
        wait_until(lambda story_index=story_index: f"after {story_index} stories" in get_visible_text(view))
        assert f"{decision}: novelty {expected:.3f}" in get_visible_text(view)
    assert get_rows(view)["Most like"] == STORIES[7][0]
    assert len(review_window.state.stream) == len(STORIES)


def test_fused_score_shows_log_odds_and_estimates(make_window, sample):
    window = open_stream(make_window("explanation"), sample, "fused")
    rows = get_rows(open_explanation(window, 200))
    ((caption, addends),) = (row for row in rows.items() if row[0].startswith("Log odds"))
    total, *parts = (float(text.replace("−", "-")) for text in re.findall(r"[+−]\d+\.\d\d", f"{caption} {addends}"))
    novelty = window.state.run.scores.novelty[200]
    assert len(parts) == 3
    assert sum(parts) == pytest.approx(total)
    assert total == pytest.approx(np.log(novelty / (1 - novelty)), abs=0.006)
    assert rows["Language"].startswith("English")
    assert "half-life" in rows["Time"]
    assert "multiply the odds" in rows["Calibration"]
