"""Writes docs/api.md from the signatures and docstrings of the public names."""

import inspect
import re
from annotationlib import Format
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "api.md"
_INTRODUCTION = """# API reference

Generated from the docstrings by `make docs`. [Command line and Python](command-line.md) has examples."""


def render_reference() -> str:
    """Return the Markdown of the whole page."""
    blocks = [_INTRODUCTION]
    modules = [import_module(name) for name in ("nedviewer", "nedviewer.detectors")]
    for module in modules:
        blocks += [f"## {module.__name__}", inspect.getdoc(module) or ""]
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            value = getattr(module, name)
            is_repeated = module is not modules[0] and name in modules[0].__all__
            if (inspect.isfunction(value) or inspect.isclass(value)) and not is_repeated:
                blocks += _render_object(name, value)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _render_object(name: str, value: Any) -> Iterator[str]:
    yield f"### {name}"
    if not (inspect.isclass(value) and issubclass(value, BaseException)):
        yield f"`{name}{_format_parameters(value)}`"
    yield re.sub(r"(?m)^>>> (?:.+\n?)+", lambda match: f"```\n{match[0].strip()}\n```\n", inspect.getdoc(value) or "")
    if inspect.isclass(value):
        yield "\n".join(_render_members(value))


def _render_members(cls: type) -> Iterator[str]:
    for name, member in vars(cls).items():
        function = getattr(member, "__func__", member)
        is_property = isinstance(member, property | cached_property)
        if name[0] != "_" and (is_property or inspect.isfunction(function)) and function.__doc__:
            parameters = "" if is_property else _format_parameters(function)
            yield f"- `{name}{parameters}`: {' '.join(function.__doc__.split())}"


def _format_parameters(function: Any) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(function, annotation_format=Format.STRING).parameters.items()
        if name not in ("self", "cls")
    ]
    return str(inspect.Signature(parameters))


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_reference(), encoding="utf-8")
