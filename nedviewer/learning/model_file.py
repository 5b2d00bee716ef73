"""The model file format: a NumPy archive of numeric arrays, with a JSON header."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import Array, Ints, Mask
from nedviewer.support.errors import CorruptFileError, InputError, LimitError, NewerFormatError, OptionError, ReadError
from nedviewer.support.files import atomic_output
from nedviewer.text.languages import FIRST_TOKENIZER_VERSION

SUFFIX = ".nedmodel"
FORMAT_VERSION = 2
"""Version 2 adds the tokenizer version, which a reader of version 1 would ignore."""
MAX_UNPACKED_BYTES = 2**30
MAX_HEADER_BYTES = 2**26

_HEADER = "header.json"
_TRAINED_ON = "trained_on"
# The exceptions that zipfile, json and NumPy raise on malformed input.
_PARSE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, MemoryError, RuntimeError, ValueError)


def compute_fingerprints(stories: Stories) -> Ints:
    """Return a 64-bit hash of each of `stories` that is independent of its id, position and whitespace."""
    digests = bytearray()
    for start in range(0, len(stories), 1000):
        batch = stories[start : start + 1000]
        titles, texts = (column.cast(pa.large_binary()).to_pylist() for column in (batch.titles, batch.texts))
        for title, text in zip(titles, texts, strict=True):
            digests += hashlib.blake2b((title + text).translate(None, b" \t\r\n"), digest_size=8).digest()
    return np.frombuffer(digests, "<u8")


@dataclass(frozen=True, eq=False)
class ModelFile:
    """A model. `kind` determines how `details` (JSON values) and `arrays` (finite numbers) are interpreted."""

    kind: str
    details: Mapping[str, Any]
    arrays: Mapping[str, Array]
    trained_on: Ints
    name: str = "the model"

    def __post_init__(self) -> None:
        object.__setattr__(self, "trained_on", np.unique(self.trained_on))

    @property
    def options(self) -> dict[str, Any]:
        """The detector options that it was trained with. Release 0.1.0 stored only the tokenizer's."""
        match {"options": {}, **self.details}:
            case {
                "wording": {"language": str(language), "stem": bool(stem), "stop_words": bool(stop_words)} as wording,
                "options": dict(options),
            }:
                version = wording.get("tokenizer", FIRST_TOKENIZER_VERSION)
                return options | {"language": language, "stem": stem, "stop_words": stop_words, "tokenizer": version}
        raise self.create_corrupt_file_error("details", "is missing the training options")

    def compute_training_mask(self, stories: Stories) -> Mask:
        """Return a mask of the `stories` that are training stories or duplicates of them."""
        trained = self.trained_on
        if not len(trained):
            return np.zeros(len(stories), bool)
        fingerprints = compute_fingerprints(stories)
        return trained[np.searchsorted(trained, fingerprints).clip(max=len(trained) - 1)] == fingerprints

    def get_array(self, name: str, *shape: int | None) -> Array:
        """Return the array `name`, which must have `shape`. None in `shape` matches any length."""
        array = self.arrays.get(name)
        if array is None:
            raise self.create_corrupt_file_error(name, "is missing")
        lengths = zip(shape, array.shape, strict=True)
        if array.ndim != len(shape) or any(expected not in (None, length) for expected, length in lengths):
            raise self.create_corrupt_file_error(
                name, f"has shape {array.shape}; expected {shape}".replace("None", "any")
            )
        return array

    def get_indices(self, name: str, upper_bound: int, *shape: int | None) -> Ints:
        """Return the array `name`, which must have `shape` and hold integers in [0, `upper_bound`)."""
        array = self.get_array(name, *shape)
        if array.dtype.kind not in "iu" or ((array < 0) | (array >= upper_bound)).any():
            raise self.create_corrupt_file_error(name, f"must hold integers from 0 to {upper_bound - 1}")
        return array.astype(np.int64)

    def create_corrupt_file_error(self, part_name: str, cause: str) -> CorruptFileError:
        """Return the error for `part_name`, whose defect `cause` describes."""
        return CorruptFileError(f"{self.name}: the model is corrupt: its “{part_name}” {cause}")

    def save(self, path: Path) -> None:
        """Write the model to `path` atomically."""
        fields = {"format": "nedviewer model", "version": FORMAT_VERSION, "kind": self.kind, "details": self.details}
        header = json.dumps(fields, allow_nan=False).encode()
        with atomic_output(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_HEADER), header, zipfile.ZIP_DEFLATED)
            for name, values in {**self.arrays, _TRAINED_ON: self.trained_on}.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.lib.format.write_array(member, values, allow_pickle=False)
            _check_size(path, archive)


def load_model(path: Path, kind: str | None = None, *, header_only: bool = False) -> ModelFile:
    """Read the model at `path`, which must be of `kind` if that is given. Nothing in the file is ever run.

    With `header_only`, `arrays` is left empty.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, archive)
            header = json.loads(archive.read(_HEADER))
            _check_header(path, header, kind)
            names = [f"{_TRAINED_ON}.npy"] if header_only else archive.namelist()
            arrays = {name.removesuffix(".npy"): _read_array(archive, name) for name in names if name != _HEADER}
        trained_on = arrays.pop(_TRAINED_ON).astype("<u8")
    except InputError:
        raise
    except OSError as error:
        raise ReadError(f"{path}: cannot be read: {error.strerror or error}") from error
    except _PARSE_ERRORS as error:
        cause = str(error).partition("\n")[0]
        raise CorruptFileError(f"{path}: is not a nedviewer model, or is corrupt: {cause:.200}") from error
    return ModelFile(header["kind"], header["details"], arrays, trained_on, str(path))


def _check_size(path: Path, archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise LimitError(f"{path}: the model is over the limit of {MAX_UNPACKED_BYTES >> 20:,} MB unpacked")
    if archive.getinfo(_HEADER).file_size > MAX_HEADER_BYTES:
        raise LimitError(f"{path}: the model's header is over the limit of {MAX_HEADER_BYTES >> 20:,} MB")


def _check_header(path: Path, header: Any, expected_kind: str | None) -> None:
    match header:
        case {"format": "nedviewer model", "version": int(version)} if version > FORMAT_VERSION:
            raise NewerFormatError(
                f"{path}: was saved by a later nedviewer (model format {version}); upgrade to use it"
            )
        case {"format": "nedviewer model", "version": int(), "kind": str(kind), "details": dict()}:
            if expected_kind and kind != expected_kind:
                raise OptionError(f"{path}: is a “{kind}” model, but this detector takes a “{expected_kind}” model")
        case _:
            raise ValueError(f"{_HEADER} must have the keys format, version, kind and details")


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        values = np.lib.format.read_array(member, allow_pickle=False)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise ValueError(f"the array {name!r} of type {values.dtype} must hold finite numbers")
    return values
