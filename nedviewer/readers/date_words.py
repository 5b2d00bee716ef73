"""The words of dates, in lower case: English, and other languages from Babel's locale data."""

import re
from collections.abc import Mapping, Set
from functools import cache
from typing import NamedTuple

WORD = re.compile(r"[^\W\d_]+")

# Croatian is omitted: its "listopada" is October, but November in Polish.
_LOCALES = "de de_AT fr es it nl pt ca ro ru uk bg pl cs sv da nb fi hu el tr id ar zh ja ko"
_MERIDIEMS = {"上午": "a", "下午": "p", "午前": "a", "午後": "p", "오전": "a", "오후": "p"}
# Common abbreviations that the locale data lacks.
_EXTRA_MONTHS = {"mrz": 3, "fév": 2}
_ENGLISH_MONTHS = "january february march april may june july august september october november december"
_ENGLISH_WEEKDAYS = (
    "monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat sun"
)
_ENGLISH_CONNECTIVES = "t at on of the st nd rd th"
_OTHER_CONNECTIVES = (
    "er le à um uhr den de del a la las às º alle ore om kl klo o r roku в г года р року 年 月 日 년 월 일"
)


class DateWords(NamedTuple):
    """`months` maps a name to its number, and `meridiems` a word to "a" or "p"."""

    months: Mapping[str, int]
    weekdays: Set[str]
    connectives: Set[str]
    meridiems: Mapping[str, str]


ENGLISH_WORDS = DateWords(
    {name[:length]: month for month, name in enumerate(_ENGLISH_MONTHS.split(), 1) for length in (3, None)}
    | {"sept": 9},
    set(_ENGLISH_WEEKDAYS.split()),
    set(_ENGLISH_CONNECTIVES.split()),
    {},
)


@cache
def load_locale_words() -> DateWords:
    """Return the words of all supported languages, with month names in every grammatical form."""
    from babel import Locale

    months, weekdays = dict[str, int](), set(ENGLISH_WORDS.weekdays)
    for locale in map(Locale.parse, _LOCALES.split()):
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for month, name in locale.months[context][width].items():
                    # Catalan has "de març", and Chinese "3月".
                    if not re.search(r"\d", name):
                        months.setdefault(WORD.findall(name.lower())[-1], month)
                weekdays.update(WORD.findall(" ".join(locale.days[context][width].values()).lower()))
    connectives = {*ENGLISH_WORDS.connectives, *_OTHER_CONNECTIVES.split()}
    return DateWords({**months, **_EXTRA_MONTHS, **ENGLISH_WORDS.months}, weekdays, connectives, _MERIDIEMS)
