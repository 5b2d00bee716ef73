"""The `kr` detector."""

from dataclasses import dataclass

import numpy as np

from nedviewer.detectors.explanation import Query
from nedviewer.detectors.options import option
from nedviewer.detectors.search.exact import NeighbourSearchResult
from nedviewer.detectors.vector_detector import VectorDetector
from nedviewer.detectors.vector_options import VectorOptions
from nedviewer.support.arrays import Floats, Ints
from nedviewer.text.vectors import StoryVector


@dataclass(frozen=True, kw_only=True)
class KernelRegressionOptions(VectorOptions):
    """Vector options, with the kernel's γ."""

    vlen: int = 100
    gamma: float = option(
        50.0,
        "Sharpness γ",
        "How much more the closest stories count. Near 0 all count alike; when large, only the nearest does.",
        minimum=0.001,
        maximum=10_000,
    )


def compute_kernel_weights(cosines: Floats, gamma: float) -> Floats:
    """Return weights proportional to exp(2 · `gamma` · `cosines`) that sum to 1, of shape (stories,)."""
    weights = np.exp(2 * gamma * (cosines - cosines.max(initial=0)))
    return weights / weights.sum()


class KernelRegressionDetector(VectorDetector[KernelRegressionOptions]):
    """Novelty is 1 minus the kernel-weighted mean cosine to the non-empty stories in the window."""

    title = "Kernel regression"
    summary = "Averages the similarity to all earlier stories, with more weight on the closer ones."
    options_type = KernelRegressionOptions

    @property
    def exponent_scale(self) -> float:
        return 2 * self.options.gamma

    def compute_novelty(self, start: int, stop: int, search_result: NeighbourSearchResult) -> Floats:
        return 1 - search_result.means

    def explain_novelty(self, query: Query, vector: StoryVector) -> tuple[float, str, Ints, Floats]:
        story_indices = self.find_window_stories(query)
        cosines = self.compute_cosines(vector, query.story_index)[story_indices]
        contributions = compute_kernel_weights(cosines, self.options.gamma) * cosines
        mean = float(contributions.sum())
        summary = f"Novelty is 1 less a weighted mean of the similarities to {len(story_indices):,} earlier stories."
        return 1 - mean, summary, story_indices, contributions / (mean or 1)
