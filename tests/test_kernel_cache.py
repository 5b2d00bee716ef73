"""Kernels run whatever the state of numba's disk cache."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """
from nedviewer.support.jit import kernel

@kernel
def add_offset(value):
    return value + {offset}

print(add_offset(1), sum(add_offset.stats.cache_hits.values()))
"""


@pytest.fixture
def run_kernel(tmp_path, monkeypatch):
    """Run a kernel in a new process, and return its result and its cache hit count."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)

    def run(offset=1, **options):
        (tmp_path / "script.py").write_text(SCRIPT.format(offset=offset))
        command = [sys.executable, "-B", tmp_path / "script.py"]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert (result.returncode, result.stderr) == (0, "")
        return tuple(map(int, result.stdout.split()))

    return run


def test_corrupt_cache_is_recompiled_and_repaired(run_kernel, tmp_path):
    assert run_kernel() == (2, 0)
    for suffix, size_fraction in [("nbi", 0), ("nbi", 0.5), ("nbc", 0), ("nbc", 0.5)]:
        (path,) = tmp_path.rglob(f"*.{suffix}")
        os.truncate(path, int(path.stat().st_size * size_fraction))
        assert run_kernel() == (2, 0)
    assert run_kernel() == (2, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="sets XDG_CACHE_HOME")
def test_read_only_installation_uses_user_cache_or_none(run_kernel, tmp_path, monkeypatch):
    # A regular file at the directory's path blocks writes by root too, unlike a permission bit.
    (tmp_path / "__pycache__").touch()
    assert [run_kernel(), run_kernel()] == [(2, 0), (2, 1)]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    assert run_kernel() == (2, 0)


def test_failed_cache_write_leaves_no_stale_code(run_kernel, tmp_path):
    resource = pytest.importorskip("resource")
    run_kernel(offset=1)
    index_size, data_size = (next(tmp_path.rglob(pattern)).stat().st_size for pattern in ("*.nbi", "*.nbc"))
    limit = (index_size + data_size) // 2
    assert index_size < limit < data_size

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    assert run_kernel(offset=2, preexec_fn=limit_file_size) == (3, 0)
    assert run_kernel(offset=2) == (3, 0)
