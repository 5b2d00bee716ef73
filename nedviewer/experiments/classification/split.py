"""Splitting labelled stories into a training set and a test set."""

from dataclasses import dataclass

import numpy as np

from nedviewer.experiments.classification.options import ExperimentOptions
from nedviewer.stream.labels import Labels
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Ints, Mask
from nedviewer.support.errors import InputError, Message, OptionRef
from nedviewer.support.formatting import format_list, pluralize


@dataclass(frozen=True, eq=False)
class TrainTestSplit:
    """`labels` covers every story, but only the usable classes. `warnings` name the excluded classes."""

    labels: Labels
    train_indices: Ints
    test_indices: Ints
    warnings: tuple[str, ...]

    @property
    def story_indices(self) -> Ints:
        return np.flatnonzero(self.labels.is_labelled)


def get_class_labels(stream: Stream, classes: str) -> Labels:
    """Return the categories of `stream` if `classes` is "category", and otherwise its events."""
    return stream.categories if classes == "category" else stream.events


def choose_default_classes(stream: Stream) -> str:
    """Return "event" if `stream` has events and fewer than two categories, and otherwise "category"."""
    return "event" if len(stream.categories.names) < 2 and stream.events.names else "category"


def split_stream(stream: Stream, options: ExperimentOptions) -> TrainTestSplit:
    """Split the labelled stories of `stream` under `options`. Raise `InputError` if the labels are unusable."""
    all_labels = get_class_labels(stream, options.classes)
    if not all_labels.is_labelled.any():
        other = "event" if options.classes == "category" else "category"
        has_other = get_class_labels(stream, other).is_labelled.any()
        advice = (
            Message(t"use its {other} labels ({OptionRef('classes', other)})")
            if has_other
            else f"add a “{options.classes}” column"
        )
        raise InputError(t"{stream.name}: no story has a label for its {options.classes}; {advice}")
    sizes = validate_class_sizes(all_labels, stream.name)
    labels, warnings = _filter_classes(all_labels, sizes > 1), []
    if len(singleton_codes := np.flatnonzero(sizes == 1)):
        warnings.append(f"Left out for having only one story: {_format_classes(all_labels, singleton_codes)}.")
    story_indices = np.flatnonzero(labels.is_labelled)
    if options.split == "random":
        is_test = _sample_stratified(labels.take_stories(story_indices), options)
    else:
        is_test = np.arange(len(story_indices)) >= round(len(story_indices) * (1 - options.test_share))
    train_indices, test_indices = story_indices[~is_test], story_indices[is_test]
    is_trained = (
        validate_class_sizes(labels.take_stories(train_indices), f"{stream.name}, in its training part", min_size=1) > 0
    )
    if not is_trained.all():
        warnings.append(
            f"Left out for having no training story: {_format_classes(labels, np.flatnonzero(~is_trained))}."
        )
        labels = _filter_classes(labels, is_trained)
        test_indices = test_indices[labels.is_labelled[test_indices]]
    if not len(test_indices):
        raise InputError(
            f"{stream.name}: no story of a trained class is left for the test; "
            f"{'split at random, or ' if options.split == 'time' else ''}raise the test share"
        )
    return TrainTestSplit(labels, train_indices, test_indices, tuple(warnings))


def validate_class_sizes(labels: Labels, location: str, min_size: int = 2) -> Ints:
    """Return the class sizes of `labels`. Raise `InputError` at `location` unless two reach `min_size`."""
    sizes = np.bincount(labels.codes, minlength=len(labels.names))
    used_codes, valid_class_count = np.flatnonzero(sizes), np.count_nonzero(sizes >= min_size)
    if len(used_codes) < 2:
        description = f"only {_format_classes(labels, used_codes)}" if len(used_codes) else "no labels"
        raise InputError(f"{location}: has {description}; at least two classes are needed")
    if valid_class_count < 2:
        raise InputError(
            f"{location}: at least two classes need two or more stories, but there is only one story in "
            f"{_format_classes(labels, np.flatnonzero(sizes == 1))}"
        )
    return sizes


def _sample_stratified(labels: Labels, options: ExperimentOptions) -> Mask:
    """Return a test mask by systematic sampling, so that each class gives `options.test_share` to within one story.

    A multi-label story is stratified by its smallest class. Every class retains a training story.
    """
    rng = np.random.default_rng(options.seed)
    sizes = np.bincount(labels.codes)
    by_size = np.lexsort((sizes[labels.codes], labels.story_indices))
    strata = labels.codes[by_size][labels.offsets[:-1]]
    order = np.lexsort((rng.random(len(labels)), strata))
    is_test = np.empty(len(labels), bool)
    is_test[order] = np.diff(np.floor(np.arange(len(labels) + 1) * options.test_share + rng.random())) > 0
    _, first_entries = np.unique(labels.codes, return_index=True)
    is_untrained = np.bincount(labels.codes, ~is_test[labels.story_indices]) == 0
    is_test[labels.story_indices[first_entries[is_untrained]]] = False
    return is_test


def _filter_classes(labels: Labels, class_mask: Mask) -> Labels:
    """Return `labels` with only the classes in `class_mask`, renumbered in name order."""
    codes = sorted(np.flatnonzero(class_mask).tolist(), key=labels.names.__getitem__)
    renumbered = np.zeros(len(class_mask), np.int64)
    renumbered[codes] = np.arange(len(codes))
    entry_mask = class_mask[labels.codes]
    offsets = np.append(0, np.cumsum(entry_mask))[labels.offsets]
    return Labels(tuple(labels.names[code] for code in codes), offsets, renumbered[labels.codes[entry_mask]])


def _format_classes(labels: Labels, codes: Ints) -> str:
    return f"{pluralize(len(codes), 'class', 'classes')} ({format_list([labels.names[code] for code in codes], 2)})"
