"""Downloads from a mock hub. Each runs in a subprocess, because huggingface_hub reads its settings once."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.embedding_models import MockHub, create_safetensors_model, create_tiny_model, serve_hub

pytestmark = pytest.mark.slow
for_each_route = pytest.mark.parametrize("uses_xet", [False, True], ids=["http", "xet"])

NAME, FIRST_COMMIT, SECOND_COMMIT = "news/tiny", "a" * 40, "b" * 40
DOWNLOAD_SCRIPT = """
import os, sys, threading
from nedviewer.support.errors import Cancelled, InputError
from nedviewer.support.progress import Progress
from nedviewer.text.embeddings.model_files import ModelReference, resolve_model_files

progress = Progress(lambda fraction: print(fraction, progress.message))
threading.Thread(target=lambda: os.read(0, 1) and progress.cancel(), daemon=True).start()
try:
    files = resolve_model_files(ModelReference(*sys.argv[1:]), progress)
    print(files.directory / files.reference.network_file)
except (Cancelled, InputError) as error:
    print(type(error).__name__, error)
"""


@pytest.fixture
def start_download(tmp_path):
    def start_process(endpoint, *reference, **variables):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        settings = {"HF_HOME": str(tmp_path / "home"), "HF_ENDPOINT": endpoint, "HF_HUB_DISABLE_TELEMETRY": "1"}
        return subprocess.Popen(
            [sys.executable, "-c", DOWNLOAD_SCRIPT, *(reference or [NAME])],
            env=inherited | settings | {"no_proxy": "127.0.0.1"} | variables,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )

    return start_process


@pytest.fixture
def commits(tmp_path):
    return {FIRST_COMMIT: create_tiny_model(tmp_path / "served", dimension_count=1024)}


def read_result(process, standard_input=""):
    """Return the lines of standard output, and standard error."""
    output, error_output = process.communicate(standard_input, timeout=60)
    assert process.returncode == 0, error_output
    return output.splitlines(), error_output


def read_network(lines):
    return Path(lines[-1]).read_bytes()


@for_each_route
def test_model_is_downloaded_once_after_its_size_is_stated(start_download, commits, uses_xet):
    with serve_hub(MockHub(NAME, commits, uses_xet)) as hub:
        lines, error_output = read_result(start_download(hub.url))
        assert read_network(lines) == (commits[FIRST_COMMIT] / "model.onnx").read_bytes()
        assert error_output == "Downloading news/tiny (3 MB)\n"
        reports = [line for line in lines if "Downloading" in line]
        assert (reports[0], reports[-1]) == ("0.0 Downloading news/tiny (3 MB)", "1.0 Downloading news/tiny (3 MB)")
        assert any(path.startswith("/xorbs/") for _, path in hub.requests) == uses_xet
        hub.requests.clear()
        assert read_result(start_download(hub.url)) == (lines[-1:], "")
        assert not hub.requests


@for_each_route
def test_failed_transfer_gives_a_one_line_error(start_download, commits, uses_xet):
    with serve_hub(MockHub(NAME, commits, uses_xet, fault=403)) as hub:
        lines, error_output = read_result(start_download(hub.url))
    assert lines[-1].startswith("ReadError news/tiny: the download failed: ")
    assert "403" in lines[-1]
    assert error_output == "Downloading news/tiny (3 MB)\n"


@for_each_route
def test_stalled_transfer_is_cancelled_and_can_be_repeated(start_download, commits, uses_xet):
    with serve_hub(MockHub(NAME, commits, uses_xet, fault="stall")) as hub:
        process = start_download(hub.url, HF_HUB_DOWNLOAD_TIMEOUT="300")
        assert hub.is_stalled.wait(60)
        lines, error_output = read_result(process, "\n")
        assert (lines[-1], error_output) == ("Cancelled ", "Downloading news/tiny (3 MB)\n")
        hub.fault = None
        lines, _ = read_result(start_download(hub.url))
        assert read_network(lines) == (commits[FIRST_COMMIT] / "model.onnx").read_bytes()


def test_recorded_revision_is_downloaded_after_the_main_branch_has_moved(start_download, commits, tmp_path):
    commits[SECOND_COMMIT] = create_tiny_model(tmp_path / "newer", seed=1)
    with serve_hub(MockHub(NAME, commits)) as hub:
        for revision, commit in (("", SECOND_COMMIT), (FIRST_COMMIT, FIRST_COMMIT), ("", SECOND_COMMIT)):
            lines, _ = read_result(start_download(hub.url, NAME, revision))
            assert read_network(lines) == (commits[commit] / "model.onnx").read_bytes()
        assert "no longer has the revision" in read_result(start_download(hub.url, NAME, "c" * 40))[0][-1]
        assert "neither a directory nor a public model" in read_result(start_download(hub.url, "news/other"))[0][-1]


def test_safetensors_model_is_not_requested_again(start_download, tmp_path):
    with serve_hub(MockHub(NAME, {FIRST_COMMIT: create_safetensors_model(tmp_path / "served")})) as hub:
        lines, _ = read_result(start_download(hub.url))
        hub.requests.clear()
        assert read_result(start_download(hub.url))[0] == lines[-1:]
        assert not hub.requests


def test_unsupported_model_is_refused_before_its_weights_are_downloaded(start_download, tmp_path):
    directory = create_safetensors_model(tmp_path / "served", model_type="mpnet")
    with serve_hub(MockHub(NAME, {FIRST_COMMIT: directory})) as hub:
        assert "news/tiny: this embedding model is not supported" in read_result(start_download(hub.url))[0][-1]
    assert not any(method == "GET" and path.endswith("safetensors") for method, path in hub.requests)


@pytest.mark.parametrize("variables", [{}, {"HF_HUB_OFFLINE": "1"}], ids=["connection refused", "offline mode"])
def test_offline_error_names_missing_files(start_download, variables):
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        lines, _ = read_result(start_download(f"http://127.0.0.1:{unused_socket.getsockname()[1]}", **variables))
    assert lines[-1].startswith("ReadError news/tiny: this embedding model is not on this computer")
    assert "tokenizer.json and its network" in lines[-1]
