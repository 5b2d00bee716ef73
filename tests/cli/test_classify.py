import json
import shutil

import pytest
from click.testing import CliRunner

from nedviewer.cli.main import main
from nedviewer.support.files import SAMPLE
from tests.support import get_shared_file


def run_cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def classify_as_json(*arguments):
    return json.loads(run_cli("classify", *arguments, "--json").stdout)


@pytest.mark.slow
def test_json_metrics_match_for_single_and_multiple_methods():
    single = classify_as_json(SAMPLE, "--weighting", "ig", "-k", 3, "--features", 300, "--curves", "--confusion")
    assert 0 < single["inter_similarity"] < single["intra_similarity"] < single["macro_f1"] < 1
    assert single["by_k"]["3"] == single["by_features"]["300"] == single["micro_f1"]
    counts = single["confusion"]["counts"]
    assert sum(row[index] for index, row in enumerate(counts)) / single["test"] == pytest.approx(single["micro_f1"])
    list_options = "--weighting", "tf, IG", "--metric", "cosine,pca", "--classifier", "knn,nb"
    by_method = {
        record["method"]: record for record in classify_as_json(SAMPLE, *list_options, "-k", 3, "--features", 300)
    }
    assert len(by_method) == 6
    assert by_method["kNN · IG"]["micro_f1"] == single["micro_f1"]


def test_seed_determines_split():
    assert classify_as_json(SAMPLE) == classify_as_json(SAMPLE) != classify_as_json(SAMPLE, "--seed", 1)


def test_text_output_matches_json_and_warnings_go_to_stderr():
    options = SAMPLE, "--classes", "events", "--split", "time", "--terms", 3, "--curves", "--confusion"
    result, record = run_cli("classify", *options), classify_as_json(*options)
    assert f"kNN · tf-idf    {record['micro_f1']:.2%}" in result.stdout
    assert ", ".join(record["heaviest_terms"]) in result.stdout
    assert "Left out for having only one story" in result.stderr


@pytest.mark.parametrize(("flag", "detector"), [("--save-model", "kr"), ("--save-topics", "topic-conditioned")])
def test_saved_model_changes_detection(tmp_path, flag, detector):
    model = tmp_path / "model.nedmodel"
    assert "Saved" in run_cli("classify", SAMPLE, "--weighting", "tfidf-ie", flag, model).stderr
    learned = run_cli("detect", SAMPLE, "--detector", detector, "--model", model)
    assert learned.exit_code == 0
    assert learned.stdout != run_cli("detect", SAMPLE, "--detector", "kr").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--metric", "manhattan"], "--metric must be one of"),
        (["--metric", "lda", "--classifier", "nb"], "needs term weights"),
        (["--test-share", "1"], "--test-share must be"),
        (["-k", "-1"], "-k must be"),
        (["--category-column", ""], "no story has a label"),
        (["--save-model", "m"], "no model to save"),
        (["--save-model", "m", "--weighting", "ig,chi2"], "one method"),
        (["--save-model", "m", "--save-topics", "m", "--weighting", "ig"], "a file each"),
        (["--save-topics", "news.jsonl"], "is also an input"),
    ],
)
def test_invalid_options_print_one_line_and_write_nothing(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "news.jsonl")
    result = run_cli("classify", "news.jsonl", *options)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [SAMPLE.read_bytes()]


@pytest.mark.slow
def test_ohscal_reaches_published_f1():
    options = "--no-stem", "--no-stop-words", "--weighting", "tfidf,tfidf-ie", "--classifier", "knn,svm,nb"
    records = classify_as_json(get_shared_file("categories/ohscal.jsonl.gz"), *options)
    for record, published in zip(records, (66.39, 71.03, 68.61, 68.28, 73.42, 70.95), strict=True):
        assert 100 * record["micro_f1"] >= published
