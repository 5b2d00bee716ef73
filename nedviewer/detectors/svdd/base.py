"""The base class of the SVDD detectors."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from nedviewer.detectors.base import DetectorState
from nedviewer.detectors.explanation import Query
from nedviewer.detectors.options import option
from nedviewer.detectors.search.exact import NeighbourSearchResult
from nedviewer.detectors.search.inverted_index import Postings
from nedviewer.detectors.svdd.ball import Ball
from nedviewer.detectors.svdd.solver import SvddSolver
from nedviewer.detectors.svdd.solver_loop import (
    HISTORY_COLUMN_COUNT,
    LEVEL,
    LOG_START,
    LOG_STOP,
    RHO,
    SUPPORT_VECTORS,
)
from nedviewer.detectors.svdd.working_set import WEIGHT_STEPS
from nedviewer.detectors.vector_detector import VectorDetector
from nedviewer.detectors.vector_options import VectorOptions
from nedviewer.support.arrays import AppendOnlyArray, Floats, Ints
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus


@dataclass(frozen=True, kw_only=True)
class BallOptions(VectorOptions):
    """Vector options, with the SVDD kernel."""

    vlen: int = 20
    kernel: str = option(
        "linear",
        "Kernel",
        "Linear compares stories by their cosine. RBF counts a close match for more than several loose ones.",
        choices={"linear": "Linear", "rbf": "RBF"},
    )
    gamma: float = option(
        1.0,
        "Sharpness γ",
        "How tightly the RBF ball wraps the stories. Near 0 it is the linear ball.",
        minimum=0.001,
        maximum=100,
        only_if=("kernel", "rbf"),
    )


class BallDetector[OptionsT: BallOptions](VectorDetector[OptionsT]):
    """Runs the solver, and reconstructs the ball at any story's arrival."""

    has_support_vectors = True
    scores_from_neighbours = False
    evicts_history = True

    def __init__(self, options: OptionsT, corpus: Corpus, stored_state: DetectorState, progress: Progress) -> None:
        super().__init__(options, corpus, stored_state, progress)
        self.gamma = options.gamma if options.kernel == "rbf" else 0.0
        self._solver = SvddSolver(self.gamma, getattr(options, "nu", 0.0), stored_state)
        self._history = AppendOnlyArray(np.float64, HISTORY_COLUMN_COUNT, initial=stored_state.get("history", ()))
        self._latest_checkpoint = self._solver.get_checkpoint()

    @abstractmethod
    def assign_clusters(self, postings: Postings, start: int, stop: int) -> Ints:
        """Cluster stories `start` to `stop` of `postings`, and return the ball id (int32) of every story so far.

        The result is empty if there is a single ball.
        """

    @abstractmethod
    def get_ball(self, query: Query) -> Ball:
        """Return the ball that `query` is scored against, as it was at that story's arrival."""

    def get_score_scale(self, ball: Ball) -> float:
        """Return the factor that converts a relative novelty against `ball` to the run's score."""
        return 1.0

    @property
    def support_vector_counts(self) -> Floats:
        """The support vector count at the arrival of each scored story."""
        return self._history.view[:, SUPPORT_VECTORS]

    @property
    def rhos(self) -> Floats:
        """ρ at the arrival of each scored story. Meaningful only with a single ball."""
        return self._history.view[:, RHO]

    def compute_novelty(self, start: int, stop: int, search_result: NeighbourSearchResult) -> Floats:
        postings, clock = self.update_postings(start, stop), self.corpus.clock
        # Evict now the stories that are certain to be outside the next window, so that one solve covers both changes.
        next_starts = self.window.compute_starts(clock, np.arange(start, stop) + 1, clock.confirmed_times[start:stop])
        window_starts = np.column_stack([self.get_history_starts(start, stop), next_starts])
        novelty, history = self._solver.process_batch(
            postings, self.assign_clusters(postings, start, stop), window_starts
        )
        self._history.extend(history)
        self._latest_checkpoint = self._solver.get_checkpoint()
        return novelty

    def get_state(self) -> DetectorState:
        return {**super().get_state(), **self._solver.get_state(), "history": self._history.view}

    def decode_full_ball(self, query: Query) -> Ball:
        """Return the support vectors of all balls at the arrival of `query`, as one `Ball`."""
        latest, history = self._latest_checkpoint, self._history.view
        checkpoint = history[query.story_index] if query.story_index < len(history) else latest
        steps = self._solver.weight_log.read_weights(
            int(checkpoint[LOG_START]), int(checkpoint[LOG_STOP]), query.story_index
        )
        support_indices = np.flatnonzero(steps)
        weights = steps[support_indices] / WEIGHT_STEPS
        member_indices = self.find_window_stories(query)
        return Ball(member_indices, support_indices, weights, float(checkpoint[LEVEL]), self.gamma)
