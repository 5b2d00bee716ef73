import pandas as pd

from nedviewer.events.grouper import group_run
from nedviewer.events.summary import EventSummariser
from nedviewer.readers.options import ReadOptions
from nedviewer.readers.read import convert_frame_to_stream
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.text.corpus import Corpus

_FERRY = "Ferry crews at Tolvey harbour began a strike over pay, halting crossings to Selmar island."
STORIES = pd.DataFrame(
    [
        ("f1", "2024-03-01 05:00", "Wire", "Ferry strike halts Tolvey crossings", _FERRY),
        ("f2", "2024-03-01 06:00", "Coast", "Ferry strike halts Tolvey crossings", _FERRY),
        ("m1", "2024-03-01 07:00", "Wire", "Museum buys painting", "The Arden museum bought a rare Vermeer painting."),
        (
            "f3",
            "2024-03-01 08:30",
            "Post",
            "Tolvey ferry strike: mediator named",
            "Ferry crews on strike over pay at Tolvey harbour will meet the mediator Okafor; crossings stay halted.",
        ),
        ("e1", "2024-03-01 09:00", "Post", "", "the of and"),
    ],
    columns=["id", "time", "source", "title", "text"],
)


def score_stream(stream, detector="fused", **options):
    return Run(Settings.from_values(detector, options), Corpus(stream.stories)).score_remaining()


def create_summariser(frame=STORIES):
    stream = convert_frame_to_stream(frame, ReadOptions())
    return EventSummariser(stream, group_run(score_stream(stream), stream))
