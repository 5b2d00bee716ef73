"""The base class of every detector."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping
from pathlib import Path
from typing import ClassVar

from nedviewer.detectors.explanation import Explanation, Match, Query
from nedviewer.detectors.options import Options, get_legacy_defaults
from nedviewer.detectors.scores import Scores
from nedviewer.learning.model_file import ModelFile, load_model
from nedviewer.support.arrays import Array, Floats
from nedviewer.support.errors import OptionError, OptionRef
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus

_TRAINED_ON_KEY = "trained on"

type DetectorState = Mapping[str, Array]
"""Numeric arrays by name. Object and string dtypes are not allowed."""


class Detector[OptionsT: Options](ABC):
    """Scores the stories of a corpus in order. A score depends only on its story and earlier ones.

    One thread calls `score_batch`. Any thread may concurrently call the query methods for stories already scored.
    """

    title: ClassVar[str]
    summary: ClassVar[str]
    options_type: ClassVar[type[Options]]

    # Capabilities. Callers test these, never a detector's name.
    model_kind: ClassVar[str] = ""
    """The kind of model file that its `model` option takes, if any."""
    requires_model: ClassVar[bool] = False
    is_trainable: ClassVar[bool] = False
    """Whether `train` can fit its feature weights. Set by `FusedDetector`."""
    gives_probabilities: ClassVar[bool] = False
    """Whether its novelty is a probability, from 0 to 1."""
    has_support_vectors: ClassVar[bool] = False
    """Set by `BallDetector`."""
    uses_embeddings: ClassVar[bool] = False
    needs_history_text: ClassVar[bool] = True
    """Whether resuming reads the text of stories already scored, and not only their terms. It prevents retention."""
    default_threshold: ClassVar[float | None] = None
    """The threshold to use without labels. None if no single value suits every stream."""

    def __init__(self, options: OptionsT, corpus: Corpus, stored_state: DetectorState, progress: Progress) -> None:
        """Prepare to score `corpus` with `options`, reporting slow initialisation to `progress`.

        `stored_state` is empty for a new run. Otherwise it is a result of `get_state`, from which the run resumes.
        """
        self.options = options
        self.corpus = corpus
        self.needs_neighbours = True
        """False if the caller uses only the novelty, so that the neighbour search may be skipped."""
        self._stored_state = stored_state
        self._loaded_arrays: dict[str, Array] = {}

    def prefetch(self, start: int, progress: Progress) -> Generator[int]:
        """Precompute the stories from `start` in worker threads, and yield each `stop` that is ready to score.

        `progress` cancels it. It is an optimisation only: `score_batch` gives the same result without it.
        """
        yield len(self.corpus)

    @abstractmethod
    def score_batch(self, start: int, stop: int) -> Scores:
        """Return the scores of stories `start` to `stop`, which must not depend on the batch size.

        `start` is the `stop` of the previous call.
        """

    @abstractmethod
    def explain_score(self, query: Query) -> Explanation:
        """Return the novelty of `query`, with the earlier stories and the terms that determine it."""

    @abstractmethod
    def match_story(self, query: Query, earlier_index: int) -> Match:
        """Return the similarity of `query` to the story `earlier_index`, which may be outside the window."""

    @abstractmethod
    def compute_similarities(self, query: Query) -> Floats:
        """Return the similarity of `query` to every earlier story, ignoring the window: shape (story_index,)."""

    @abstractmethod
    def get_history_start(self, query: Query) -> int:
        """Return the index of the oldest story in the window of `query`."""

    def get_state(self) -> DetectorState:
        """Return the arrays needed to explain and resume, other than those derivable from the stories and options.

        It is never called during `score_batch`.
        """
        return dict(self._loaded_arrays)

    def get_checkpoint(self) -> DetectorState:
        """Return derivable arrays that are slow to compute again. It is never called during `score_batch`.

        A resumed run may find them in `stored_state`, possibly for fewer or more stories than it has scored.
        """
        return {}

    def load_or_restore(self, name: str, load: Callable[[], DetectorState]) -> DetectorState:
        """Return the arrays stored under the prefix `name`, or else the result of `load`.

        They become part of the state, so a stored run does not depend on the file that `load` reads.
        """
        prefix = f"{name}."
        restored = {
            key.removeprefix(prefix): array for key, array in self._stored_state.items() if key.startswith(prefix)
        }
        arrays = restored or load()
        self._loaded_arrays |= {prefix + key: array for key, array in arrays.items()}
        return arrays

    def load_model_file(self, path: str) -> ModelFile:
        """Return the model in the stored state, or else the one at `path`.

        Raises `OptionError` if the model was trained with other options.
        """

        def load_arrays() -> DetectorState:
            model = load_model(Path(path), self.model_kind)
            trained_options = get_legacy_defaults(type(self.options)) | model.options
            trained_options.pop("ignore", None)  # It changes the stories, and not the meaning of the weights.
            if conflict := self.options.find_conflict(trained_options):
                name = conflict.name
                expected, actual = (
                    t"no {OptionRef(name)}" if values[name] == "" else t"{OptionRef(name, values[name])}"
                    for values in (trained_options, self.options.to_dict())
                )
                raise OptionError(t"{path}: was trained with {expected}, so it cannot be used with {actual}")
            return {**model.arrays, _TRAINED_ON_KEY: model.trained_on}

        arrays = self.load_or_restore("model", load_arrays)
        return ModelFile(self.model_kind, {}, arrays, arrays[_TRAINED_ON_KEY], path)
