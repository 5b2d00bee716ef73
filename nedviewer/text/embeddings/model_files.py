"""Locating an embedding model's files in a directory, in the Hugging Face cache or on the Hub."""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from nedviewer.support.errors import OptionError, OptionRef, ReadError
from nedviewer.support.progress import Progress, SubProgress
from nedviewer.text.embeddings.bert_graph import read_architecture
from nedviewer.text.embeddings.model_config import (
    CONFIG_FILES,
    MODULES_FILE,
    ModelConfig,
    create_unsupported_error,
    read_legacy_config,
    read_model_config,
)

TOKENIZER_FILE, SAFETENSORS_FILE = "tokenizer.json", "model.safetensors"
# The quantised network is a quarter of the size and nearly twice as fast.
_NETWORK_FILES = "onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx", SAFETENSORS_FILE
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


class ModelReference(NamedTuple):
    """A model's directory or Hugging Face name, its commit and its network file. "" leaves a choice open."""

    name: str
    revision: str = ""
    network_file: str = ""


class ModelFiles(NamedTuple):
    """A model on disk. `reference` has its network file and, for a Hugging Face name, its revision."""

    reference: ModelReference
    directory: Path
    config: ModelConfig


def resolve_model_files(reference: ModelReference, progress: Progress, *, is_legacy: bool = False) -> ModelFiles:
    """Return the files of `reference`, downloading those that are missing and reporting to `progress`.

    If `is_legacy`, the configuration is read as release 0.1.0 read it. Raises `InputError` if the model is
    unavailable or unsupported.
    """
    directory = Path(reference.name).expanduser()
    if not (reference.name and directory.is_dir()):
        if not _HUB_NAME.fullmatch(reference.name):
            raise OptionError(
                t"{OptionRef('embeddings')} must be a directory, "
                t"or a Hugging Face name of the form owner/model, not {reference.name!r}"
            )
        directory = _find_snapshot(reference) or _download_snapshot(reference, progress, is_legacy)
        reference = reference._replace(revision=directory.name)
    network_file = _select_network_file(reference, lambda name: (directory / name).is_file())
    return _read_model_files(reference._replace(network_file=network_file), directory, is_legacy)


def _get_network_files(reference: ModelReference) -> tuple[str, ...]:
    return (reference.network_file,) if reference.network_file in _NETWORK_FILES else _NETWORK_FILES


def _select_network_file(reference: ModelReference, has_file: Callable[[str], bool]) -> str:
    if not has_file(TOKENIZER_FILE):
        raise ReadError(f"{reference.name}: no {TOKENIZER_FILE} was found for this embedding model")
    names = _get_network_files(reference)
    if network_file := next(filter(has_file, names), None):
        return network_file
    raise ReadError(f"{reference.name}: no network was found for this embedding model; looked for {', '.join(names)}")


def _read_model_files(reference: ModelReference, directory: Path, is_legacy: bool) -> ModelFiles:
    config = read_legacy_config(directory) if is_legacy else read_model_config(reference.name, directory)
    if reference.network_file == SAFETENSORS_FILE:
        read_architecture(reference.name, directory)
        if config.unsupported_step:
            raise create_unsupported_error(reference.name, config.unsupported_step)
    return ModelFiles(reference, directory, config)


def _find_snapshot(reference: ModelReference) -> Path | None:
    """Return the directory of `reference` in the Hugging Face cache, if the model is complete there."""
    from nedviewer.text.embeddings.hub import find_cached_file

    tokenizer_path = find_cached_file(reference.name, reference.revision, TOKENIZER_FILE)
    if not isinstance(tokenizer_path, Path):
        return None
    directory = tokenizer_path.parent
    network_file = next((name for name in _get_network_files(reference) if (directory / name).is_file()), None)
    # Another program may have cached the weights without the configuration, which ends with this file.
    if network_file == SAFETENSORS_FILE and find_cached_file(reference.name, directory.name, MODULES_FILE) is None:
        return None
    return directory if network_file else None


def _download_snapshot(reference: ModelReference, progress: Progress, is_legacy: bool) -> Path:
    """Download the small files first, so that an unsupported model is refused before its network is downloaded."""
    from nedviewer.text.embeddings.hub import HubRepository

    progress.report(0, f"Looking up {reference.name}")
    repository = HubRepository(reference.name, reference.revision, progress)
    network_file = _select_network_file(reference, repository.has_file)
    for name in filter(repository.has_file, CONFIG_FILES):
        repository.download_file(name, progress)
    if not (repository.get_directory() / MODULES_FILE).exists():
        repository.record_missing_file(MODULES_FILE)
    _read_model_files(reference._replace(network_file=network_file), repository.get_directory(), is_legacy)
    sizes = {name: repository.get_download_size(name) for name in (TOKENIZER_FILE, network_file)}
    if total_size := sum(sizes.values()):
        message = f"Downloading {reference.name} ({max(total_size / 1e6, 1):,.0f} MB)"
        logging.getLogger(__name__).warning("%s", message)
        completed_size = 0
        for name, size in sizes.items():
            start, completed_size = completed_size / total_size, completed_size + size
            repository.download_file(name, SubProgress(progress, start, completed_size / total_size, message))
    if not reference.revision:
        repository.record_main_revision(TOKENIZER_FILE)
    return repository.get_directory()
