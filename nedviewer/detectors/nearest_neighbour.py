"""The `nn` detector."""

import numpy as np

from nedviewer.detectors.explanation import Query
from nedviewer.detectors.search.exact import NeighbourSearchResult
from nedviewer.detectors.vector_detector import VectorDetector, get_top_indices
from nedviewer.detectors.vector_options import VectorOptions
from nedviewer.support.arrays import Floats, Ints
from nedviewer.text.vectors import StoryVector


class NearestNeighbourDetector(VectorDetector[VectorOptions]):
    """Novelty is 1 minus the largest cosine to a story in the window."""

    title = "Nearest neighbour"
    summary = "A story is new when no earlier story is much like it."
    options_type = VectorOptions

    def compute_novelty(self, start: int, stop: int, search_result: NeighbourSearchResult) -> Floats:
        return 1 - search_result.cosines[:, 0]

    def explain_novelty(self, query: Query, vector: StoryVector) -> tuple[float, str, Ints, Floats]:
        history_start = self.get_history_start(query)
        cosines = self.compute_cosines(vector, query.story_index)[history_start:]
        top_indices = get_top_indices(cosines, 1)
        summary = "Novelty is 1 less the similarity to the closest earlier story."
        return 1 - float(cosines[top_indices].sum()), summary, history_start + top_indices, np.ones(len(top_indices))
