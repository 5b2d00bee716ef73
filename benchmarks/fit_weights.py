"""Refit the built-in weights of `fused` and `semantic`, and write them to resources/weights/."""

import json
import sys

from benchmarks.quality_data import build_training_variants, fit_variants, read_corpora
from nedviewer.detectors.fused.features import FEATURE_SET
from nedviewer.detectors.fused.model import get_built_in_path
from nedviewer.detectors.registry import list_trainable_detectors


def main() -> None:
    corpora = read_corpora()
    for detector in sys.argv[1:] or list_trainable_detectors():
        model = fit_variants(build_training_variants(detector, corpora))
        weights = zip(model.features, model.weights.tolist(), strict=True)
        stored = {
            "weights": {feature.name: round(weight, 2) for feature, weight in weights},
            "calibration": {
                name: round(getattr(model, name), 3) for name in ("slope", "offset", "centre", "adaptation")
            },
        }
        get_built_in_path(detector, FEATURE_SET).write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")
        print(detector, stored)


if __name__ == "__main__":
    main()
