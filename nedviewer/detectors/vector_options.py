"""The options of every detector that compares tf-idf vectors."""

from dataclasses import dataclass

from nedviewer.detectors.options import OptionKind, Options, option
from nedviewer.support.errors import OptionError, OptionRef
from nedviewer.text.languages import (
    AUTO_LANGUAGE,
    FIRST_TOKENIZER_VERSION,
    LANGUAGES,
    TOKENIZER_VERSION,
    TokenizerOptions,
)

LANGUAGE_CHOICES = {AUTO_LANGUAGE: "Automatic"} | {name: name.title() for name in LANGUAGES.values()}


@dataclass(frozen=True, kw_only=True)
class LanguageOptions(Options):
    """The tokenizer's options."""

    language: str = option(
        AUTO_LANGUAGE,
        "Language",
        "The language of the stemmer and the stop words. By default it is identified for each story.",
        choices=LANGUAGE_CHOICES,
        aliases=LANGUAGES,
        legacy_default="english",
        advanced=True,
    )
    stem: bool = option(True, "Stem words", 'Treat "strike", "strikes" and "striking" as one term.', advanced=True)
    stop_words: bool = option(True, "Drop stop words", 'Leave out words such as "the" and "of".', advanced=True)
    tokenizer: int = option(
        TOKENIZER_VERSION,
        "Tokenizer version",
        'Version 1, which files of release 0.1.0 keep, drops "US" and "WHO" as stop words. Version 2 keeps them.',
        minimum=FIRST_TOKENIZER_VERSION,
        maximum=TOKENIZER_VERSION,
        legacy_default=FIRST_TOKENIZER_VERSION,
        advanced=True,
    )

    @property
    def tokenizer_options(self) -> TokenizerOptions:
        return TokenizerOptions(self.language, self.stem, self.stop_words, self.tokenizer)


@dataclass(frozen=True, kw_only=True)
class TextOptions(LanguageOptions):
    """The base class of every detector's options."""

    window: str = option(
        "",
        "History",
        "How far back to look: a number of stories (5000) or a time span (7d, 12h). By default, all the way.",
        kind=OptionKind.WINDOW,
    )
    ignore: str = option(
        "",
        "Ignore",
        "Terms and passages to remove from every story, one on each line, in any letter case and spacing.",
        kind=OptionKind.LINES,
    )


@dataclass(frozen=True, kw_only=True)
class VectorOptions(TextOptions):
    """Text options, with the tf-idf weighting."""

    vlen: int = option(0, "Terms kept", "Keep only this many of each story's heaviest terms (vlen). 0 keeps all.")
    tf: str = option(
        "raw",
        "Repeated words",
        "Weigh a term by its count in the story (raw tf), or by 1 + ln(count) (log tf).",
        choices={"raw": "Count in full", "log": "Count less and less"},
        advanced=True,
    )
    idf: str = option(
        "adaptive",
        "Word rarity",
        "Learn how rare each word is as stories arrive (adaptive idf), or fix it from a background corpus or "
        "a warm-up (static idf).",
        choices={"adaptive": "Keep learning", "static": "Fix at the start"},
        advanced=True,
    )
    background: str = option(
        "",
        "Background",
        "A file of other stories that shows how rare each word is. They are never anyone's neighbours.",
        kind=OptionKind.FILE,
        advanced=True,
    )
    warm_up: int = option(
        0, "Warm-up", "Leave this many opening stories unscored, and learn word rarity from them.", advanced=True
    )
    model: str = option(
        "",
        "Model",
        "A term weighting or metric learned from labels, on the Metrics page or by nedviewer classify.",
        kind=OptionKind.FILE,
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.idf == "static" and not (self.background or self.warm_up):
            raise OptionError(
                t"{OptionRef('idf', 'static')} needs stories to learn from: "
                t"set {OptionRef('background')} or {OptionRef('warm_up')}"
            )
