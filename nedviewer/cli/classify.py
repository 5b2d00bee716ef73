"""The `classify` command, and its text output."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from nedviewer.cli.options import (
    add_option_flags,
    add_read_options,
    files_argument,
    load_input_workspace,
    validate_command_output,
)
from nedviewer.cli.terminal import log_warning, show_progress
from nedviewer.detectors.options import get_option_specs
from nedviewer.experiments.classification.confusion import ConfusionMatrix
from nedviewer.experiments.classification.detector_models import (
    require_learned_parameters,
    train_topic_model,
    train_weighting_model,
)
from nedviewer.experiments.classification.experiment import Experiment
from nedviewer.experiments.classification.options import (
    ClassificationMethod,
    ExperimentOptions,
    parse_experiment_options,
)
from nedviewer.readers.options import ReadOptions
from nedviewer.support.errors import OptionError
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import SubProgress

_PATH = click.Path(path_type=Path)
type MethodRecord = Mapping[str, Any]


@click.command("classify")
@files_argument
@add_option_flags([*get_option_specs(ClassificationMethod).values(), *get_option_specs(ExperimentOptions).values()])
@click.option("--json", "as_json", is_flag=True, help="Print JSON: an object, or a list for several methods.")
@click.option("--curves", is_flag=True, help="Also give micro-F1 against k and against the number of features.")
@click.option("--confusion", is_flag=True, help="Also give the confusion matrix.")
@click.option("--terms", type=click.IntRange(0), default=0, metavar="N", help="Also give the N heaviest terms.")
@click.option("--save-model", type=_PATH, metavar="MODEL", help="Save the weighting or metric, for detect --model.")
@click.option("--save-topics", type=_PATH, metavar="MODEL", help="Save kNN, for the topic-conditioned detector.")
@add_read_options
def command(
    files: tuple[Path, ...],
    overrides: dict[str, Any],
    as_json: bool,
    curves: bool,
    confusion: bool,
    terms: int,
    save_model: Path | None,
    save_topics: Path | None,
    read_options: ReadOptions,
) -> None:
    """Learn FILE's categories or events from some of its stories, and measure F1 on the rest.

    --weighting, --metric and --classifier take comma-separated lists, and every combination is measured.
    A saved model learns from the start of the stream, up to its last --test-share.
    """
    methods, options = parse_experiment_options(overrides)
    model_outputs = [
        (path, train_model)
        for path, train_model in ((save_model, train_weighting_model), (save_topics, train_topic_model))
        if path
    ]
    if model_outputs and len(methods) > 1:
        raise OptionError(f"a model is saved from one method, but {len(methods)} are given")
    if len({path.resolve() for path, _ in model_outputs}) < len(model_outputs):
        raise OptionError(f"{save_model}: --save-model and --save-topics need a file each")
    if save_model:
        require_learned_parameters(methods[0], options)
    for path, _ in model_outputs:
        validate_command_output(path, read_options, *files)

    workspace = load_input_workspace(files, read_options)
    stream = workspace.corrected_stream
    with show_progress("Counting terms") as progress:
        experiment = Experiment(stream, workspace.corpus, options, progress)
    for message in experiment.split.warnings:
        log_warning(message)
    records = [_measure_method(experiment, method, curves, confusion, terms) for method in methods]
    if as_json:
        click.echo(json.dumps(records if len(records) > 1 else records[0], indent=2))
    else:
        click.echo(_format_records(records))

    for path, train_model in model_outputs:
        with show_progress("Learning a model") as progress:
            model = train_model(stream, experiment.corpus, options, methods[0], progress)
        model.save(path)
        trained_count = model.compute_training_mask(stream.stories).sum()
        log_warning(
            f"Saved {path}, learned from {trained_count:,} of {len(stream):,} stories, which no cost will include."
        )


def _measure_method(
    experiment: Experiment, method: ClassificationMethod, curves: bool, confusion: bool, terms: int
) -> dict[str, Any]:
    with show_progress(method.name) as progress:
        measure_fraction = 0.15 if curves else 1
        result = experiment.evaluate_method(method, SubProgress(progress, 0, measure_fraction))
        record: dict[str, Any] = {"method": method.name, **experiment.summarize_result(result)}
        if curves:
            by_features = experiment.compute_f1_by_feature_count(result, SubProgress(progress, measure_fraction, 1))
            record |= {"by_k": result.f1_by_k, "by_features": by_features}
    if confusion:
        matrix = ConfusionMatrix(experiment, result)
        record["confusion"] = {"classes": matrix.names, "counts": matrix.counts.tolist()}
    if terms:
        record["heaviest_terms"] = experiment.find_top_terms(method.weighting, None, terms)
    return record


def _format_records(records: Sequence[MethodRecord]) -> str:
    first_record = records[0]
    summary = (
        f"{pluralize(first_record['classes'], 'class', 'classes')}, {pluralize(first_record['terms'], 'term')}, "
        f"{first_record['train']:,} training and {first_record['test']:,} test stories, k = {first_record['k']}"
    )
    rows = [["Method", "Micro-F1", "Macro-F1", "Intra", "Inter"]]
    for record in records:
        scores = (f"{record[name]:.2%}" for name in ("micro_f1", "macro_f1"))
        similarities = (f"{record[name]:.4f}" for name in ("intra_similarity", "inter_similarity"))
        rows.append([record["method"], *scores, *similarities])
    return "\n\n".join(
        [summary, _format_table(rows), *(part for record in records for part in _format_details(record))]
    )


def _format_details(record: MethodRecord) -> Iterator[str]:
    name = record["method"]
    for key, setting in (("by_k", "k"), ("by_features", "Features")):
        if curve := record.get(key):
            values, scores = (f"{value:,}" for value in curve), (f"{score:.2%}" for score in curve.values())
            yield f"{name}, against {setting.lower()}\n{_format_table([[setting, *values], ['Micro-F1', *scores]])}"
    if matrix := record.get("confusion"):
        numbers = [str(index + 1) for index in range(len(matrix["classes"]))]
        rows = [
            # repr escapes control characters in a label.
            [f"{number} {repr(class_name)[1:-1]}", *(str(count or ".") for count in counts)]
            for number, class_name, counts in zip(numbers, matrix["classes"], matrix["counts"], strict=True)
        ]
        yield f"{name}, confusion\n{_format_table([['Classed as', *numbers], *rows])}"
    if terms := record.get("heaviest_terms"):
        yield f"{name}, heaviest terms\n{', '.join(terms)}"


def _format_table(rows: Sequence[Sequence[str]]) -> str:
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(name_width), *map(str.rjust, cells, widths, strict=False)]) for name, *cells in rows
    )
