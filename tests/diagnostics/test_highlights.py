import pytest

from nedviewer.diagnostics.highlights import find_passage_start


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        ([], [], 0),
        ([], [(10, 14, "port"), (900, 905, "ferry"), (910, 916, "strike")], 900),
        ([(0, 5, "ferry"), (6, 12, "strike")], [(900, 905, "ferry"), (910, 916, "strike")], 0),
        ([], [*((start, start + 4, "port") for start in range(400, 500, 10)), (900, 905, "ferry")], 900),
    ],
)
def test_passage_has_largest_share_of_distinct_terms(title, text, expected):
    assert find_passage_start(title, text, {"ferry": 0.5, "strike": 0.4, "port": 0.1}) == expected
