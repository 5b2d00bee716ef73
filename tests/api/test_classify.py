import pandas as pd
import pytest
from sklearn.metrics import f1_score

import nedviewer


@pytest.fixture(scope="module")
def stories():
    return pd.read_json(nedviewer.SAMPLE, lines=True, dtype=False)


@pytest.mark.slow
def test_classification_metrics_agree_with_predictions(stories):
    table = nedviewer.classify(stories, weighting=["tf", "chi2"], k=5)
    classification, row = nedviewer.Classification(stories, k=5), table.loc["kNN · χ²"]
    predictions = classification.predictions(weighting="chi2")
    true, predicted = predictions["true"].str[0], predictions["predicted"].str[0]
    assert row.macro_f1 == pytest.approx(f1_score(true, predicted, average="macro"))
    assert true.tolist() == stories.set_index("id").category[predictions["id"]].tolist()
    assert not set(predictions["id"]) & set(predictions["voters"].map(list).sum())
    assert classification.confusion(weighting="chi2").equals(pd.crosstab(true, predicted))
    assert (
        classification.by_k(weighting="chi2")[5]
        == classification.by_features(weighting="chi2").iloc[-1]
        == row.micro_f1
    )
    assert "vote" in classification.heaviest_terms(5, "Politics")["chi2"].tolist()


@pytest.mark.slow
def test_saved_models_load_in_detect(stories, tmp_path):
    classification, baseline = nedviewer.Classification(stories), nedviewer.detect(stories, "nn").novelty
    classification.save_model(tmp_path / "metric", metric="lda")
    classification.save_topics(tmp_path / "topics")
    for detector, name in (("nn", "metric"), ("topic-conditioned", "topics")):
        learned = nedviewer.detect(stories, detector, model=tmp_path / name).novelty
        assert 0.5 < learned.corr(baseline) < 0.999


def test_classify_reports_invalid_arguments(stories):
    with pytest.raises(TypeError, match="weigthing"):
        nedviewer.classify(stories, weigthing="tf")
    with pytest.raises(nedviewer.InputError, match="no class 'Weather'"):
        nedviewer.Classification(stories).heaviest_terms(of_class="Weather")
    with pytest.warns(nedviewer.InputNotice, match="only one story"):
        nedviewer.classify(stories, classes="event")
