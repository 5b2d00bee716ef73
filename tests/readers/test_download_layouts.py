"""Variations of each service's layout that the sample downloads lack, and files that must be refused."""

import gzip
import json
import shutil
import zipfile

import pandas as pd
import pytest

from benchmarks.downloads import FORMATTERS, format_docx, format_rtf, format_zip, generate_stories
from nedviewer.readers import limits
from nedviewer.readers.live.parsing import IncrementalParser
from nedviewer.readers.options import DEFAULT_OPTIONS, ReadOptions
from nedviewer.readers.read import convert_frame_to_stream, read_stream
from nedviewer.readers.sources import read_tables
from nedviewer.support.errors import InputError, LimitError
from nedviewer.support.progress import Progress
from tests.readers.test_downloads import FIXTURE_DIRECTORY, format_times

STORIES = generate_stories(3)
ACCESSION_NUMBER = "VELC000020240319ek3j00001"
FACTIVA_URL = f"https://global.factiva.com/redir/default.aspx?P=sa&an={ACCESSION_NUMBER}&cat=a&ep=ASE"
RULE = "_" * 60
TWEET_TIME = "Fri Mar 15 14:45:00 +0000 2024"
ISO_TIME = "2024-03-15T14:45:00Z"
MIDNIGHT = "2024-03-15T00:00:00Z"


@pytest.fixture
def write_download(tmp_path):
    def write_content(content, name="download"):
        path = tmp_path / name
        content = json.dumps(content) if isinstance(content, dict | list) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


def join_blocks(*blocks):
    return "\n\n".join(blocks)


def create_nexis_text(date_line):
    return join_blocks("1 of 1 DOCUMENT", "Courier", date_line, "Gale", "LENGTH: 2 words", "Port shut.")


# The content, and then the time, title, text, source and URL of its one story.
SINGLE_STORIES = {
    "LexisNexis in German": (
        join_blocks(
            *("   Dokument 1 von 9", "  Der Bote", "15. März 2024 Freitag 3:45 PM GMT+1", "Sturm im\nHafen"),
            *("AUTOR: Redaktion", "LÄNGE: 3 Wörter", "HIGHLIGHT: Kurz", "Der Hafen\nist zu.", "UPDATE: 16. März 2024"),
            *("SPRACHE: GERMAN; DEUTSCH", "GRAFIK: Ein Schiff", "Copyright 2024 Bote\nAlle Rechte vorbehalten"),
        ),
        (ISO_TIME, "Sturm im Hafen", "Der Hafen ist zu.", "Der Bote", ""),
    ),
    "LexisNexis in French": (
        join_blocks(
            *("Document 1 de 9", "Le Courrier", "Vendredi 15 mars 2024", "Tempête", "RUBRIQUE: UNE"),
            *("LONGUEUR: 2 mots", "Port fermé.", "DATE-CHARGEMENT: 16 mars 2024", "LANGUE: FRENCH"),
        ),
        (MIDNIGHT, "Tempête", "Port fermé.", "Le Courrier", ""),
    ),
    "LexisNexis prose that resembles fields": (
        join_blocks(
            *("1 of 9 DOCUMENTS", "Courier", "March 15, 2024 Friday", "EXCLUSIVE: Gale", "LENGTH: 9 words"),
            *("NEW DELHI: Port shut.", "LANGUAGE: none", "More.", "UPDATE: It is open.", "URL: https://example.org/1"),
            *("LOAD-DATE: March 16, 2024", "LANGUAGE: ENGLISH"),
        ),
        (
            *(MIDNIGHT, "EXCLUSIVE: Gale", "NEW DELHI: Port shut.\nLANGUAGE: none\nMore.\nUPDATE: It is open."),
            *("Courier", "https://example.org/1"),
        ),
    ),
    "LexisNexis RTF with labelled headline": (
        format_rtf(
            [
                *(r"{\header Page 1}1 of 9 DOCUMENTS", "", "Copyright 2024 Press", "All Rights Reserved"),
                *(r"{\*\shppict{\pict\pngblip " + "89504e47" * 40 + "}}", "Courier", "", "March 15, 2024 Friday"),
                *("Late Edition", "", "SECTION: A", "", "LENGTH: 2 words", "", r"HEADLINE: Caf\'e9 \u8364?", ""),
                *("BYLINE: Staff", "", "BODY:", "Port shut.", "", "LOAD-DATE: March 16, 2024"),
            ]
        ),
        (MIDNIGHT, "Café €", "Port shut.", "Courier", ""),
    ),
    "Nexis Uni RTF with a cover page": (
        format_rtf(
            [
                *("Date and Time: March 20, 2024", "Job Number: 1", "1. Gale", "Search Terms: gale"),
                r'{\field{\*\fldinst{HYPERLINK "https://example.org/' + "a" * 80 + r'"}}{\fldrslt{March 1, 2020}}}',
                *("Courier", "March 15, 2024 Friday 10:45 AM EDT", "Edition 1", "Copyright 2024 Press"),
                *("Dateline: VELMAR, March 14 2024", "Body", "Port shut.", "Graphic", "A ship.", "Classification"),
                *("Language: ENGLISH", "Load-Date: March 16, 2024", "End of Document"),
            ]
        ),
        (ISO_TIME, "March 1, 2020", "Port shut.", "Courier", "https://example.org/" + "a" * 80),
    ),
    "Factiva RTF in Spanish": (
        format_rtf(
            [
                *("Sociedad", "Temporal", "", "Por Ana", "1.204 palabras", "15 de marzo de 2024", "14:45", "El Correo"),
                *("VELC", "Español", "Copyright 2024 Prensa S.A.", "", "Puerto cerrado.", "", "Prensa S.A.", ""),
                *(f"Documento {ACCESSION_NUMBER}", "", "Resumen de la búsqueda"),
            ]
        ),
        (ISO_TIME, "Temporal", "Puerto cerrado.", "El Correo", FACTIVA_URL),
    ),
    "Factiva RTF with field codes": (
        r"{\rtf1 HD\cell Gale\cell\row PD\cell 15 March 2024\cell\row ET\cell 14:45\cell\row SN\cell Courier\cell\row "
        r"LP\cell Port shut.\par Ships wait.\cell\row NS\cell gcat\cell\row "
        rf"AN\cell Document {ACCESSION_NUMBER}\cell\row}}",
        (ISO_TIME, "Gale", "Port shut.\nShips wait.", "Courier", FACTIVA_URL),
    ),
    "Factiva HTML in Chinese": (
        '<html><div class="article zhcnArticle"><div id="hd"><span class="zhcnHeadline">大风</span></div>'
        "<div>25 字</div><div>2024 年 3 月 15 日</div><div>14:45</div><div>日报</div>"
        f'<p class="articleParagraph zhcnarticleParagraph">港口<b>关闭</b></p><p>文件 {ACCESSION_NUMBER}</p></div>',
        (ISO_TIME, "大风", "港口关闭", "日报", FACTIVA_URL),
    ),
    "ProQuest prose that resembles fields": (
        join_blocks(
            *(RULE, "Gale", "https://example.org/docview/1", "Full text: Port shut.", "Title: a film.", "Q: Why?"),
            *("Credit: Staff", "Subject: Ports", "Title: Gale", "Publication title: Courier; Velmar"),
            *("Publication date: Mar 15, 2024", "Database: News", RULE, "Contact us at: https://example.org"),
        ),
        (MIDNIGHT, "Gale", "Port shut.\nTitle: a film.\nQ: Why?", "Courier", "https://example.org/docview/1"),
    ),
    "ProQuest abstract in French": (
        join_blocks(
            *(RULE, "Document 1 sur 1", "Tempête", "Résumé : Port fermé.", "Texte intégral : Non disponible."),
            *(
                "Titre de publication : Le Courrier",
                "Date de publication : Mar 15, 2024",
                "ID de document ProQuest : 1",
            ),
        ),
        (MIDNIGHT, "Tempête", "Port fermé.", "Le Courrier", ""),
    ),
    "Europresse web article": (
        '<html><article><span class="DocPublicationName">Le Courrier, no. 12</span><span class="DocHeader">Mer, '
        'vendredi 15 mars 2024 - 15:45 UTC +01:00 120 mots</span><p class="a titreArticleVisu">Tempête</p>'
        '<div class="DocText clearfix"><p>Port <mark>fermé</mark>.</p><p><a href="https://example.org/1">'
        "Cet article est paru dans Le Courrier</a></p></div></article>",
        (ISO_TIME, "Tempête", "Port fermé.", "Le Courrier", "https://example.org/1"),
    ),
    "Meltwater with a time column": (
        "Date,Time,URL,Source Name,Title,Opening Text,Hit Sentence\n"
        "2024-03-15,14:45,https://example.org/1,Courier,Gale,Port shut today.,... shut today ...\n",
        (ISO_TIME, "Gale", "Port shut today.", "Courier", "https://example.org/1"),
    ),
    "Meltwater with the user's full text": (
        "Date,Headline,URL,Opening Text,Hit Sentence,Source,text\n"
        "15-Mar-2024 02:45PM,Gale,,Port,shut,Courier,All of it\n",
        (ISO_TIME, "Gale", "All of it", "Courier", ""),
    ),
    "Twitter v1 retweet and a deletion notice": (
        json.dumps(
            {"id_str": "7", "created_at": TWEET_TIME, "text": "RT @a: Port…", "user": {"screen_name": "desk"}}
            | {"retweeted_status": {"text": "Port…", "extended_tweet": {"full_text": "Port &amp; quay shut."}}}
        )
        + '\n{"delete": {"status": {"id_str": "3"}}}\n',
        (ISO_TIME, "", "Port & quay shut.", "desk", "https://x.com/i/status/7"),
    ),
    "twarc2 retweet and an empty page": (
        json.dumps(
            {
                "data": [
                    {"id": "7", "author_id": "1", "created_at": ISO_TIME, "text": "RT @a: Port…"}
                    | {"referenced_tweets": [{"type": "retweeted", "id": "5"}]}
                ],
                "includes": {
                    "users": [{"id": "1", "username": "desk"}],
                    "tweets": [{"id": "5", "text": "Port shut."}, {"id": "6", "text": "Other"}],
                },
            }
        )
        + '\n{"meta": {"result_count": 0}}\n',
        (ISO_TIME, "", "Port shut.", "desk", "https://x.com/i/status/7"),
    ),
    "Telegram account with a service message": (
        {
            "chats": {
                "list": [
                    {
                        "id": 4,
                        "name": "Wire",
                        "messages": [
                            {"id": 1, "type": "service", "date": "2024-03-01T00:00:00", "text": ""},
                            {"id": 2, "type": "message", "date": "2024-03-15T17:45:00", "date_unixtime": "1710513900"}
                            | {"text": ["Port ", {"type": "bold", "text": "shut"}, "."]},
                        ],
                    }
                ]
            }
        },
        (ISO_TIME, "", "Port shut.", "Wire", ""),
    ),
    "Reddit removed post": (
        {
            "data": [
                {"id": "k", "subreddit": "velmar", "created_utc": 1710513900, "title": "Gale", "selftext": "[removed]"}
                | {"permalink": "/r/velmar/k", "url": "https://example.org/1"}
            ]
        },
        (ISO_TIME, "Gale", "", "r/velmar", "https://www.reddit.com/r/velmar/k"),
    ),
    "Mastodon boost": (
        [
            {"id": "1", "created_at": ISO_TIME, "content": "", "account": {"acct": "desk"}}
            | {"reblog": {"content": "<p>Port shut.</p>", "url": "https://example.org/1"}}
        ],
        (ISO_TIME, "", "Port shut.", "desk", "https://example.org/1"),
    ),
    "Bluesky search": (
        {
            "posts": [
                {"uri": "at://did:plc:a/app.bsky.feed.post/3k", "author": {"handle": "desk"}}
                | {"record": {"text": "Port shut.", "createdAt": ISO_TIME}}
            ]
        },
        (ISO_TIME, "", "Port shut.", "desk", "https://bsky.app/profile/did:plc:a/post/3k"),
    ),
}


@pytest.mark.parametrize("name", SINGLE_STORIES)
def test_layout_gives_every_field(write_download, name):
    content, expected = SINGLE_STORIES[name]
    path = write_download(content)
    stream, (table,) = read_stream(path), read_tables([path], DEFAULT_OPTIONS, Progress())
    assert len(stream) == 1
    fields = stream.stories.get_title(0), stream.stories.get_text(0), stream.sources[0].as_py()
    assert (*format_times(stream), *fields, table.get_text(table.find_column("url") or "url")[0].as_py()) == expected


@pytest.mark.parametrize("format_name", FORMATTERS)
def test_generated_download_keeps_its_text(write_download, format_name):
    texts = read_stream(write_download(FORMATTERS[format_name](STORIES))).stories.texts.to_pylist()
    paragraph_count = {"Meltwater CSV": 2, "twarc2 pages": 1}.get(format_name)
    assert texts == ["\n".join(story.paragraphs[:paragraph_count]) for story in STORIES]


@pytest.mark.parametrize(
    ("date_line", "expected_times", "expected_warning"),
    [("Spring 2024", [], "the date in 'Spring 2024'"), ("March 15, 2024 2:45 PM XQT", [MIDNIGHT], "the time of day")],
)
def test_unreadable_date_line_is_reported(write_download, date_line, expected_times, expected_warning):
    stream = read_stream(write_download(create_nexis_text(date_line)))
    assert (format_times(stream), stream.stories.get_title(0)) == (expected_times, "Gale")
    assert expected_warning in stream.warnings[0]


def test_table_of_raw_downloads_is_a_table(write_download):
    text = "Cover\n\n" + create_nexis_text("March 15, 2024")
    assert read_stream(write_download(f'id,text\n1,"{text}"\n')).stories.get_text(0) == text


def test_overlapping_replies_keep_each_story_once(write_download):
    stream = read_stream(write_download(FORMATTERS["Guardian replies"]([*STORIES[:2], *STORIES[1:]])))
    assert stream.ids.to_pylist() == ["1", "2", "3"]
    assert "skipped 1 repeated record" in stream.warnings[0]


def test_other_columns_of_a_known_layout_can_be_selected():
    stream = read_stream(FIXTURE_DIRECTORY / "meltwater_news.csv", ReadOptions({"text": "Hit Sentence"}))
    assert stream.stories.get_text(0) == "Dock crews doubled the moorings before dawn."


def test_data_frame_and_live_file_get_the_same_layout():
    path = FIXTURE_DIRECTORY / "twitter_v1_truncated.jsonl"
    expected = read_stream(path, ReadOptions(order="file")).stories.texts.to_pylist()
    frame = pd.json_normalize(list(map(json.loads, path.read_bytes().splitlines())))
    assert convert_frame_to_stream(frame, ReadOptions(order="file")).stories.texts.to_pylist() == expected
    assert IncrementalParser("live", None).parse_chunk(path.read_bytes()).table.get_text("text").to_pylist() == expected


@pytest.mark.parametrize("is_zipped", [False, True])
def test_directory_of_downloads_is_one_stream(tmp_path, is_zipped):
    directory = tmp_path / "downloads"
    directory.mkdir()
    (directory / "1.TXT.gz").write_bytes(gzip.compress(FORMATTERS["LexisNexis TXT"](STORIES[:2]).encode()))
    for name, story in [("2.docx", STORIES[1]), ("3.docx", STORIES[2]), ("4.docx", STORIES[2])]:
        (directory / name).write_bytes(FORMATTERS["Nexis Uni DOCX"]([story]))
    (directory / "doclist.docx").write_bytes(format_docx(["Documents (3)"]))
    (directory / "notes.txt").write_text("Searched on Monday.")
    path = tmp_path / shutil.make_archive(directory, "zip", tmp_path, "downloads") if is_zipped else directory
    stream = read_stream(path)
    assert stream.stories.titles.to_pylist() == [story.title for story in STORIES]
    assert any("'doclist.docx', 'notes.txt'" in warning for warning in stream.warnings)


def test_selected_text_downloads_are_not_one_story_each():
    assert len(read_stream([FIXTURE_DIRECTORY / "nexis.TXT", FIXTURE_DIRECTORY / "proquest.txt"])) == 8


def test_zip_of_text_files_is_read_like_their_directory(write_download):
    stream = read_stream(write_download(format_zip({"news/sport/a.txt": "A win", "news/b.txt": "A gale"})))
    assert dict(zip(stream.ids.to_pylist(), stream.stories.texts.to_pylist(), strict=True)) == {
        "b": "A gale",
        "sport/a": "A win",
    }


def test_twitter_archive_zip_gives_only_the_tweets(write_download):
    members = {
        "Your archive.html": "<html><body>Archive</body></html>",
        "data/README.txt": "About this archive. " * 1000,
        "data/like.js": 'window.YTD.like.part0 = [{"like": {"fullText": "Liked"}}]',
        "data/tweets.js": (FIXTURE_DIRECTORY / "twitter_archive_tweets.js").read_bytes(),
    }
    assert read_stream(write_download(format_zip(members))).ids.to_pylist() == ["7003", "7004", "7001", "7002"]


REFUSALS = {
    r"a Word document \(DOCX\), but not": format_docx(["Minutes"]),
    "an RTF document, but not": format_rtf(["Minutes"]),
    "incomplete RTF": FORMATTERS["Factiva RTF"](STORIES)[:-500],
    "corrupt RTF": format_rtf(["x" * 100, r"\u57344?0\u57345?"]),
    "not well-formed XML": FORMATTERS["Factiva XML"](STORIES)[:-500],
    "is corrupt or incomplete": FORMATTERS["Nexis Uni DOCX"](STORIES)[:-50],
    "Word 97-2003": b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"),
    "OpenDocument text": format_zip({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": "<a/>"}),
    "a presentation": format_zip({"[Content_Types].xml": "<a/>", "ppt/presentation.xml": "<a/>"}),
    "only 'a.pdf'": format_zip({"a.pdf": "%PDF-1.4"}),
    "inside another archive": format_zip({"a.zip": format_zip({"a.csv": "text\nGale\n"})}),
    "not readable HTML": "<html>" + "<div>" * 3000 + FORMATTERS["Factiva HTML"](STORIES),
    "no known field label": join_blocks(RULE, "Myrsky", "https://example.org/docview/1", "Koko teksti: Satama."),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusal_names_the_cause(write_download, cause):
    with pytest.raises(InputError, match=cause):
        read_stream(write_download(REFUSALS[cause]))


def test_xml_entities_are_not_resolved(write_download):
    secret_path = write_download("secret", "secret.txt")
    declaration = f'<!DOCTYPE PPSResponse [<!ENTITY x SYSTEM "{secret_path.as_uri()}">]>'
    with pytest.raises(InputError, match="entities are not resolved"):
        read_stream(write_download(declaration + FORMATTERS["Factiva XML"](STORIES).replace("The Courier", "&x;")))


@pytest.mark.parametrize(
    "create_members",
    [
        lambda: {"a.csv": b"text\n" + b"abc\n" * 5_000_000},
        lambda: {"a.csv.gz": gzip.compress(b"text\n" + b"abc\n" * 5_000_000)},
        lambda: dict.fromkeys(["a.docx", "b.docx"], format_zip({"word/document.xml": b"<d/>" + b" " * 9 * limits.MB})),
        lambda: {"word/document.xml": b"<d>" + b"<p/>" * limits.MAX_DOCUMENT_NODES + b"</d>"},
    ],
    ids=["table", "gzip member", "nested DOCX", "DOCX elements"],
)
def test_zip_bomb_is_refused(write_download, create_members):
    with pytest.raises(LimitError, match="the limit of"):
        read_stream(write_download(format_zip(create_members())))


def test_zip_with_unbounded_compression_method_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.csv", "text\nGale\n")
    with pytest.raises(InputError, match="compression method 12"):
        read_stream(tmp_path / "a.zip")
