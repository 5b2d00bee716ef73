import ast
import logging
import pickle
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import nedviewer
from nedviewer.cli.main import main
from nedviewer.cli.terminal import format_flag
from nedviewer.experiments.sweeps.worker import SweepResult
from nedviewer.gui.model.formatting import format_for_window
from nedviewer.gui.services import failures
from nedviewer.readers.dates import AmbiguousDateError
from nedviewer.runs.settings import Settings
from nedviewer.support.errors import Message, OptionRef, format_message

PACKAGE = Path(nedviewer.__file__).parent
FLAG = re.compile(r"(?<![\w!<-])--(?:[a-z]|$)")
# These build or describe a command line for the user to run.
COMMAND_LINE_MODULES = {
    "runs/settings.py",
    "detectors/options.py",
    "gui/export/exports.py",
    "gui/importing/importer.py",
    "gui/monitor/desktop.py",
    "gui/training/dialog.py",
    "readers/options.py",
    "support/system_libraries.py",
    "export/report/context.py",
}


def find_flags(tree):
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    strings = (node.value for node in set(ast.walk(tree)) - docstrings if isinstance(node, ast.Constant))
    return [text for text in strings if isinstance(text, str) and FLAG.search(text)]


@pytest.fixture
def ambiguous_file(tmp_path):
    path = tmp_path / "{date_order} --sheet.csv"
    path.write_text("time,text\n01/02/2024,The river rose\n03/04/2024,The bridge fell\n")
    return path


@pytest.mark.slow
def test_strings_below_cli_contain_no_flags():
    flags = {}
    for path in PACKAGE.rglob("*.py"):
        name, tree = path.relative_to(PACKAGE).as_posix(), ast.parse(path.read_bytes())
        if name in COMMAND_LINE_MODULES:
            tree = ast.Tuple([node for node in ast.walk(tree) if isinstance(node, ast.Raise)])
        if not name.startswith("cli/") and (matches := find_flags(tree)):
            flags[name] = matches
    assert flags == {}


@pytest.mark.parametrize(
    ("option", "python", "terminal", "window"),
    [
        (OptionRef("vlen"), "vlen", "--vlen", "“Terms kept”"),
        (OptionRef("gamma", 2), "gamma=2", "--gamma 2", "“Sharpness γ: 2”"),
        (OptionRef("stem", False), "stem=False", "--no-stem", "“Stem words: off”"),
        (OptionRef("id_column", ""), 'id_column=""', "--id-column ''", "“Id column: Number the rows”"),
    ],
)
def test_each_front_end_formats_an_option(option, python, terminal, window):
    message = Message(t"{option}")
    assert (message, format_message(message, format_flag)) == (python, terminal)
    assert format_for_window(message) == window


def test_error_names_the_option_for_each_front_end_and_keeps_the_file_name(ambiguous_file):
    with pytest.raises(nedviewer.ReadError) as raised:
        nedviewer.read(ambiguous_file)
    assert raised.value.options == ("date_order",)
    python = str(raised.value)
    terminal = CliRunner().invoke(main, ["detect", str(ambiguous_file)]).stderr.strip()
    window = format_for_window(raised.value, [ambiguous_file])
    assert python.endswith('date_order="day" or date_order="month"')
    assert terminal.endswith("--date-order day or --date-order month")
    assert window.endswith("“Dates: Day first” or “Dates: Month first”")
    assert str(ambiguous_file) in python and str(ambiguous_file) in terminal
    assert window.startswith(ambiguous_file.name)


def test_notice_names_the_option_for_python_and_the_terminal(tmp_path):
    path = tmp_path / "100%s.csv"
    path.write_bytes("text\nThe café closed\n".encode("cp1252"))
    with pytest.warns(nedviewer.InputNotice, match="name its encoding$"):
        nedviewer.read(path)
    result = CliRunner().invoke(main, ["detect", str(path), "--detector", "nn"])
    assert f"{path}: read as Windows-1252; if letters look wrong, name its --encoding\n" in result.stderr


def test_errors_survive_pickling(ambiguous_file):
    with pytest.raises(AmbiguousDateError) as raised:
        nedviewer.read(ambiguous_file)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy), copy.interpretations) == (
        AmbiguousDateError,
        str(raised.value),
        raised.value.interpretations,
    )
    result = pickle.loads(pickle.dumps(SweepResult.from_error(Settings.from_values("nn"), copy)))
    assert result.error_type is nedviewer.ReadError
    assert format_message(result.error, format_flag).endswith("--date-order month")


@pytest.mark.parametrize(
    ("error_type", "name", "content", "keyword"),
    [
        (nedviewer.ReadError, "news.jsonl", '{"text": ', None),
        (nedviewer.CorruptFileError, "desk.nedwork", "not a database " * 20, None),
        (nedviewer.CorruptFileError, "desk.nedmodel", "not an archive", "model"),
        (nedviewer.NewerFormatError, "settings.json", '{"format": 999}', "settings"),
        (nedviewer.LimitError, "news.json", '{"a":' * 5000 + "1" + "}" * 5000, None),
    ],
    ids=["malformed", "workspace", "model", "newer", "nested"],
)
def test_bad_file_raises_its_subclass(tmp_path, error_type, name, content, keyword):
    path = tmp_path / name
    path.write_text(content)
    with pytest.raises(error_type, match=name):
        nedviewer.detect(nedviewer.SAMPLE, **{keyword: path}) if keyword else nedviewer.read(path)


def test_bad_option_and_bad_output_raise_their_subclasses(tmp_path):
    with pytest.raises(nedviewer.OptionError, match=r"^vlen must be an integer .*, not '-1'"):
        nedviewer.detect(nedviewer.SAMPLE, "nn", vlen=-1)
    with pytest.raises(nedviewer.WriteError):
        nedviewer.report(nedviewer.SAMPLE, tmp_path / "missing" / "report.html", "nn")


def test_error_log_rotates_and_holds_only_unexpected_errors(tmp_path, monkeypatch):
    path = tmp_path / "errors.log"
    monkeypatch.setattr(failures, "get_log_path", lambda: path)
    path.write_text("x" * 1_000_000)
    failures.report_error(ZeroDivisionError("100%s"))
    failures.report_error(nedviewer.ReadError("story text"))
    logging.getLogger("nedviewer.stream").warning("story text")
    assert path.read_text().strip().splitlines()[1:] == ["ZeroDivisionError: 100%s"]
    assert (tmp_path / "errors.log.1").stat().st_size == 1_000_000
