"""Language-specific normalisation, stop words and stemming."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

import Stemmer

from nedviewer.support.files import RESOURCES

LANGUAGES = {
    "ar": "arabic", "ca": "catalan", "zh": "chinese", "da": "danish", "nl": "dutch", "en": "english",
    "fi": "finnish", "fr": "french", "de": "german", "el": "greek", "hi": "hindi", "hu": "hungarian",
    "id": "indonesian", "it": "italian", "ja": "japanese", "no": "norwegian", "pt": "portuguese",
    "ro": "romanian", "ru": "russian", "es": "spanish", "sv": "swedish", "ta": "tamil", "tr": "turkish",
}  # fmt: skip
"""The languages that have a stop list, a stemmer or bigrams, by ISO 639-1 code."""
LANGUAGE_CODES = {name: code for code, name in LANGUAGES.items()}
AUTO_LANGUAGE = "auto"
"""The `language` under which each story's language is identified."""
FIRST_TOKENIZER_VERSION, TOKENIZER_VERSION = 1, 2
"""Version 1 is that of release 0.1.0. Version 2 keeps acronyms that spell a stop word, and joins initials."""

_ELIDING_LANGUAGES = {"catalan", "french", "italian"}
_ELIDED_WORD = re.compile(r"\n(?:[cdjlmnst]|\w{0,6}qu|\w{0,3}ll|un)'")
_THOUSANDS_COMMA = re.compile(r",(?=\d{3}(?!\d))")
_PERIOD_IN_INITIALS = re.compile(r"\.(?!\d)")
_POSSESSIVE = re.compile(r"['’]s$")
_ACRONYM_LENGTHS = range(2, 5)
# Surface forms of stop words that are terms even where the rule for acronyms does not apply.
_NAMES_BY_LANGUAGE = {"english": {"May", "US"}}


def get_language_name(code: str) -> str:
    """Return the English name for the ISO 639 `code`, or `code` itself if it is not in `LANGUAGES`."""
    return LANGUAGES[code].title() if code in LANGUAGES else code


@dataclass(frozen=True)
class TokenizerOptions:
    """The options that map words to terms."""

    language: str = AUTO_LANGUAGE
    stem: bool = True
    stop_words: bool = True
    version: int = TOKENIZER_VERSION

    def to_dict(self) -> dict[str, str | int]:
        """Return the values by option name, which is also their key in a model file."""
        return {"language": self.language, "stem": self.stem, "stop_words": self.stop_words, "tokenizer": self.version}

    def convert_forms(self, forms: list[str], language_code: str, is_upper_case: bool) -> tuple[list[str], list[str]]:
        """Return the word to display and the term for each of the surface `forms`. A stop word's term is "".

        `language_code` is that of their story. `is_upper_case` is whether their text is mostly in capitals, so that
        capitals do not indicate an acronym.
        """
        language = LANGUAGES.get(language_code, "")
        words = _normalise_forms(forms, language)
        dotted_indices = [index for index, word in enumerate(words) if "." in word]
        if self.version == FIRST_TOKENIZER_VERSION:
            terms = self._convert_words(words, language)
            for index in dotted_indices:
                terms[index] = terms[index] and words[index]
            return words, terms
        initials_indices = {index for index in dotted_indices if _PERIOD_IN_INITIALS.search(words[index])}
        for index in initials_indices:
            words[index] = _PERIOD_IN_INITIALS.sub("", words[index])
        terms, names = self._convert_words(words, language), _NAMES_BY_LANGUAGE.get(language, ())
        for index in initials_indices.union(index for index, term in enumerate(terms) if not term):
            form = _POSSESSIVE.sub("", forms[index])
            is_acronym = not is_upper_case and form.isupper() and len(form) in _ACRONYM_LENGTHS
            if is_acronym or form in names or index in initials_indices:
                words[index], terms[index] = form, terms[index] or words[index]
        return words, terms

    def _convert_words(self, words: list[str], language: str) -> list[str]:
        stems = words
        if self.stem and language in Stemmer.algorithms():
            stems = Stemmer.Stemmer(language, 0).stemWords(words)
        stop_words = _load_stop_words(language) if self.stop_words else frozenset()
        return ["" if word in stop_words else stem for word, stem in zip(words, stems, strict=True)]


def _normalise_forms(forms: list[str], language: str) -> list[str]:
    """Return `forms` in lower case, without possessives, elided articles and thousands separators."""
    lines = unicodedata.normalize("NFKC", "\n".join(forms) + "\n").replace("İ", "i")
    if language == "turkish":
        lines = lines.replace("I", "ı")
    lines = lines.lower().replace("’", "'").replace("\xad", "")
    lines = _THOUSANDS_COMMA.sub("", lines).replace("'s\n", "\n")
    if language in _ELIDING_LANGUAGES:
        lines = _ELIDED_WORD.sub("\n", "\n" + lines)[1:]
    return lines.split("\n")[:-1]


@cache
def _load_stop_words(language: str) -> frozenset[str]:
    path = RESOURCES / "stop_words" / f"{language}.txt"
    return frozenset(path.read_text(encoding="utf-8").split() if path.exists() else ())
