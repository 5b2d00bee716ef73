"""Conversion of HTML to plain text."""

import html
import re

_HIDDEN = re.compile(r"<!--.*?(-->|\Z)|<(script|style)\b.*?(</\2\s*>|\Z)", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(r"""</?([a-zA-Z][\w:-]*+)(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+>""")
_BLOCK_TAGS = {
    *("p", "div", "br", "hr", "li", "ul", "ol", "dt", "dd", "tr", "td", "th", "table", "blockquote", "pre"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "figure", "figcaption", "section", "article", "aside", "img"),
}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def strip_markup(markup: str) -> str:
    """Return the text of `markup`, with a line for each paragraph."""
    collapsed = " ".join(_HIDDEN.sub("", markup).split())
    text = _TAG.sub(lambda tag: "\n" if tag[1].lower() in _BLOCK_TAGS else "", collapsed)
    return "\n".join(line for raw_line in unescape_entities(text).split("\n") if (line := " ".join(raw_line.split())))


def unescape_entities(text: str) -> str:
    """Return `text` with character references decoded and control characters removed."""
    return _CONTROL_CHARACTERS.sub("", html.unescape(re.sub(r"&#\d{8,}", "", text)))
