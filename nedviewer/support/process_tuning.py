"""Process-wide settings that reduce memory use and start-up time. Only nedviewer's own processes apply them."""

import ctypes
import platform
import sys
import traceback
from functools import cache

from nedviewer.support.concurrency import get_cpu_count

_M_ARENA_MAX = -8  # From malloc.h.
_GLIBC = ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None


def limit_malloc_arenas() -> None:
    """Limit glibc to one malloc arena for each CPU, instead of eight. Call it before starting threads."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, get_cpu_count())


def trim_heap() -> None:
    """Return freed memory, which glibc would otherwise retain, to the operating system."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


class _PandasBlocker:
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> None:
        if fullname == "pandas":
            raise ModuleNotFoundError(fullname)


class _BlasBlocker:
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> None:
        if fullname == "scipy.linalg":
            callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
            if "_check_blas" in callers:
                raise ModuleNotFoundError(fullname)


@cache
def skip_blas_import() -> None:
    """Stop numba from importing scipy.linalg to test for BLAS, which takes 0.2 s.

    The result affects only its convolutions, which nedviewer does not use.
    """
    sys.meta_path.insert(0, _BlasBlocker())


def skip_pandas_import() -> None:
    """Stop pyarrow from importing pandas to test whether a list is a Series, which takes 0.5 s.

    pyarrow caches the result, so the test is triggered while the import is blocked. `to_pandas` still imports pandas.
    Call this before starting threads.
    """
    if "pandas" in sys.modules:
        return
    import pyarrow

    blocker = _PandasBlocker()
    sys.meta_path.insert(0, blocker)
    try:
        pyarrow.array([0]).to_numpy()
    finally:
        sys.meta_path.remove(blocker)
