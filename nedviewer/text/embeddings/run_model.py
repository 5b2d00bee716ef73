"""An embedding model of a run: its causal selection, and its record in the run's stored state."""

import threading
from collections.abc import Mapping

import numpy as np

from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import Array
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress
from nedviewer.text.counts import TermCounts
from nedviewer.text.embeddings.encoder import EmbeddingEncoder
from nedviewer.text.embeddings.model_files import SAFETENSORS_FILE, ModelReference, resolve_model_files
from nedviewer.text.languages import FIRST_TOKENIZER_VERSION

AUTO_MODEL = "auto"
ENGLISH_MODEL = ModelReference("Xenova/all-MiniLM-L6-v2")
# Its ONNX file is as large as its safetensors, and is not quantised.
MULTILINGUAL_MODEL = ModelReference(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", network_file=SAFETENSORS_FILE
)

_RECENT_STORY_COUNT, _MIN_RECENT_FRACTION = 100, 0.1
# Together they exceed the number of English headlines that are misidentified.
_MIN_TOTAL_COUNT, _MIN_TOTAL_FRACTION = 2, 0.001
_FINGERPRINT_KEY, _REFERENCE_KEY = "embedding model", "embedding reference"


def find_switch_index(language_codes: Array) -> int | None:
    """Return the first index at which `language_codes` (stories,) so far need the multilingual model, or None.

    That is when non-English stories are a large fraction of the recent ones, or a small fraction of all.
    """
    story_counts, total_counts = np.arange(1, len(language_codes) + 1), np.cumsum(language_codes != "en")
    recent_counts = total_counts - np.pad(total_counts, (_RECENT_STORY_COUNT, 0))[: len(total_counts)]
    indices = np.flatnonzero(
        (recent_counts >= _MIN_RECENT_FRACTION * np.minimum(story_counts, _RECENT_STORY_COUNT))
        | (total_counts >= _MIN_TOTAL_COUNT + _MIN_TOTAL_FRACTION * story_counts)
    )
    return int(indices[0]) if len(indices) else None


class RunEmbeddingModel:
    """Embeds the first `max_token_count` tokens of stories, always with one model. Thread-safe.

    That model is the one in `stored_state`, or else `reference`. The name `AUTO_MODEL` selects the default for the
    first story of `counts`. With the first tokenizer version, it is selected and used as in release 0.1.0.
    """

    def __init__(
        self, reference: ModelReference, max_token_count: int, counts: TermCounts, stored_state: Mapping[str, Array]
    ) -> None:
        self._max_token_count, is_auto = max_token_count, reference.name == AUTO_MODEL
        self._is_legacy = counts.vocabulary.tokenizer_options.version == FIRST_TOKENIZER_VERSION
        self._state = {key: stored_state[key] for key in (_FINGERPRINT_KEY, _REFERENCE_KEY) if key in stored_state}
        if stored_state and (is_auto or _REFERENCE_KEY in stored_state):
            reference = ModelReference(*stored_state[_REFERENCE_KEY].tobytes().decode().rsplit("\n", 2))
        elif is_auto:
            is_english = self._is_legacy or not len(counts.corpus) or counts.get_language(0) == "en"
            reference = ENGLISH_MODEL if is_english else MULTILINGUAL_MODEL
        self.reference = reference
        self.is_provisional = is_auto and not self._is_legacy and reference.name == ENGLISH_MODEL.name
        """Whether `MULTILINGUAL_MODEL` replaces it at `find_switch_index`."""
        self._is_new_run = not stored_state
        self._encoder: EmbeddingEncoder | None = None
        self._lock = threading.Lock()

    def get_state(self) -> Mapping[str, Array]:
        """Return the arrays that identify the model. A new run has them after `load_encoder`."""
        return self._state | {_FINGERPRINT_KEY: self._state[_FINGERPRINT_KEY]}

    def load_encoder(self, progress: Progress) -> EmbeddingEncoder:
        """Return the encoder. The first call may download the model, reporting to `progress`."""
        with self._lock:
            if self._encoder is None:
                files = resolve_model_files(self.reference, progress, is_legacy=self._is_legacy)
                encoder = EmbeddingEncoder(files, self._max_token_count, progress)
                fingerprint = np.frombuffer(encoder.fingerprint, np.uint8)
                if self._is_new_run:
                    reference = np.frombuffer("\n".join(files.reference).encode(), np.uint8)
                    self._state = {_FINGERPRINT_KEY: fingerprint, _REFERENCE_KEY: reference}
                elif not np.array_equal(fingerprint, self._state[_FINGERPRINT_KEY]):
                    raise InputError(
                        f"{self.reference.name}: the model has changed since this run began; start a new run"
                    )
                self._encoder, self.reference = encoder, files.reference
            return self._encoder

    def encode_stories(self, stories: Stories) -> Array:
        """Return the embeddings of `stories`: int8 of shape (stories, dimensions)."""
        return self.load_encoder(Progress()).encode_stories(stories)
