import csv
import io
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from nedviewer.cli.main import main
from nedviewer.runs.settings import Settings, write_settings
from nedviewer.support.files import SAMPLE

STORIES = """id,time,title,event
007,2024-03-01 09:00,Storm shuts the port,A
NA,2024-03-01 10:00,=Port still shut by storm,A
=1+1,2024-03-02 09:00,Mayor resigns,B
d,2024-03-02 10:00,Mayor says why she resigns,B
"""
SCORES = "id,novelty\n007,0.9\nNA,0.4\n=1+1,0.3\nd,0.1\n"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "news.csv").write_text(STORIES)
    return tmp_path


def run_cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def parse_rows(result):
    assert result.exit_code == 0, result.output
    return list(csv.DictReader(io.StringIO(result.stdout)))


def get_error_line(*arguments):
    result = run_cli(*arguments)
    assert result.exit_code != 0
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    return line


def evaluate_as_json(directory, scores, *options):
    (directory / "scores.csv").write_text(scores)
    return json.loads(run_cli("evaluate", "news.csv", "scores.csv", "--json", *options).stdout)


def test_detect_writes_a_row_for_each_story():
    first, second, *_ = rows = parse_rows(run_cli("detect", "news.csv", "--detector", "nn"))
    assert list(first) == ["id", "time", "novelty", "nearest_id", "similarity", "title"]
    assert list(first.values()) == ["007", "2024-03-01T09:00:00Z", "1", "", "", "Storm shuts the port"]
    assert (second["nearest_id"], second["title"]) == ("007", "'=Port still shut by storm")
    assert float(second["novelty"]) == pytest.approx(1 - float(second["similarity"]), abs=1e-7)
    assert len(rows) == 4


def test_reported_threshold_reproduces_reported_cost():
    assert run_cli("detect", SAMPLE, "-o", "scores.csv").output == ""
    best = json.loads(run_cli("evaluate", SAMPLE, "scores.csv", "--json").stdout)["topic_weighted"]
    result = run_cli("evaluate", SAMPLE, "scores.csv", "--json", "--threshold", best["threshold"])
    actual = json.loads(result.stdout)["topic_weighted"]["actual"]
    assert actual == {"cost": best["min_cost"], "p_miss": best["p_miss"], "p_fa": best["p_fa"]}


def test_evaluate_joins_escaped_ids_and_excludes_warm_up(working_directory):
    scores = run_cli("detect", "news.csv", "--detector", "nn", "--warm-up", 2).stdout
    measured = evaluate_as_json(working_directory, scores)["story_weighted"]
    assert (measured["targets"], measured["non_targets"]) == (1, 1)


def test_detect_applies_threshold_from_settings_file(working_directory):
    write_settings(working_directory / "tuned.json", Settings.from_values("kr", {"gamma": 3}), 0.95)
    deployed = run_cli("detect", "news.csv", "--settings", "tuned.json")
    assert [row["alarm"] for row in parse_rows(deployed)] == ["1", "0", "1", "0"]
    assert deployed.stdout == run_cli("detect", "news.csv", "--detector=kr", "--gamma=3", "--threshold=.95").stdout


def test_evaluate_applies_cost_options(working_directory):
    assert evaluate_as_json(working_directory, SCORES, "--threshold", 0.2)["topic_weighted"]["actual"][
        "cost"
    ] == pytest.approx(2.45)
    balanced = evaluate_as_json(working_directory, SCORES, "--threshold", 0.2, "--prior", 0.5, "--false-alarm-cost", 1)
    assert balanced["topic_weighted"]["actual"]["cost"] == pytest.approx(0.5)
    assert "Minimum cost 0.500   Missed  50.0%" in run_cli("evaluate", "news.csv", "scores.csv").stdout


@pytest.mark.parametrize(
    "content",
    [
        "ID;Novelty\r\n007;0,9\r\nNA;0,4\r\n=1+1;0,3\r\nd;0,1\r\n",
        "My scores\n\nnovelty\t id \n1e-1\td\n.3\t=1+1\n\n+0.40\tNA\n 0.9 \t007\n",
        "\n".join(
            json.dumps({"id": story_id, "novelty": novelty})
            for story_id, novelty in [("007", 0.9), ("NA", 0.4), ("=1+1", 0.3), ("d", 0.1)]
        ),
    ],
    ids=["semicolons", "tabs", "json"],
)
def test_evaluate_reads_score_file_variants(working_directory, content):
    assert evaluate_as_json(working_directory, content) == evaluate_as_json(working_directory, SCORES)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (SCORES.replace("0.4", "NaN"), "scores.csv, line 3: the novelty is 'NaN', not a finite number"),
        (SCORES.replace("0.4", "1e999"), "scores.csv, line 3: the novelty is '1e999', not a finite number"),
        (SCORES.replace("0.4", ""), "scores.csv, line 3: the novelty is missing"),
        (SCORES.replace("0.4", '"1,400"'), "could mark decimals or thousands"),
        (SCORES.replace("007", "7"), "scores.csv, line 2: the id '7' is not in news"),
        (SCORES + "d,0.5\n", "scores.csv, line 6: the id 'd' is also on line 5"),
        (SCORES.replace("d,0.1\n", ""), "has no score for 1 story of news"),
        (SCORES.replace("novelty", "score"), "scores.csv: has no column 'novelty'"),
    ],
)
def test_evaluate_rejects_invalid_scores(working_directory, scores, message):
    (working_directory / "scores.csv").write_text(scores)
    assert message in get_error_line("evaluate", "news.csv", "scores.csv")


def test_evaluate_requires_labels(working_directory):
    (working_directory / "scores.csv").write_text(SCORES)
    assert "has no event labels" in get_error_line("evaluate", "news.csv", "scores.csv", "--event-column", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "absent.csv"),
        (["news.csv", "--vlen", "-3"], "--vlen must be an integer"),
        (["news.csv", "--threshold", "nan"], "the threshold must be a finite number"),
        (["news.csv", "--colour"], "--colour"),
        (["news.csv", "-o", "news.csv"], "news.csv: is also an input"),
        (["news.csv", "-o", "absent/out.csv"], "out.csv: cannot be written"),
    ],
)
def test_detect_usage_error_is_one_line(working_directory, arguments, message):
    assert message in get_error_line("detect", *arguments)
    assert (working_directory / "news.csv").read_text() == STORIES


def test_failed_detect_preserves_output(working_directory):
    (working_directory / "out.csv").write_text("earlier")
    get_error_line("detect", "news.csv", "--background", "absent.csv", "-o", "out.csv")
    assert sorted(path.name for path in working_directory.iterdir()) == ["news.csv", "out.csv"]
    assert (working_directory / "out.csv").read_text() == "earlier"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "unexpected_module"),
    [(["--help"], "numpy"), (["detect", "news.csv"], "PySide6"), (["detect", "news.csv"], "scipy.linalg.blas")],
)
def test_commands_do_not_import_unused_modules(arguments, unexpected_module):
    command = [sys.executable, "-X", "importtime", "-m", "nedviewer", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert unexpected_module not in imported
