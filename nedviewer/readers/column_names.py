"""Recognized column names, and detection of the header row."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from nedviewer.readers.options import Field
from nedviewer.support.formatting import pluralize

# In order of precedence.
_ALIAS_LISTS: dict[Field, str] = {
    "text": "text body content description summary article story "
    "fulltext bodytext articletext storytext shortdescription abstract snippet "
    "inhalt volltext artikel beschreibung zusammenfassung texte contenu texto contenido cuerpo descripción descripcion "
    "resumen conteúdo conteudo corpo descrição descricao resumo testo contenuto tekst inhoud "
    "текст содержание описание анонс 正文 内容 內容 文本 本文 摘要 본문 내용 요약",
    "title": "title headline headlines headlinetext webtitle titel titre titolo titulo título "
    "überschrift ueberschrift schlagzeile titular manchete заголовок название 标题 標題 タイトル 見出し 제목",
    "id": "id docno guid docid storyid articleid",
    "time": "time date timestamp published publishedat seendate datetime pubdate publishdate publisheddate "
    "datepublished publicationdate webpublicationdate createdat "
    "datum veröffentlicht fecha fechadepublicación fechadepublicacion datadepublicação datadepublicacao "
    "дата датапубликации 发布时间 发布日期 日期 时间 時間 日付 날짜 일자 작성일 발행일",
    "event": "event eventid cluster story topicid events clusterid",
    "category": "category section class categories "
    "kategorie ressort categoría categoria sección seção рубрика 分类 类别 분류",
    "source": "source publisher domain sourcename quelle fuente fonte источник 来源 來源 언론사 출처",
    "url": "url link weburl enlace ссылка 链接 网址 링크",
}
FIELD_ALIASES = {field: names.split() for field, names in _ALIAS_LISTS.items()}
_RECOGNIZED_NAMES = {name for names in FIELD_ALIASES.values() for name in names} | {"novelty", "label"}
_ESSENTIAL_NAMES = {
    *FIELD_ALIASES["text"],
    *FIELD_ALIASES["title"],
    *FIELD_ALIASES["id"],
    *FIELD_ALIASES["time"],
    "novelty",
}
_MAX_HEADER_SEARCH_ROWS = 30
_DATA_CELL = re.compile(r"(\S+\s+){5}|\d[-/.:]\d|\d{5}|.{80}|[^\x00-\u2e7f]{10}")


@lru_cache(maxsize=4096)
def normalize_column_name(column_name: str) -> str:
    """Return `column_name` case-folded, without whitespace or punctuation."""
    return re.sub(r"[\W_]+", "", column_name.casefold()) or column_name


def count_recognized_names(row: Sequence[str]) -> int:
    """Return the number of distinct recognized column names in `row`."""
    return len({normalize_column_name(cell) for cell in row if len(cell) < 40} & _RECOGNIZED_NAMES)


def is_text_column_name(column_name: str) -> bool:
    """Return whether `column_name` is an alias of the text or title field."""
    return normalize_column_name(column_name) in (*FIELD_ALIASES["text"], *FIELD_ALIASES["title"])


def is_essential_column(column_name: str) -> bool:
    """Return whether `column_name` denotes a text, title, id, time or novelty, which no row may omit."""
    return normalize_column_name(column_name) in _ESSENTIAL_NAMES


def count_filled_cells(row: Sequence[str]) -> int:
    """Return the number of non-blank cells in `row`."""
    return sum(map(bool, map(str.strip, row)))


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, bool]:
    """Return the index in `rows` at which the table starts, below any title, and whether that row is a header."""
    filled_indices = [index for index, row in enumerate(rows) if count_filled_cells(row)]
    if not filled_indices:
        return 0, False
    widths = Counter(count_filled_cells(rows[index]) for index in filled_indices[len(filled_indices) // 2 :])
    width = max(widths, key=lambda count: (widths[count], count))
    best_index = max(filled_indices[:_MAX_HEADER_SEARCH_ROWS], key=lambda index: count_recognized_names(rows[index]))
    # A table written with its index has one column name fewer than it has columns.
    first_full_index = next(
        index for index in filled_indices if count_filled_cells(rows[index]) >= max(min(width, 2), width - 1)
    )
    recognized_count = count_recognized_names(rows[best_index])
    if recognized_count > 1 or (recognized_count and best_index == first_full_index):
        return best_index, True
    if recognized_count and not _is_data_row(rows[best_index]):
        # A single recognized name may also be a data value or a title.
        is_below_first = best_index > first_full_index and (width == 1 or _is_data_row(rows[first_full_index]))
        if is_below_first or (best_index < first_full_index and _is_data_row(rows[first_full_index])):
            return best_index, True
    return (filled_indices[0], False) if _is_data_row(rows[first_full_index]) else (first_full_index, True)


def describe_header(name: str, rows: Sequence[Sequence[str]], header_index: int, has_header: bool) -> list[str]:
    """Return a warning for the file `name` if not `has_header`, or if `rows` has content above `header_index`."""
    if not has_header:
        return [f"{name}: has no header, so its first row is read as data"]
    skipped_count = sum(count_filled_cells(row) > 0 for row in rows[:header_index])
    return [f"{name}: passed over {pluralize(skipped_count, 'row')} above the header"] if skipped_count else []


def make_unique_column_names(row: Sequence[str]) -> list[str]:
    """Return the cells of `row` as column names, with normalized whitespace and numbers for blanks and duplicates."""
    column_names: dict[str, None] = {}
    for number, cell in enumerate(row, 1):
        column_name = " ".join(cell.split()) or f"Column {number}"
        while column_name in column_names:
            column_name += f" ({number})"
        column_names[column_name] = None
    return list(column_names)


def _is_data_row(row: Sequence[str]) -> bool:
    return any(_DATA_CELL.search(cell[:100].strip()) for cell in row)
