"""A model or a tuned threshold applies only with the options that it was trained or tuned with."""

import shutil

import pytest
from click.testing import CliRunner

import nedviewer
from nedviewer import SAMPLE, InputError
from nedviewer.cli.main import main
from nedviewer.runs.settings import Settings, resolve_settings, write_settings
from tests.embedding_models import create_tiny_model
from tests.support import FIXTURE_DIRECTORY

TRAINING_OPTIONS = {"window": "7d", "vlen": 20, "stem": False}
SETTINGS_PATH = FIXTURE_DIRECTORY / "settings.json"


def invoke_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture
def model_path(tmp_path):
    nedviewer.train(SAMPLE, tmp_path / "model", share=0.5, **TRAINING_OPTIONS)
    return tmp_path / "model"


@pytest.mark.slow
def test_model_applies_its_training_options(model_path):
    expected = nedviewer.detect(SAMPLE, model=model_path, **TRAINING_OPTIONS)
    assert nedviewer.detect(SAMPLE, model=model_path).equals(expected)
    row = nedviewer.sweep(SAMPLE, model=str(model_path)).iloc[0]
    assert row[list(TRAINING_OPTIONS)].to_dict() == TRAINING_OPTIONS
    command = "detect", SAMPLE, "--model", model_path
    explicit = invoke_command(*command, "--window", "7d", "--vlen", 20, "--no-stem")
    assert explicit.exit_code == 0
    assert invoke_command(*command).stdout == explicit.stdout


@pytest.mark.parametrize(("name", "value"), [("window", "all"), ("vlen", 0), ("stem", True), ("tf", "raw")])
def test_option_conflicting_with_model_is_rejected(model_path, name, value):
    with pytest.raises(InputError, match="was trained with") as raised:
        nedviewer.detect(SAMPLE, model=model_path, **{name: value})
    assert raised.value.options == (name,)


@pytest.mark.parametrize("method_name", ["save_model", "save_topics"])
def test_classification_model_stores_its_options(tmp_path, method_name):
    options, path = {"language": "french", "stop_words": False, "tf": "log"}, tmp_path / "model"
    getattr(nedviewer.Classification(SAMPLE, **options), method_name)(path, weighting="ig")
    assert options.items() <= Settings.from_values(None, {"model": path}).values.items()
    with pytest.raises(InputError, match="was trained with"):
        nedviewer.detect(SAMPLE, model=path, tf="raw")


@pytest.mark.slow
def test_model_paths_survive_directory_change_and_move(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    create_tiny_model(tmp_path / "tiny")
    shutil.copy(FIXTURE_DIRECTORY / "background.jsonl", tmp_path)
    nedviewer.train(SAMPLE, "model", "semantic", embeddings="tiny", tokens=16, background="background.jsonl")
    expected = nedviewer.detect(SAMPLE, model="model")
    monkeypatch.chdir(tmp_path.parent)
    assert nedviewer.detect(SAMPLE, model=tmp_path / "model").equals(expected)
    moved_path = FIXTURE_DIRECTORY / "background.jsonl"
    assert nedviewer.detect(SAMPLE, model=tmp_path / "model", background=moved_path).equals(expected)


def test_tuned_threshold_is_rejected_with_other_options(tmp_path):
    for command in ("detect", "report"):
        result = invoke_command(command, SAMPLE, "--settings", SETTINGS_PATH, "--window", "7d")
        assert result.exit_code == 1
        assert "threshold 0.85 was tuned for other scores" in result.stderr
    with pytest.raises(InputError, match="give threshold too"):
        nedviewer.detect(SAMPLE, settings=SETTINGS_PATH, gamma=5)
    with pytest.raises(InputError, match="give threshold too"):
        nedviewer.report(SAMPLE, tmp_path / "report.html", settings=SETTINGS_PATH, stem=True)


def test_settings_may_be_overridden_when_no_tuned_threshold_is_misapplied(tmp_path):
    assert resolve_settings(SETTINGS_PATH, None, {"window": "3d", "vlen": "30"}, None)[1] == 0.85
    settings, threshold = resolve_settings(SETTINGS_PATH, None, {"window": "7d"}, 0.7)
    assert (settings.values["window"], threshold) == ("7d", 0.7)
    write_settings(tmp_path / "untuned.json", settings, None)
    assert resolve_settings(tmp_path / "untuned.json", None, {"window": "1d"}, None)[1] is None
