"""py3langid's naive Bayes model over byte n-grams, as memory-mapped arrays."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nedviewer.support.arrays import Array, Floats
from nedviewer.support.errors import WriteError
from nedviewer.support.files import atomic_output, get_cache_directory

QUANTIZATION_STEP = 1 / 16
"""The unit of `LanguageModel.feature_costs`, in nats."""

# pyproject.toml pins py3langid's minor version, since a stored run is tokenised again when it is opened.
_FILE_NAME = "py3langid-0.4.npy"
# py3langid's labels for varieties that are written, stemmed and stopped like a supported language.
_MACROLANGUAGES = {"ary": "ar", "arz": "ar", "nn": "no", "pcm": "en", "wuu": "zh", "yue": "zh"}


class LanguageModel(NamedTuple):
    """A DFA that finds the features in UTF-8 bytes, and their likelihoods in each class."""

    codes: Array
    """The ISO 639 code of each class. Several classes may have one code."""
    transitions: Array
    """The next state, with shape (row count, 256)."""
    state_rows: Array
    """The row of `transitions` for each state."""
    state_features: Array
    """The feature that ends at each state, or -1."""
    feature_costs: Array
    """−ln P(feature | class) as uint8, with shape (feature count, class count)."""
    log_priors: Floats


@cache
def load_language_model() -> LanguageModel:
    """Return the model. Decompressing it takes half a second, so it is cached on disk if that is possible."""
    try:
        return _unpack_record(np.load(get_cache_directory() / _FILE_NAME, mmap_mode="r"))
    except OSError, ValueError, EOFError, IndexError:
        record = _build_record()
    with suppress(OSError, WriteError):
        _save_record(get_cache_directory() / _FILE_NAME, record)
    return _unpack_record(record)


def _build_record() -> Array:
    """Return the model as one read-only structured record, which fits in a single `.npy` file."""
    from py3langid.langid import MODEL_DIR, MODEL_FILE
    from py3langid.modelio import load_model

    log_likelihoods, log_priors, labels, transitions, state_rows, state_features = load_model(MODEL_DIR / MODEL_FILE)
    arrays = LanguageModel(
        np.array([_MACROLANGUAGES.get(label, label) for label in labels], "U3"),
        np.asarray(transitions, np.uint32).reshape(-1, 256),
        np.asarray(state_rows, np.uint32),
        np.asarray(state_features, np.int32),
        np.rint(log_likelihoods.astype(np.float32) / -QUANTIZATION_STEP).clip(0, 255).astype(np.uint8),
        log_priors.astype(np.float32),
    )._asdict()
    record = np.empty(1, np.dtype([(name, array.dtype, array.shape) for name, array in arrays.items()], align=True))
    for name, array in arrays.items():
        record[name] = array
    record.flags.writeable = False  # As a memory map is, so that numba compiles one signature.
    return record


def _save_record(path: Path, record: Array) -> None:
    with atomic_output(path) as temporary_path:
        np.save(temporary_path, record)


def _unpack_record(record: Array) -> LanguageModel:
    return LanguageModel(*(np.asarray(record[name][0]) for name in LanguageModel._fields))
