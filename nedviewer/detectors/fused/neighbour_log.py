"""The neighbours that each story had on arrival, and each story's best link to any other."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nedviewer.detectors.base import DetectorState
from nedviewer.support.arrays import AppendOnlyArray, Floats, Ints
from nedviewer.support.errors import CorruptFileError
from nedviewer.support.jit import kernel

type LinkLookup = Callable[[Ints], Floats]
"""Maps candidates (stories, candidates) to their best links when each story arrived."""


class NeighbourLog:
    """Neighbour lists of length `neighbour_count`, restored from `name` in `stored_state` for at most `story_count`.

    A story's best link is its largest cosine in any list so far, its own included. With `nearest_only`, only the cosine
    of the nearest neighbour is stored, as in feature set 1, and the links are not valid.
    """

    def __init__(
        self, name: str, neighbour_count: int, story_count: int, stored_state: DetectorState, nearest_only: bool
    ) -> None:
        self._keys = [f"closest {name}"] if nearest_only else [f"{name} lists.cosines", f"{name} lists.neighbours"]
        if nearest_only:
            nearest_cosines = np.asarray(stored_state.get(self._keys[0], ()))
            cosines = np.repeat(nearest_cosines, neighbour_count)
            neighbours = np.full(len(cosines), -1)
        else:
            cosines, neighbours = (np.asarray(stored_state.get(key, ())) for key in self._keys)
        self.cosines = AppendOnlyArray(np.float32, neighbour_count, initial=cosines)
        self.neighbours = AppendOnlyArray(np.int32, neighbour_count, initial=neighbours)
        stored = self.neighbours.view
        if len(stored) != len(self.cosines) or len(stored) > story_count or (np.arange(len(stored)) <= stored.T).any():
            raise CorruptFileError(f"the run's stored array “{self._keys[-1]}” must list earlier stories of the stream")
        self._links = self._replay_links(len(stored))

    def get_state(self) -> DetectorState:
        """Return the arrays to store with the run."""
        if len(self._keys) == 1:
            return {self._keys[0]: self.cosines.view[:, 0].copy()}
        return dict(zip(self._keys, (self.cosines.view, self.neighbours.view), strict=True))

    def extend(self, neighbours: Ints, cosines: Floats) -> LinkLookup:
        """Append `neighbours` and `cosines` (stories, neighbours), and return the links as those stories see them."""
        start, previous_links = len(self.cosines), self._links
        self.neighbours.extend(neighbours)
        self.cosines.extend(cosines)
        look_up = partial(_advance_links, previous_links, self.neighbours.view[start:], self.cosines.view[start:])
        self._links = look_up(np.zeros((0, 0), np.int32))[0]
        return lambda candidates: look_up(candidates)[1]

    def get_links_before(self, story_index: int) -> LinkLookup:
        """Return the links from the lists of the stories before `story_index`."""
        return partial(np.append(self._replay_links(story_index), 0.0).take, mode="clip")

    def get_nearest_cosines(self, candidates: Ints) -> Floats:
        """Return the cosine of each of `candidates` to its nearest neighbour, in the same shape."""
        cosines = self.cosines.view
        if not len(cosines):
            return np.zeros(candidates.shape)
        return cosines[candidates.clip(0, len(cosines) - 1), 0].astype(np.float64)

    def _replay_links(self, stop: int) -> Floats:
        cosines = self.cosines.view[:stop]
        neighbours = self.neighbours.view[: len(cosines)]
        return _advance_links(np.zeros(0, np.float32), neighbours, cosines, np.zeros((0, 0), np.int32))[0]


@kernel
def _advance_links(
    previous_links: Floats, neighbours: Ints, cosines: Floats, candidates: Ints
) -> tuple[Floats, Floats]:
    """Return `previous_links` with the lists of the next stories applied, and each story's view of its `candidates`."""
    start = len(previous_links)
    links, candidate_links = np.zeros(start + len(cosines), np.float32), np.zeros(candidates.shape)
    for story_index in range(start):
        links[story_index] = previous_links[story_index]
    for row in range(len(cosines)):
        for column in range(candidates.shape[1]):
            candidate_links[row, column] = links[max(candidates[row, column], 0)]
        for column in range(cosines.shape[1]):
            neighbour = neighbours[row, column]
            if neighbour >= 0:
                links[neighbour] = max(links[neighbour], cosines[row, column])
        links[start + row] = cosines[row, 0]
    return links, candidate_links
