import io
import json

import pandas as pd
import pytest
from click.testing import CliRunner

from nedviewer.cli.main import main
from nedviewer.support.files import SAMPLE


def run_cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def parse_table(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_sweep_row_matches_detect_and_evaluate(tmp_path):
    rows = parse_table(
        run_cli("sweep", SAMPLE, "--detector", "nn,kr", "--vlen", "10, 0", "--warm-up", 20, "--prior", 0.2)
    )
    assert rows[["detector", "vlen"]].to_numpy().tolist() == [["nn", 10], ["nn", 0], ["kr", 10], ["kr", 0]]
    run_cli("detect", SAMPLE, "--detector", "kr", "--vlen", 10, "--warm-up", 20, "-o", tmp_path / "scores.csv")
    summary = json.loads(run_cli("evaluate", SAMPLE, tmp_path / "scores.csv", "--json", "--prior", 0.2).stdout)
    for weighting in ("topic", "story"):
        for name in ("min_cost", "threshold", "p_miss", "p_fa"):
            assert rows[f"{weighting}_{name}"][2] == pytest.approx(summary[f"{weighting}_weighted"][name])


def test_both_option_sweeps_boolean_flags():
    rows = parse_table(run_cli("sweep", SAMPLE, "--detector", "nn", "--no-stem", "--both", "stop-words"))
    assert rows[["stem", "stop_words"]].to_numpy().tolist() == [[False, True], [False, False]]


@pytest.mark.slow
def test_paper_option_sweeps_published_settings():
    rows = parse_table(run_cli("sweep", SAMPLE, "--paper"))
    assert (len(rows), (rows.score != "paper").sum()) == (78, 47)
    assert rows.topic_min_cost.between(0, 1).all()


def test_failed_setting_writes_error_row_and_exits_1(tmp_path):
    output_path = tmp_path / "out.csv"
    result = run_cli("sweep", SAMPLE, "--detector", "nn", "--idf", "static", "--warm-up", "30,9999", "-o", output_path)
    assert result.exit_code == 1
    assert "1 of 2 settings failed" in result.stderr
    rows = pd.read_csv(output_path)
    assert rows.topic_min_cost.notna().tolist() == rows.error.isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--vlen", "10,ten"], "--vlen must be an integer"),
        (["--detector", "nn,best"], "--detector must be one of"),
        (["--detector", "nn", "--gamma", "1,2"], "--gamma is not an option of nn"),
        (["--paper", "--vlen", "10"], "--paper sets the detectors"),
        (["--event-column", ""], "a sweep needs event labels"),
        (["--background", "missing.csv"], "missing.csv"),
    ],
)
def test_invalid_options_print_one_line_and_write_nothing(tmp_path, arguments, message):
    result = run_cli("sweep", SAMPLE, *arguments, "-o", tmp_path / "out.csv")
    assert result.exit_code != 0
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_sweep_rejects_input_as_output(tmp_path):
    input_path = tmp_path / "news.jsonl"
    input_path.write_bytes(SAMPLE.read_bytes())
    assert "would be overwritten" in run_cli("sweep", input_path, "-o", input_path).stderr
    assert input_path.read_bytes() == SAMPLE.read_bytes()
