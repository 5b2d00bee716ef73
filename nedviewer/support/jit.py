"""Compiled inner loops. Their arguments may be numpy scalars where the annotations say `int` or `float`."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _FaultTolerantCache(FunctionCache):
    """numba's disk cache, except that a corrupt file is a cache miss and a failed write is ignored."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a corrupt file can raise any exception.
            self._delete_files()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:
            # numba writes the index first, so it may now refer to a data file of another signature or source.
            self._delete_files()

    def _delete_files(self) -> None:
        with suppress(OSError):
            for path in Path(self.cache_path).glob(f"{self._impl.filename_base}.*"):
                path.unlink(missing_ok=True)


def kernel[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Return `function` compiled on first use and cached on disk. It releases the GIL."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No cache directory is writable, so each process compiles.
        dispatcher._cache = _FaultTolerantCache(function)
    return dispatcher


def inlined_kernel[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Return `function` compiled for inlining into kernels of the same file, which avoids passing its arrays."""
    # Python never calls it, and wrappers take long to compile.
    no_wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(forceinline=True, nogil=True, error_model="numpy", **no_wrappers)(function)
