"""Document frequencies from a background corpus."""

import threading
from dataclasses import replace
from pathlib import Path

import numpy as np

from nedviewer.detectors.base import DetectorState
from nedviewer.readers.options import ReadOptions
from nedviewer.readers.read import read_stream
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.counts import TermCounts
from nedviewer.text.languages import TokenizerOptions
from nedviewer.text.vectors import TermTable, TfidfWeighting


class BackgroundCorpus:
    """The document frequencies of the file at `path`, counted once for all the runs that use it."""

    def __init__(self, path: Path, tokenizer_options: TokenizerOptions) -> None:
        self._path, self._tokenizer_options = path, tokenizer_options
        self._arrays: DetectorState = {}
        self._lock = threading.Lock()

    @classmethod
    def from_path(cls, corpus: Corpus, path: Path, tokenizer_options: TokenizerOptions) -> BackgroundCorpus:
        """Return the instance that runs on `corpus` share for `path` and `tokenizer_options`."""
        modification_time = path.exists() and path.stat().st_mtime_ns
        return corpus.get_or_create(
            (cls, path, modification_time, tokenizer_options), lambda: cls(path, tokenizer_options)
        )

    def count_frequencies(self, progress: Progress) -> DetectorState:
        """Return the arrays that `with_background` reads. The first call reports to `progress`."""
        with self._lock:
            if not self._arrays:
                # Story order is irrelevant, so the time column is not parsed.
                stories = read_stream(self._path, ReadOptions({"time": ""}), progress).stories
                counts = TermCounts(Corpus(stories), self._tokenizer_options)
                self._arrays = {
                    "frequencies": np.bincount(counts.get_rows(len(stories), progress).terms),
                    "terms": np.frombuffer("\n".join(counts.vocabulary.terms).encode(), np.uint8),
                    "size": np.array([len(stories)]),
                }
            return self._arrays


def with_background(weighting: TfidfWeighting, arrays: DetectorState) -> TfidfWeighting:
    """Return `weighting` with the story count and document frequencies in the background's `arrays`."""
    terms, frequencies = arrays["terms"].tobytes(), arrays["frequencies"]
    values = dict(zip(terms.decode().split("\n"), frequencies.tolist(), strict=False))
    table = TermTable((terms, frequencies.tobytes()), values, 0)
    return replace(weighting, background_size=int(arrays["size"][0]), background=table)
