import json

import pytest

from nedviewer.runs.settings import Settings, read_settings, resolve_settings, write_settings
from nedviewer.support.errors import InputError
from tests.models import create_topic_model


def test_equivalent_raw_values_give_equal_settings():
    typed = Settings.from_values(" KR ", {"vlen": "50", "window": "7 Days", "stem": "no", "language": "DE"})
    assert typed == Settings.from_values("kr", {"vlen": 50, "window": "7d", "stem": False, "language": "german"})


@pytest.mark.parametrize(
    ("detector", "values", "message"),
    [
        ("nearest", {}, "detector must be one of fused, "),
        ("nn", {"gamma": 1}, "nn has no option gamma; it is for detector kr, svdd"),
        ("nn", {"colour": 1}, "nn has no option colour; it takes language, "),
        ("nn", {"vlen": -1}, "vlen must be an integer from 0"),
        ("nn", {"vlen": 2.5}, "vlen must be an integer"),
        ("kr", {"gamma": "nan"}, "gamma must be a number from 0.001 to 10,000"),
        ("nn", {"tf": "square"}, "tf must be one of raw, log"),
        ("nn", {"window": "a while"}, "window must be a number of stories"),
        ("nn", {"idf": "static"}, "set background or warm_up"),
    ],
)
def test_invalid_option_error_names_the_option(detector, values, message):
    with pytest.raises(InputError, match=message):
        Settings.from_values(detector, values)


def test_detector_is_inferred_from_model(tmp_path):
    assert Settings.from_values(None, {"model": create_topic_model(tmp_path)}).detector == "topic-conditioned"


def test_settings_file_round_trips_exactly(tmp_path):
    settings, path = Settings.from_values("kr", {"gamma": 7, "stop_words": False}), tmp_path / "tuned.json"
    write_settings(path, settings, 0.1 + 0.2)
    assert read_settings(path) == (settings, 0.1 + 0.2)
    overridden, threshold = resolve_settings(path, None, {"gamma": 9}, 0.5)
    assert (overridden.name, threshold) == ("kr · no stop words · gamma 9", 0.5)
    with pytest.raises(InputError, match="holds settings for kr, not for nn"):
        resolve_settings(path, "nn", {}, None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("novelty", "is not a settings file"),
        ("[" * 50_000, "is not a settings file"),
        ("[]", 'it needs "detector" and "options"'),
        (json.dumps({"format": 99}), "needs a newer nedviewer"),
        (json.dumps({"detector": "nn", "options": {}, "threshold": "high"}), "must be a finite number"),
        (json.dumps({"detector": "nn", "options": {"vlen": []}}), "vlen must be"),
    ],
    ids=range(6),
)
def test_invalid_file_error_names_the_file(tmp_path, content, message):
    path = tmp_path / "tuned.json"
    path.write_text(content)
    with pytest.raises(InputError, match=f"tuned.json: .*{message}"):
        read_settings(path)
