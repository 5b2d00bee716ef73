"""How an embedding model expects to be used, read from the configuration files of sentence-transformers."""

import json
import re
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from nedviewer.support.errors import ReadError

ARCHITECTURE_FILE, MODULES_FILE, POOLING_FILE = "config.json", "modules.json", "1_Pooling/config.json"
_PROMPTS_FILE, _TRANSFORMER_FILE = "config_sentence_transformers.json", "sentence_bert_config.json"
CONFIG_FILES = ARCHITECTURE_FILE, POOLING_FILE, _PROMPTS_FILE, _TRANSFORMER_FILE, MODULES_FILE


class Pooling(IntEnum):
    """How token vectors become one vector. The values are part of the fingerprints that runs store."""

    MEAN = 0
    FIRST_TOKEN = 1
    MAXIMUM = 2
    LAST_TOKEN = 3


# Vectors are normalised, so dividing a sum by the square root of the length is equivalent to the mean.
_POOLING_BY_MODE = {
    "mean": Pooling.MEAN, "mean_sqrt_len": Pooling.MEAN, "cls": Pooling.FIRST_TOKEN, "max": Pooling.MAXIMUM,
    "lasttoken": Pooling.LAST_TOKEN,
}  # fmt: skip
_SUPPORTED_MODULES = {"Transformer", "Pooling", "Normalize"}
# Two stories are compared symmetrically, so retrieval's "query" and "document" prompts do not apply.
_SYMMETRIC_PROMPT_NAMES = "STS", "sts", "Clustering", "clustering"
# Families that state a requirement only in their model card, or whose ONNX conversions omit the pooling file.
_PREFIX_BY_NAME = {r"\be5-(small|base|large)": "query: ", r"\bnomic-embed-text": "clustering: "}
_FIRST_TOKEN_NAME = re.compile(r"\b(bge-|mxbai-embed-large|snowflake-arctic-embed)")
_INSTRUCTED_NAME = re.compile(r"\binstruct(or)?\b")


@dataclass(frozen=True)
class ModelConfig:
    """The steps around a model's network."""

    pooling: Pooling = Pooling.MEAN
    prefix: str = ""
    is_lower_cased: bool = False
    max_token_count: int | None = None
    unsupported_step: str = ""
    """A step after the token vectors that is not implemented, so that the network itself must contain it."""


def read_legacy_config(directory: Path) -> ModelConfig:
    """Return what release 0.1.0 read of the model in `directory`: only whether it pools the first token."""
    uses_first_token = read_json(directory / POOLING_FILE, dict).get("pooling_mode_cls_token")
    return ModelConfig(Pooling.FIRST_TOKEN if uses_first_token else Pooling.MEAN)


def read_model_config(name: str, directory: Path) -> ModelConfig:
    """Return the configuration of the model `name` in `directory`. Raises `ReadError` if it is unsupported."""
    try:
        return _parse_config(name, directory)
    except (AttributeError, KeyError, TypeError) as error:
        raise ReadError(f"{name}: its configuration files are malformed: {error!r}") from error


def _parse_config(name: str, directory: Path) -> ModelConfig:
    architecture, pooling, prompts, transformer = (
        read_json(directory / file_name, dict) for file_name in CONFIG_FILES if file_name != MODULES_FILE
    )
    modules = {module["type"].rpartition(".")[2] for module in read_json(directory / MODULES_FILE, list)}
    family_names = f"{Path(name).absolute().name} {architecture.get('_name_or_path')}".lower()
    prefix = _find_prefix(prompts, family_names)
    if not prefix and _INSTRUCTED_NAME.search(family_names):
        raise create_unsupported_error(name, "a task instruction, which its configuration does not give")
    if prefix and not pooling.get("include_prompt", True):
        raise create_unsupported_error(name, "pooling that excludes the prefix")
    if (similarity := prompts.get("similarity_fn_name") or "cosine") != "cosine" and "Normalize" not in modules:
        raise create_unsupported_error(name, f"the similarity “{similarity}” on unnormalised vectors, not the cosine")
    modes = _find_pooling_modes(pooling) or ["cls" if _FIRST_TOKEN_NAME.search(family_names) else "mean"]
    mode = " and ".join(modes)
    unsupported_steps = [f"the module “{module}”" for module in sorted(modules - _SUPPORTED_MODULES)]
    if mode not in _POOLING_BY_MODE:
        unsupported_steps.append(f"the pooling “{mode}”")
    max_token_count = transformer.get("max_seq_length")
    return ModelConfig(
        _POOLING_BY_MODE.get(mode, Pooling.MEAN),
        prefix,
        bool(transformer.get("do_lower_case")),
        max_token_count if isinstance(max_token_count, int) else None,
        " and ".join(unsupported_steps),
    )


def _find_prefix(config: dict[str, Any], family_names: str) -> str:
    prompts = config.get("prompts") or {}
    prefixes = [prompts.get(name) for name in (*_SYMMETRIC_PROMPT_NAMES, config.get("default_prompt_name"))]
    if not _INSTRUCTED_NAME.search(family_names):
        prefixes += [prefix for pattern, prefix in _PREFIX_BY_NAME.items() if re.search(pattern, family_names)]
    return str(next(filter(None, prefixes), ""))


def _find_pooling_modes(config: dict[str, Any]) -> list[str]:
    """Newer files have `pooling_mode`, and older ones a flag for each mode, such as `pooling_mode_mean_tokens`."""
    if modes := config.get("pooling_mode"):
        return [re.sub(r"_tokens?$", "", mode) for mode in ([modes] if isinstance(modes, str) else modes)]
    keys = [key for key, is_enabled in config.items() if key.startswith("pooling_mode_") and is_enabled]
    return [re.sub(r"^pooling_mode_|_tokens?$", "", key) for key in keys]


def read_json[T](path: Path, expected_type: type[T]) -> T:
    """Return the JSON value of `expected_type` at `path`, or an empty one if there is no such file."""
    if not path.is_file():
        return expected_type()
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise ReadError(f"{path}: is not a model configuration: {error}") from error
    if not isinstance(value, expected_type):
        raise ReadError(f"{path}: holds a JSON {type(value).__name__}; expected a {expected_type.__name__}")
    return value


def create_unsupported_error(name: str, requirement: str) -> ReadError:
    """Return the error for the model `name`, which has the unsupported `requirement`."""
    return ReadError(f"{name}: this embedding model is not supported, because it needs {requirement}")
