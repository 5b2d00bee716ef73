"""The stored list of the remedies that were tried."""

from dataclasses import asdict, dataclass, fields

from nedviewer.workspace.parts import PartData, StoredPart

TRIED, KEPT, UNDONE = "tried", "kept", "undone"


@dataclass(frozen=True)
class RemedyRecord:
    """The change `description` to the run `baseline_name`, and the `summary` of its effect when it was measured."""

    description: str
    baseline_name: str
    summary: str
    status: str = TRIED


def _deserialize_records(data: PartData) -> tuple[RemedyRecord, ...]:
    return tuple(RemedyRecord(*(str(row[field.name]) for field in fields(RemedyRecord))) for row in data["records"])


REMEDY_LOG = StoredPart[tuple[RemedyRecord, ...]](
    "remedies", (), lambda records: {"records": list(map(asdict, records))}, _deserialize_records
)
"""Oldest first."""
