"""The columns of known services, mapped to the fields of a story. JSON, CSV and spreadsheets share these rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.readers.cells import TEXT, build_text_column, encode_dictionary, is_blank
from nedviewer.readers.column_names import is_text_column_name, normalize_column_name
from nedviewer.readers.formats.databases.registry import DATABASE_COLUMN, convert_date_lines
from nedviewer.readers.formats.html import strip_markup, unescape_entities
from nedviewer.readers.table import InputTable
from nedviewer.stream.stream import create_blank_column
from nedviewer.support.arrays import Mask
from nedviewer.support.formatting import pluralize

_PLACEHOLDER = re.compile(r"\{([^}:]+)(?::(html|escaped))?\}")
_CONVERTERS = {"html": strip_markup, "escaped": unescape_entities}


@dataclass(frozen=True, eq=False)
class Layout:
    """A table has this layout if it has every column in `signature`, in any letter case and punctuation.

    `fields` has templates for each field, separated by " | ". A row takes the first whose columns are all non-blank.
    `{name:html}` removes markup, and `{name:escaped}` decodes entities. `substitutions` then applies a regex and its
    replacement. Column inference finds the fields that are not listed.
    """

    service: str
    signature: tuple[str, ...]
    fields: Mapping[str, str] = field(default_factory=dict)
    substitutions: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    has_date_lines: bool = False


_FEED_FIELDS = {
    "time": "{date_published} | {date_modified}",
    "text": "{content_text} | {content_html:html} | {summary}",
    "source": "{feed_title}",
    "url": "{url} | {external_url}",
}
_TWITTER_V2_FIELDS = {
    "text": "{retweeted_text:escaped} | {note_tweet.text:escaped} | {text:escaped}",
    "source": "{author.username} | {author_id} | {source}",
    "url": "https://x.com/i/status/{id}",
}

# The first match wins.
LAYOUTS = (
    Layout("a news database", (DATABASE_COLUMN, "id", "time", "title", "text")),
    Layout(
        "Nexis Uni results",
        ("Publication", "Published date", "Hit summary"),
        {"time": "{Published date}", "text": "{Hit summary}", "source": "{Publication}"},
        has_date_lines=True,
    ),
    Layout(
        "Nexis Uni results",
        ("Title", "Publication", "Published date"),
        {"time": "{Published date}", "source": "{Source} | {Publication}"},
        has_date_lines=True,
    ),
    Layout(
        "Meltwater",
        ("Hit Sentence", "URL"),
        {
            "text": "{Opening Text}\n{Hit Sentence} | {Opening Text} | {Hit Sentence}",
            "source": "{Source Name} | {Source}",
        },
    ),
    Layout("Brandwatch", ("Query Id", "Date", "Snippet"), {"text": "{Full Text} | {Snippet}", "source": "{Domain}"}),
    Layout(
        "Media Cloud",
        ("media_name", "publish_date", "title"),
        {"id": "{id} | {stories_id}", "time": "{publish_date}", "source": "{media_name}"},
    ),
    Layout(
        "news-please",
        ("date_publish", "date_download", "source_domain"),
        {"time": "{date_publish}", "text": "{maintext} | {text} | {description}", "source": "{source_domain}"},
        {"time": ("^None$", "")},
    ),
    Layout(
        "The Guardian",
        ("webTitle", "webPublicationDate"),
        {
            "time": "{webPublicationDate}",
            "text": "{fields.bodyText} | {fields.body:html} | {fields.standfirst:html} | {fields.trailText:html}",
            "source": "{fields.publication} | The Guardian",
            "url": "{webUrl}",
        },
    ),
    Layout(
        "The New York Times",
        ("headline.main", "pub_date"),
        {
            "id": "{_id} | {uri}",
            "time": "{pub_date}",
            "title": "{headline.main:escaped} | {headline.print_headline:escaped}",
            "text": "{lead_paragraph:html} | {abstract:html} | {snippet:html}",
            "url": "{web_url}",
        },
    ),
    Layout(
        "The New York Times",
        ("des_facet", "abstract", "published_date"),
        {"time": "{published_date}", "text": "{abstract}", "source": "{source} | The New York Times"},
    ),
    Layout("JSON Feed", ("feed_title", "content_html"), _FEED_FIELDS),
    Layout("JSON Feed", ("feed_title", "content_text"), _FEED_FIELDS),
    Layout("Twitter", ("id", "text", "retweeted_text"), _TWITTER_V2_FIELDS),
    Layout("Twitter", ("id", "text", "author_id", "conversation_id"), _TWITTER_V2_FIELDS),
    Layout("Twitter", ("id", "text", "edit_history_tweet_ids"), _TWITTER_V2_FIELDS),
    Layout(
        "Twitter",
        ("id_str", "created_at"),
        {
            "id": "{id_str}",
            "time": "{created_at}",
            "text": "{retweeted_status.extended_tweet.full_text:escaped} | {retweeted_status.full_text:escaped} | "
            "{retweeted_status.text:escaped} | {extended_tweet.full_text:escaped} | {full_text:escaped} | "
            "{text:escaped}",
            "source": "{user.screen_name} | {source:html}",
            "url": "https://x.com/i/status/{id_str}",
        },
    ),
    Layout(
        "the Twitter archive",
        ("tweet.id_str", "tweet.full_text"),
        {
            "id": "{tweet.id_str}",
            "time": "{tweet.created_at}",
            "text": "{tweet.full_text:escaped}",
            "source": "Twitter",
            "url": "https://x.com/i/status/{tweet.id_str}",
        },
    ),
    Layout(
        "Telegram",
        ("chat_id", "chat_name", "text_entities"),
        # `date` is in the zone of the computer that exported it.
        {"id": "{chat_id}/{id} | {id}", "time": "{date_unixtime} | {date}", "source": "{from} | {chat_name}"},
    ),
    Layout(
        "Reddit",
        ("subreddit", "created_utc"),
        {
            "time": "{created_utc}",
            "title": "{title:escaped}",
            "text": "{selftext:escaped} | {body:escaped}",
            "source": "r/{subreddit}",
            "url": "{permalink} | {full_link} | {url}",
        },
        {"text": (r"^\[(removed|deleted)\]$", ""), "url": ("^/r/", "https://www.reddit.com/r/")},
    ),
    Layout(
        "Mastodon",
        ("account.acct", "content", "created_at"),
        {
            "text": "{content:html} | {reblog.content:html}",
            "source": "{account.acct}",
            "url": "{reblog.url} | {url} | {uri}",
        },
    ),
    Layout(
        "Bluesky",
        ("uri", "record.text", "record.createdAt"),
        {
            "id": "{uri}",
            "time": "{record.createdAt}",
            "text": "{record.text}",
            "source": "{author.handle}",
            "url": "{uri}",
        },
        {"url": (r"^at://([^/]+)/app\.bsky\.feed\.post/", r"https://bsky.app/profile/\1/post/")},
    ),
)


def find_layout(table: InputTable) -> Layout | None:
    """Return the layout of `table`, or None if it comes from no known service."""
    return _find_layout(tuple(table.columns))


def apply_layout(table: InputTable) -> InputTable:
    """Return `table` with a column for each field that its layout maps. Its other columns stay available."""
    layout = find_layout(table)
    if layout is None or not len(table):
        return table
    columns = {}
    for field_name, templates in layout.fields.items():
        if field_name in table.columns and not re.search(rf"(?i)\{{{field_name}[:}}]", templates):
            templates = f"{{{field_name}}} | {templates}"  # A column that the user added, such as the full text.
        if (column := _render_field(table, templates.split(" | "))) is not None:
            substitution = layout.substitutions.get(field_name)
            columns[field_name] = pc.replace_substring_regex(column, *substitution) if substitution else column
    other_columns = {name: cells for name, cells in table.columns.items() if normalize_column_name(name) not in columns}
    nested_chunks = {name: chunks for name, chunks in table.nested_chunks.items() if name in other_columns}
    converted_names = frozenset(name for name in columns if re.search(r":(html|escaped)\}", layout.fields[name]))
    table = replace(
        table,
        columns=columns | other_columns,
        nested_chunks=nested_chunks,
        plain_text_columns=table.plain_text_columns | converted_names,
    )
    return convert_date_lines(table) if layout.has_date_lines else table


def normalize_download(table: InputTable) -> InputTable:
    """Apply the layout of `table`, if any. Skip, with a warning, records with no text and those that pages repeat."""
    if find_layout(table) is None or not len(table):
        return table
    table = apply_layout(table)
    empty_mask = np.full(len(table), "text" in table.columns)
    for name in filter(is_text_column_name, table.columns):
        empty_mask &= is_blank(table.get_text(name))
    repeat_mask = _find_repeats(table) & ~empty_mask
    for mask, noun in [(repeat_mask, "repeated record"), (empty_mask, "empty record")]:
        if mask.any():
            table = table.with_warning(f"{table.name}: skipped {pluralize(int(mask.sum()), noun)}")
    return table.take(np.flatnonzero(~repeat_mask & ~empty_mask)) if (repeat_mask | empty_mask).any() else table


def _find_repeats(table: InputTable) -> Mask:
    """Rows match by id and time. Rows with no id match by content, if each is a file."""
    key_names, repeat_mask = ["id", "time", "created_at"], ~is_blank(table.get_text("id"))
    if table.unit == "file" and not repeat_mask.any():
        key_names, repeat_mask = ["time", "title", "text", "source"], ~repeat_mask
    codes, _ = encode_dictionary(pc.binary_join_element_wise(*map(table.get_text, key_names), pa.scalar("\0", TEXT)))
    repeat_mask[np.unique(codes, return_index=True)[1]] = False
    return repeat_mask


@lru_cache(maxsize=256)
def _find_layout(column_names: tuple[str, ...]) -> Layout | None:
    keys = set(map(normalize_column_name, column_names))
    return next((layout for layout in LAYOUTS if keys.issuperset(map(normalize_column_name, layout.signature))), None)


def _render_field(table: InputTable, templates: list[str]) -> pa.ChunkedArray | None:
    """Return None if `table` lacks a column of every template."""
    result = None
    for template in templates:
        if result is not None and not is_blank(result).any():
            break
        if (column := _render_template(table, template)) is not None:
            result = column if result is None else pc.if_else(is_blank(result), column, result)
    return result


def _render_template(table: InputTable, template: str) -> pa.ChunkedArray | None:
    prefix, *tokens = _PLACEHOLDER.split(template)
    if not tokens:
        return build_text_column([prefix] * len(table))
    parts, blank_mask, previous_column = [pa.scalar(prefix, TEXT)], np.zeros(len(table), bool), None
    for name, conversion, suffix in zip(tokens[::3], tokens[1::3], tokens[2::3], strict=True):
        if (column_name := table.find_column(name)) is None:
            return None
        column = _convert_column(table.get_text(column_name), conversion)
        blank_mask |= is_blank(column)
        if previous_column is not None and "\n" in template:  # A second paragraph that only repeats the first.
            pairs = zip(previous_column.to_pylist(), column.to_pylist(), strict=True)
            blank_mask |= np.array([second.strip(". …") in first for first, second in pairs], bool)
        parts += [column, pa.scalar(suffix, TEXT)]
        previous_column = column
    joined = pc.binary_join_element_wise(*parts, pa.scalar("", TEXT))
    return pc.if_else(blank_mask, create_blank_column(len(table)), joined) if blank_mask.any() else joined


def _convert_column(column: pa.ChunkedArray, conversion: str | None) -> pa.ChunkedArray:
    if conversion is None or (conversion == "escaped" and not pc.any(pc.match_substring(column, "&")).as_py()):
        return column
    return build_text_column(list(map(_CONVERTERS[conversion], column.to_pylist())))
