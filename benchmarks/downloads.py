"""Reading downloads from news databases and APIs. Each article has 500 words, in markup as dense as the service's.

python -m benchmarks.downloads [COUNT ...]
"""

import csv
import io
import json
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

import numpy as np

from nedviewer.readers.read import read_stream

_PARAGRAPH_COUNT, _PARAGRAPH_WORD_COUNT = 10, 50
_RUN_FORMAT = (
    '<w:rPr><w:rFonts w:eastAsia="arial" w:cs="arial" w:ascii="arial" w:hAnsi="arial"/><w:color w:val="000000"/>'
    '<w:sz w:val="20"/><w:lang w:val="en-US" w:eastAsia="en-US" w:bidi="ar-SA"/></w:rPr>'
)
_PARAGRAPH_FORMAT = f'<w:pPr><w:spacing w:line="260" w:before="120"/><w:jc w:val="both"/>{_RUN_FORMAT}</w:pPr>'


class Story(NamedTuple):
    number: int
    time: datetime
    title: str
    paragraphs: list[str]

    @property
    def text(self) -> str:
        return "\n".join(self.paragraphs)

    @property
    def html(self) -> str:
        return "".join(f'<p class="articleParagraph">{paragraph}</p>' for paragraph in self.paragraphs)

    @property
    def accession_number(self) -> str:
        return f"VELC000020240319{self.number:09}"


def generate_stories(story_count: int) -> list[Story]:
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("abcdefghilmnoprstu"), rng.integers(2, 10))) for _ in range(5000)])
    return [
        Story(
            number,
            datetime(2024, 1, 1) + timedelta(minutes=17 * number),
            " ".join(rng.choice(words, 8)),
            [" ".join(row) + "." for row in rng.choice(words, (_PARAGRAPH_COUNT, _PARAGRAPH_WORD_COUNT)).tolist()],
        )
        for number in range(1, story_count + 1)
    ]


def list_nexis_blocks(stories: list[Story]) -> list[str]:
    return [
        block
        for story in stories
        for block in (
            *(f"{story.number} of {len(stories)} DOCUMENTS", "The Courier", f"{story.time:%B %d, %Y %A %I:%M %p} GMT"),
            *(story.title, "BYLINE: Staff", "LENGTH: 500 words", *story.paragraphs),
            *("LOAD-DATE: March 19, 2024", "LANGUAGE: ENGLISH", "Copyright 2024 Velmar Press"),
        )
    ]


def list_nexis_uni_lines(stories: list[Story]) -> list[str]:
    return [
        line
        for story in stories
        for line in (
            *("", story.title, "The Courier", f"{story.time:%B %d, %Y %A %I:%M %p} GMT", "", "Copyright 2024 Velmar"),
            *("Length: 500 words", "Body", "", *story.paragraphs, "", "Load-Date: March 19, 2024", "End of Document"),
        )
    ]


def list_factiva_header(story: Story) -> list[str]:
    return ["500 words", f"{story.time:%d %B %Y}", f"{story.time:%H:%M}", "The Courier", "VELC", "English", "(c) 2024"]


def format_rtf(lines: Iterable[str]) -> str:
    return r"{\rtf1\ansi " + "".join(rf"\pard \hyphpar0 \ql \li0\ri0 \sb0 \fi0 {line}\par " for line in lines) + "}"


def format_zip(members: Mapping[str, str | bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def format_docx(lines: Iterable[str]) -> bytes:
    body = "".join(f"<w:p>{_PARAGRAPH_FORMAT}<w:r>{_RUN_FORMAT}<w:t>{line}</w:t></w:r></w:p>" for line in lines)
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    return format_zip({"word/document.xml": f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'})


def format_meltwater(stories: list[Story]) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file, delimiter="\t")
    writer.writerow(["Date", "Headline", "URL", "Opening Text", "Hit Sentence", "Source"])
    for story in stories:
        url = f"https://example.org/{story.number}"
        writer.writerow([f"{story.time:%d-%b-%Y %I:%M%p}", story.title, url, *story.paragraphs[:2], "The Courier"])
    return file.getvalue().encode("utf-16")


def format_factiva_html(story: Story) -> str:
    header = "".join(f"<div>{line}</div>" for line in list_factiva_header(story))
    return (
        f'<div class="article enArticle"><div id="hd"><span class="enHeadline">{story.title}</span></div>'
        f"{header}{story.html}<p>Document {story.accession_number}</p></div>"
    )


def format_factiva_xml(story: Story) -> str:
    paragraphs = "".join(f"<paragraph>{paragraph}</paragraph>" for paragraph in story.paragraphs)
    return (
        f"<ppsarticle><article><accessionNo>{story.accession_number}</accessionNo><headline><paragraph>{story.title}"
        f"</paragraph></headline><publicationDate><dateTime>{story.time.isoformat()}Z</dateTime></publicationDate>"
        f"<sourceName>The Courier</sourceName><tailParagraphs>{paragraphs}</tailParagraphs></article></ppsarticle>"
    )


def format_proquest(story: Story) -> str:
    return (
        f"{'_' * 60}\n\n{story.title}\n\nFull text: {story.text}\n\nPublication title: The Courier\n\n"
        f"Publication date: {story.time:%b %d, %Y}\n\nProQuest document ID: {story.number}\n\n"
    )


def format_europresse(story: Story) -> str:
    return (
        f'<article><span class="DocPublicationName">The Courier</span><span class="DocHeader">{story.time:%d %B %Y}'
        f'</span><p class="titreArticleVisu">{story.title}</p><div class="DocText">{story.html}</div></article>'
    )


def format_guardian_reply(story: Story) -> str:
    result = {"id": story.number, "webTitle": story.title, "webPublicationDate": story.time.isoformat()}
    return json.dumps({"response": {"results": [{**result, "fields": {"body": story.html}}]}})


def format_twarc_page(story: Story) -> str:
    tweet = {"id": story.number, "author_id": "1", "created_at": story.time.isoformat(), "text": story.paragraphs[0]}
    return json.dumps({"data": [tweet], "includes": {"users": [{"id": "1", "username": "desk"}]}}) + "\n"


def format_news_please(story: Story) -> str:
    dates = dict.fromkeys(["date_publish", "date_download"], str(story.time))
    return json.dumps({**dates, "title": story.title, "maintext": story.text, "source_domain": "example.org"})


FORMATTERS: dict[str, Callable[[list[Story]], str | bytes]] = {
    "LexisNexis TXT": lambda stories: "\n\n".join(fill(block, 78) for block in list_nexis_blocks(stories)),
    "LexisNexis HTML": lambda stories: (
        "<HTML><BODY>"
        + "".join(
            f'<BR><DIV CLASS="c4"><P CLASS="c5"><SPAN CLASS="c2">{block}</SPAN></P></DIV>\n'
            for block in list_nexis_blocks(stories)
        )
    ),
    "LexisNexis RTF": lambda stories: format_rtf(rf"{block}\par" for block in list_nexis_blocks(stories)),
    "Nexis Uni DOCX": lambda stories: format_docx(list_nexis_uni_lines(stories)),
    "Nexis Uni RTF": lambda stories: format_rtf(list_nexis_uni_lines(stories)),
    "Nexis Uni ZIP": lambda stories: format_zip(
        {f"{story.number}.docx": format_docx(list_nexis_uni_lines([story])) for story in stories}
    ),
    "Factiva HTML": lambda stories: "<html><body>" + "".join(map(format_factiva_html, stories)),
    "Factiva RTF": lambda stories: format_rtf(
        line
        for story in stories
        for line in (
            *("", story.title, "", *list_factiva_header(story), ""),
            *(*story.paragraphs, "", f"Document {story.accession_number}"),
        )
    ),
    "Factiva XML": lambda stories: f"<PPSResponse>{''.join(map(format_factiva_xml, stories))}</PPSResponse>",
    "ProQuest text": lambda stories: "".join(map(format_proquest, stories)),
    "Europresse HTML": lambda stories: "<html><body>" + "".join(map(format_europresse, stories)),
    "Meltwater CSV": format_meltwater,
    "Guardian replies": lambda stories: "".join(map(format_guardian_reply, stories)),
    "twarc2 pages": lambda stories: "".join(map(format_twarc_page, stories)),
    "news-please ZIP": lambda stories: format_zip(
        {f"{story.number}.json": format_news_please(story) for story in stories}
    ),
}


def measure_read_time(path: Path, content: str | bytes, story_count: int) -> float:
    """Return the CPU seconds taken to read `content`, which has `story_count` stories, from `path`."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    start = time.process_time()
    if (actual_count := len(read_stream(path))) != story_count:
        raise RuntimeError(f"read {actual_count} stories; expected {story_count}")
    return time.process_time() - start


def main(story_counts: list[int]) -> None:
    stories = generate_stories(max(story_counts))
    print(f"{'CPU seconds':<18}" + "".join(f"{story_count:>9,}" for story_count in story_counts))
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "download"
        for format_name, format_stories in FORMATTERS.items():
            # The first read imports the parser.
            durations = [
                measure_read_time(path, format_stories(stories[:count]), count) for count in [1, *story_counts]
            ]
            print(f"{format_name:<18}" + "".join(f"{duration:9.2f}" for duration in durations[1:]), flush=True)


if __name__ == "__main__":
    main([int(argument) for argument in sys.argv[1:]] or [500, 5000])
