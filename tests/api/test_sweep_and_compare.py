import numpy as np
import pytest

import nedviewer


@pytest.fixture(scope="module")
def stories():
    return nedviewer.read(nedviewer.SAMPLE)


def test_sweep_accepts_arrays_strings_and_scalars(stories):
    rows = nedviewer.sweep(stories, "kr", gamma=np.array([1, 50]), vlen="20,0", tf="log")
    assert len(rows) == 4
    expected = nedviewer.evaluate(stories, nedviewer.detect(stories, "kr", gamma=50, vlen=20, tf="log"))
    assert rows.query("gamma == 50 and vlen == 20").topic_min_cost.item() == expected.min_cost["topic_weighted"]


def test_sweep_warns_about_failed_settings(stories):
    with pytest.warns(UserWarning, match="1 of 2 settings failed"):
        rows = nedviewer.sweep(stories, "nn", idf="static", warm_up=[30, 9999])
    assert rows.story_min_cost.count() == 1


def test_compare_perfect_challenger_fixes_every_miss(stories):
    baseline = nedviewer.detect(stories, "nn")
    target_ids = nedviewer.compare(stories, baseline, baseline).stories.query("first_story").id
    perfect = baseline.assign(novelty=baseline.id.isin(target_ids).astype(float))
    result = nedviewer.compare(stories, baseline, perfect, weighting="story", false_alarm_rate=0)
    assert (result.verdict, result.trusted) == ("The challenger is better", True)
    assert result.difference == -nedviewer.evaluate(stories, baseline).min_cost["story_weighted"]
    assert result.interval[0] < result.difference < result.interval[1] < 0
    assert result.runs.held_out_cost["challenger"] == 0
    assert set(result.stories.change) == {"fixed", "both right"}
    fixed = result.stories.query("change == 'fixed'")
    assert len(fixed) == round(result.runs.p_miss["baseline"] * len(target_ids))


def test_compare_rejects_false_alarm_rate_above_one(stories):
    with pytest.raises(nedviewer.InputError, match="from 0 to 1"):
        nedviewer.compare(stories, "a.csv", "b.csv", false_alarm_rate=2)
