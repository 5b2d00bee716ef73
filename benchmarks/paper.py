"""The paper's four tables on the five public event streams, and which of its findings hold, as Markdown."""

from collections.abc import Iterable, Sequence

from benchmarks.common import EVENT_STREAMS, read_event_streams
from nedviewer.evaluation.trials import Weighting
from nedviewer.experiments.paper import collect_settings, create_paper_methods, evaluate_findings
from nedviewer.experiments.sweeps.grid import find_swept_options, format_option_labels
from nedviewer.experiments.sweeps.results import SweepEvaluator, SweepRow, find_min_cost_row
from nedviewer.experiments.sweeps.sweep import Sweep
from nedviewer.stream.stream import Stream


class PaperReplication:
    """The tables and findings of the paper's sweep on `stream`."""

    def __init__(self, stream: Stream) -> None:
        self.methods, evaluator = create_paper_methods(len(stream)), SweepEvaluator(stream)
        sweep = Sweep(stream.stories, collect_settings(self.methods)).run_remaining()
        assert not sweep.failure_message, sweep.failure_message
        rows = evaluator.evaluate_results(sweep.results)
        self.tables = [[rows[index] for index in method.find_row_indices(rows)] for method in self.methods]
        self.findings = {
            weighting: evaluate_findings(self.methods, rows, evaluator, weighting) for weighting in Weighting
        }


def print_table(title: str, first_header: str, row_names: Iterable[str], columns: Sequence[Sequence[str]]) -> None:
    """Print a Markdown table named `title`, with `row_names` under `first_header` and `columns` by stream."""
    print(f"### {title}\n")
    for cells in ((first_header, *EVENT_STREAMS), ["---"] * (1 + len(columns)), *zip(row_names, *columns, strict=True)):
        print(f"| {' | '.join(cells)} |")
    print()


def format_costs(rows: Sequence[SweepRow]) -> list[str]:
    """Return the topic- and story-weighted costs of each of `rows`, with the lowest in bold."""

    def format_cost(row: SweepRow, weighting: Weighting) -> str:
        text = f"{row.minima[weighting].cost:.3f}"
        return f"**{text}**" if row is find_min_cost_row(rows, weighting) else text

    return [" / ".join(format_cost(row, weighting) for weighting in Weighting) for row in rows]


def format_minimum(rows: Sequence[SweepRow]) -> str:
    """Return the lowest topic-weighted cost in `rows`, with its error rates."""
    best = find_min_cost_row(rows, Weighting.TOPIC)
    assert best is not None
    point = best.minima[Weighting.TOPIC]
    return f"{point.cost:.3f} ({point.p_miss:.0%}, {point.p_fa:.1%})"


def main() -> None:
    experiments = [PaperReplication(stream) for stream in read_event_streams().values()]
    first = experiments[0]
    for weighting in Weighting:
        claims = [finding.claim for finding in first.findings[weighting]]
        verdicts = [[finding.verdict for finding in experiment.findings[weighting]] for experiment in experiments]
        print_table(f"Findings, {weighting}-weighted", "Finding", claims, verdicts)
    print_table(
        "Each method at its best, topic-weighted: cost (misses, false alarms)",
        "Method",
        [method.name for method in first.methods],
        [[format_minimum(rows) for rows in experiment.tables] for experiment in experiments],
    )
    for index, method in enumerate(first.methods):
        swept = find_swept_options(method.settings)
        names = [", ".join(format_option_labels(settings, swept)) for settings in method.settings]
        columns = [format_costs(experiment.tables[index]) for experiment in experiments]
        print_table(f"Table {method.table}: {method.name}", "Setting", names, columns)


if __name__ == "__main__":
    main()
