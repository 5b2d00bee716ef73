import zipfile

import numpy as np
import pytest

from nedviewer.learning import model_file
from nedviewer.learning.model_file import ModelFile, compute_fingerprints, load_model
from nedviewer.stream.stream import Stories
from nedviewer.support.errors import InputError

TRAINED = Stories.from_texts(["The dam\nhas burst.", "Votes are in."], ["Flood", ""])


@pytest.fixture
def model_path(tmp_path):
    path = tmp_path / "a.nedmodel"
    ModelFile("terms", {"terms": ["dam", "洪水"]}, {"weights": np.eye(2)}, compute_fingerprints(TRAINED)).save(path)
    return path


def test_model_round_trips(model_path):
    model = load_model(model_path, "terms")
    assert model.details["terms"] == ["dam", "洪水"]
    assert model.get_array("weights", 2, None).tolist() == [[1, 0], [0, 1]]


def test_training_mask_ignores_order_and_whitespace(model_path):
    stories = Stories.from_texts(["Votes are in.", "Votes are out.", "The dam\r\nhas  burst. "], ["", "", "Flood"])
    assert load_model(model_path).compute_training_mask(stories).tolist() == [True, False, True]


def test_load_rejects_other_kind(model_path):
    with pytest.raises(InputError, match="is a “terms” model, but this detector takes a “fused” model"):
        load_model(model_path, "fused")


def test_get_array_error_names_invalid_array(model_path):
    with pytest.raises(InputError, match=r"a.nedmodel: .*“weights”"):
        load_model(model_path).get_array("weights", 3, None)
    with pytest.raises(InputError, match="“names”"):
        load_model(model_path).get_array("names", None)


def test_load_rejects_newer_format(model_path, monkeypatch):
    monkeypatch.setattr(model_file, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="later nedviewer"):
        load_model(model_path)


def test_size_limit_applies_to_load_and_save(model_path, monkeypatch):
    model = load_model(model_path)
    monkeypatch.setattr(model_file, "MAX_UNPACKED_BYTES", 100)
    for action in (load_model, model.save):
        with pytest.raises(InputError, match="over the limit"):
            action(model_path)


@pytest.mark.parametrize("values", [np.array([{}], object), np.array([np.nan]), np.array(["a"])])
def test_load_rejects_non_finite_arrays(model_path, values):
    with zipfile.ZipFile(model_path, "a") as archive, archive.open("extra.npy", "w") as member:
        np.save(member, values)
    with pytest.raises(InputError, match="corrupt"):
        load_model(model_path)


def test_load_rejects_truncated_or_missing_file(model_path):
    content = model_path.read_bytes()
    for length in range(0, len(content), 37):
        model_path.write_bytes(content[:length])
        with pytest.raises(InputError, match="not a nedviewer model"):
            load_model(model_path)
    with pytest.raises(InputError, match="cannot be read"):
        load_model(model_path.with_name("absent"))
