"""A small example stream, and serializers for it."""

import csv
import io
import json

import numpy as np

from nedviewer.readers.options import ReadOptions
from nedviewer.readers.read import read_stream

COLUMN_NAMES = ["id", "time", "title", "text", "event"]
ROWS = [
    ["007", "2024-03-02T09:15:00", "Ferry sinks, two hurt", 'The "Märta" sank; £3,000 is lost.', "ferry"],
    ["008", "2024-03-05T18:00:00", "Harbour closes", "The harbour closed.\nIt may open on Monday.", "ferry"],
    ["1e3", "2024-03-14T07:45:00", "Bridge vote", "The council voted € 2m for a new bridge.", "NA"],
    ["null", "2024-04-21T23:05:00", "Storm nears", "A storm will reach the café coast tonight.", ""],
]
RECORDS = [dict(zip(COLUMN_NAMES, row, strict=True)) for row in ROWS]


def to_rows(stream):
    """Return `stream` in the form of `ROWS`."""
    times = np.datetime_as_string(stream.stories.times, "s")
    return [
        [
            stream.get_id(story_index),
            times[story_index],
            stream.stories.get_title(story_index),
            stream.stories.get_text(story_index),
            "+".join(stream.events[story_index]),
        ]
        for story_index in range(len(stream))
    ]


def to_csv(rows=(COLUMN_NAMES, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def to_json_lines(records=RECORDS):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def to_rss(*items):
    """Return a feed of `items`, each an XML string or the number of a generated item."""
    items = [
        item
        if isinstance(item, str)
        else f"<guid>g{item}</guid><title>Story {item}</title><pubDate>{item} Mar 2024 09:00 GMT</pubDate>"
        for item in items
    ]
    items_xml = "".join(f"<item>{item}</item>" for item in items)
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>Wire</title>{items_xml}</channel></rss>'


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_content(directory, content, name="news", **options):
    return read_stream(write_file(directory / name, content), ReadOptions(**options))
