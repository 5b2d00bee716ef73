"""End-to-end reading and neighbour search in languages other than English."""

import pytest

from tests.support import run_detector

JAPANESE = [
    "東京で震度５の地震が発生",
    "日銀が政策金利を引き上げ",
    "サッカー代表が決勝進出",
    "東京の地震、けが人なし",
    "金利引き上げで円高に",
]
CHINESE = ["四川发生六级地震", "央行宣布下调利率", "国足晋级亚洲杯决赛", "四川地震救援继续", "利率下调后股市上涨"]


@pytest.mark.parametrize("detector", ["nn", "fused"])
@pytest.mark.parametrize("headlines", [JAPANESE, CHINESE], ids=["Japanese", "Chinese"])
def test_unspaced_headlines_find_their_neighbours(read, headlines, detector):
    scores = run_detector(read("\n".join(["headline", *headlines])), detector).scores
    assert scores.neighbours[3:, 0].tolist() == [0, 1]
    assert scores.novelty[3:].max() < scores.novelty[:3].min()


@pytest.mark.parametrize(
    ("language", "first_title", "second_title"),
    [
        ("arabic", "زلزال في اليابان", "انتخابات في فرنسا"),
        ("catalan", "Incendi amb els bombers", "Acord amb els sindicats"),
        ("finnish", "Myrsky on ohi ja laantuu", "Hallitus on koolla ja päättää"),
        ("greek", "Σεισμός στην Κρήτη", "Εκλογές στην Ιταλία"),
        ("hindi", "दिल्ली में बारिश", "संसद में बहस"),
        ("hungarian", "Árvíz van a városban", "Válság van a kormányban"),
        ("indonesian", "Banjir di Jakarta", "Pemilu di Malaysia"),
        ("romanian", "Cutremur în Vrancea", "Alegeri în Franța"),
        ("tamil", "இந்த மழை", "இந்த தேர்தல்"),
        ("turkish", "Deprem İÇİN yardım", "Seçim için karar"),
    ],
)
def test_stop_words_do_not_add_similarity(read, language, first_title, second_title):
    stream = read(f"title\n{first_title}\n{second_title}\n")
    filtered, unfiltered = (
        run_detector(stream, language=language, stop_words=is_enabled).scores for is_enabled in (True, False)
    )
    assert filtered.novelty[1] == 1 > unfiltered.novelty[1]


def test_stemming_and_stop_words_follow_the_language(read):
    stream = read("title\nDie Häuser und der Sturm\nDie Wahl und der Rat\nEin Haus brennt\n")
    german, english = (run_detector(stream, language=language).scores for language in ("german", "english"))
    assert german.novelty[1] == 1 > english.novelty[1]
    assert german.novelty[2] < 1 == english.novelty[2]
