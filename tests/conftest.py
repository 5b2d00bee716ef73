import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from nedviewer.readers.read import read_stream
from nedviewer.support.files import SAMPLE, get_cache_directory
from nedviewer.text.language_model import load_language_model

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent / "gui"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def language_model_paths(tmp_path_factory):
    """The language model's cache file, written once so that the subprocesses of each test need not write 54 MB."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        load_language_model.cache_clear()
        load_language_model()
        return list(get_cache_directory().glob("py3langid*"))


@pytest.fixture(autouse=True)
def isolated_user_directories(tmp_path_factory, monkeypatch, language_model_paths):
    """Redirect the user's cache, configuration and data directories to a temporary directory."""
    # Downloaded models are large, so they stay in the user's Hugging Face cache.
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface")))
    home = tmp_path_factory.mktemp("home")
    for kind in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    for path in language_model_paths:
        with suppress(OSError):
            (get_cache_directory() / path.name).hardlink_to(path)


@pytest.fixture(scope="session")
def sample():
    return read_stream(SAMPLE)
