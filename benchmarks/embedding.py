"""The throughput of `semantic`, against ONNX Runtime alone on batches of the same tokens."""

import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.common import get_corpus_path, join_titles_and_texts, measure_best_time, run_detector
from nedviewer.detectors.fused.semantic import SemanticOptions
from nedviewer.readers.read import read_stream
from nedviewer.stream.stream import Stories
from nedviewer.support.progress import Progress
from nedviewer.text.embeddings import cache
from nedviewer.text.embeddings.model_files import TOKENIZER_FILE, resolve_model_files
from nedviewer.text.embeddings.run_model import ENGLISH_MODEL

_PEER_BATCH_SIZE = 32


def main() -> None:
    stories = read_stream(get_corpus_path("events/allsides")).stories
    score = partial(run_detector, detector="semantic")
    with (
        tempfile.TemporaryDirectory() as directory,
        patch.object(cache, "get_cache_directory", lambda: Path(directory)),
    ):
        score(Stories.from_texts(["Storm shuts the port", "Port shut by storm"]))
        for name, function in (
            ("semantic, nothing cached", score),
            ("semantic, all cached", score),
            (f"ONNX Runtime alone, batches of {_PEER_BATCH_SIZE}", _run_onnx_baseline),
        ):
            print(f"{name:40}{len(stories) / measure_best_time(partial(function, stories), 1):8,.0f} articles/s")


def _run_onnx_baseline(stories: Stories) -> None:
    """Embed `stories` directly. The detector has already imported ONNX Runtime, with telemetry disabled."""
    import onnxruntime
    from tokenizers import Padding, Tokenizer, Truncation

    options = SemanticOptions()
    files = resolve_model_files(ENGLISH_MODEL, Progress())
    tokenizer = Tokenizer.from_file(str(files.directory / TOKENIZER_FILE))
    tokenizer.padding, tokenizer.truncation = Padding(), Truncation(max_length=options.tokens)
    compiled, session = (
        tokenizer.compile(),
        onnxruntime.InferenceSession(files.directory / files.reference.network_file),
    )
    texts = join_titles_and_texts(stories)
    for start in range(0, len(texts), _PEER_BATCH_SIZE):
        batch = compiled.encode_batch(texts[start : start + _PEER_BATCH_SIZE])
        ids, mask = (
            np.array([getattr(encoding, attribute) for encoding in batch], np.int64)
            for attribute in ("ids", "attention_mask")
        )
        session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})


if __name__ == "__main__":
    main()
