"""The built-in detectors and the installed plug-ins, by name."""

import inspect
import logging
import re
from dataclasses import fields
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any

from nedviewer.detectors.base import Detector
from nedviewer.detectors.options import get_option_specs
from nedviewer.readers.options import ReadOptions
from nedviewer.support.errors import OptionError, OptionRef

# Import paths, so that a run loads only its own detector.
DETECTORS = {
    "fused": "nedviewer.detectors.fused.detector:FusedDetector",
    "semantic": "nedviewer.detectors.fused.semantic:SemanticDetector",
    "nn": "nedviewer.detectors.nearest_neighbour:NearestNeighbourDetector",
    "kr": "nedviewer.detectors.kernel_regression:KernelRegressionDetector",
    "svdd": "nedviewer.detectors.svdd.detector:SvddDetector",
    "svdd-mixture": "nedviewer.detectors.svdd.mixture:SvddMixtureDetector",
    "cluster": "nedviewer.detectors.clustering:ClusterDetector",
    "topic-conditioned": "nedviewer.detectors.topic_conditioned:TopicConditionedDetector",
}
DEFAULT_DETECTOR = "fused"
ENTRY_POINT_GROUP = "nedviewer.detectors"

# The commands' own flags and keywords, which a detector's options must not shadow.
_RESERVED_OPTIONS = re.compile(
    r"\w+_(column|cost)|both|costs|detector|errors|files|follow|h|help|o|output|paper|poll|prior|scheduler"
    r"|settings|share|sources|stories|threshold|weighting"
)
_logger = logging.getLogger(__name__)


def load_detector_type(name: str) -> type[Detector[Any]]:
    """Return the class of the detector `name`. Plug-ins are imported only if it is not built in."""
    if name in DETECTORS:
        return resolve_name(DETECTORS[name])
    if name not in _load_plugins():
        names = ", ".join([*DETECTORS, *_load_plugins()])
        raise OptionError(t"{OptionRef('detector')} must be one of {names}, not {name!r}")
    return _load_plugins()[name]


def load_detectors() -> dict[str, type[Detector[Any]]]:
    """Return every detector's class, by name."""
    return {name: load_detector_type(name) for name in DETECTORS} | _load_plugins()


def list_trainable_detectors() -> list[str]:
    """Return the names of the detectors that `train` can fit."""
    return [name for name, detector in load_detectors().items() if detector.is_trainable]


@cache
def _load_plugins() -> dict[str, type[Detector[Any]]]:
    plugins: dict[str, type[Detector[Any]]] = {}
    for entry_point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            if entry_point.name in DETECTORS | plugins:
                raise ValueError("another detector has that name")
            plugins[entry_point.name] = _load_plugin(entry_point)
        except (Exception, SystemExit) as error:  # Third-party code may raise anything on import.
            _logger.warning("Skipped the detector plug-in %s (%s): %r", entry_point.name, entry_point.value, error)
    return plugins


def _load_plugin(entry_point: EntryPoint) -> type[Detector[Any]]:
    """Import a plug-in, and reject one that would break the flags, the form or a workspace."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", entry_point.name):
        raise ValueError("its name must consist of lower-case letters, digits, - and _")
    detector = entry_point.load()
    if not (inspect.isclass(detector) and issubclass(detector, Detector)) or inspect.isabstract(detector):
        raise TypeError(f"expected a concrete subclass of Detector, not {detector!r}")
    if not (detector.title and detector.summary):
        raise ValueError("its title and summary must not be empty")
    read_options = {field.name for field in fields(ReadOptions)}
    for name in (field.name for field in fields(detector.options_type())):
        if name not in get_option_specs(detector.options_type):
            raise TypeError(f"the field {name!r} must be declared with option()")
        if name in read_options or _RESERVED_OPTIONS.fullmatch(name):
            raise ValueError(f"the option name {name!r} is reserved")
    return detector
