"""The minimum enclosing ball of the stories in the window, re-solved after each change.

With weights u, a story's support is Σ u_i k(s_i), and its novelty is 1 − support / level. The weights solve

    min ½ uᵀKu − level · Σu,  0 ≤ u ≤ 1,

which has no equality constraint, so each step updates one weight. Then α = u / Σu and ρ = level / Σu. A hard margin has
level 1, where no upper bound is active. A soft margin raises the level until Σu = νN, which makes the bound α ≤ 1 /
(νN).

Only a working set of stories near the surface is tracked exactly. Every other story has a lower bound on its support,
and joins the set when that bound no longer proves it to be inside.
"""

import numpy as np

from nedviewer.detectors.base import DetectorState
from nedviewer.detectors.search.inverted_index import Postings
from nedviewer.detectors.svdd import weight_log, working_set
from nedviewer.detectors.svdd.kernel_matrix import GramMatrix, build_kernel_table, create_row_cache
from nedviewer.detectors.svdd.solver_loop import (
    COUNTERS_DTYPE,
    DONE,
    HISTORY_COLUMN_COUNT,
    NEEDS_SLOTS,
    SupportBounds,
    advance_solver,
)
from nedviewer.detectors.svdd.weight_log import WeightLog
from nedviewer.detectors.svdd.working_set import WorkingSet
from nedviewer.support.arrays import Floats, Ints, ensure_capacity

# The stored name and dtype of each field of `WorkingSet`, in order.
_SLOT_DTYPES = {"stories": "u4", "weights": "f4", "slack": "f4", "floors": "f4", "logged": "f4"}


class SvddSolver:
    """Owns the arrays of the compiled loop, and grows them when they are full."""

    def __init__(self, gamma: float, nu: float, stored_state: DetectorState) -> None:
        """Resume from `stored_state`, if not empty. `gamma` = 0 is the linear kernel, and `nu` = 0 a hard margin."""
        self._kernel_table = build_kernel_table(gamma)
        self._window = np.array(stored_state.get("window", [0, 0]), np.int64)
        member_count, slot_count, log_start = stored_state.get("counts", (0, 0, 0))
        self._counters = np.array(
            [(nu, stored_state.get("level", [1.0])[0], member_count, slot_count, False)], COUNTERS_DTYPE
        )[0]
        data = np.array(stored_state.get("journal", ()), np.uint8)
        self.weight_log = WeightLog(data, np.array([log_start, len(data)], np.int64))
        self._slots = WorkingSet(*(np.array(stored_state.get(key, ()), dtype) for key, dtype in _SLOT_DTYPES.items()))
        self._cache = create_row_cache(len(self._slots.story_indices))
        self._bounds = SupportBounds(
            np.array(stored_state.get("bounds", ()), np.float32), np.array(stored_state.get("outsider", ()), np.bool_)
        )
        self._sums = np.zeros(0, np.float32)

    def get_state(self) -> DetectorState:
        """Return the arrays that the constructor resumes from."""
        stop, counters = self._window[1], self._counters
        mutable_arrays = {
            **dict(zip(_SLOT_DTYPES, self._slots, strict=True)),
            "level": [counters["level"]],
            "window": self._window,
            "counts": [counters["members"], counters["slots"], self.weight_log.span[0]],
            "bounds": self._bounds.supports[:stop],
            "outsider": self._bounds.is_inactive[:stop],
        }
        written = self.weight_log.data[: self.weight_log.span[1]]
        return {"journal": written} | {name: np.array(array) for name, array in mutable_arrays.items()}

    def get_checkpoint(self) -> Floats:
        """Return the LOG_START, LOG_STOP and LEVEL history columns of the current ball."""
        return np.array([*self.weight_log.span, self._counters["level"]])

    def process_batch(self, postings: Postings, cluster_ids: Ints, window_starts: Ints) -> tuple[Floats, Floats]:
        """Add the next stories of `postings`, and return their novelty and history rows. See `advance_solver`.

        `cluster_ids` is as in `GramMatrix`. `window_starts` has shape (stories, 2).
        """
        length, start = len(postings.offsets), int(self._window[1])
        self._bounds = SupportBounds(*(ensure_capacity(array, length) for array in self._bounds))
        self._sums = ensure_capacity(self._sums, length)
        gram = GramMatrix(postings, self._window, self._kernel_table, cluster_ids, self._sums)
        novelty, history = np.empty(len(window_starts)), np.empty((len(window_starts), HISTORY_COLUMN_COUNT))
        while True:
            arrays = gram, self._slots, self._cache, self._bounds, self.weight_log
            status = advance_solver(*arrays, self._counters, start, window_starts, novelty, history)
            if status == DONE:
                return novelty, history
            if status == NEEDS_SLOTS:
                self._compact_slots()
            else:
                capacity = weight_log.compute_required_capacity(self.weight_log, len(self._slots.story_indices))
                self.weight_log = self.weight_log._replace(data=ensure_capacity(self.weight_log.data, capacity))

    def _compact_slots(self) -> None:
        slots, (supports, is_inactive) = self._slots, self._bounds
        is_inside = (supports[slots.story_indices] >= np.float32(self._counters["level"])) & (slots.weights == 0)
        # An evicted story keeps its slot until the weight log and the bounds have recorded its removal.
        keep_mask = (~is_inside & (slots.slack < np.inf)) | (slots.logged_weights > 0)
        is_inactive[slots.story_indices[is_inside]] = True
        self._slots, self._cache = working_set.compact_slots(slots, self._cache, keep_mask)
        self._counters["slots"] = keep_mask.sum()
