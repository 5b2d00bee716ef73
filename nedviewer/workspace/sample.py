"""The stored sample design, and the weights that it gives to a review's labels."""

from dataclasses import replace

import numpy as np

from nedviewer.evaluation.sampling import SampleDesign
from nedviewer.review.review import Review
from nedviewer.stream.stream import Stream
from nedviewer.support.errors import CorruptFileError
from nedviewer.workspace.parts import PartData, StoredPart


def _serialize_design(design: SampleDesign | None) -> PartData:
    return {"stories": design.story_indices, "sizes": design.stratum_sizes} if design else {}


def _deserialize_design(data: PartData) -> SampleDesign | None:
    if not data:
        return None
    story_indices, sizes = np.asarray(data["stories"], np.int64), np.asarray(data["sizes"], np.int64)
    if story_indices.shape != (sizes.sum(),) or sizes.min() < 1 or story_indices.min() < 0:
        raise ValueError(f"expected non-negative story indices in non-empty strata of sizes {sizes.tolist()}")
    return SampleDesign(tuple(np.split(story_indices, sizes.cumsum()[:-1])))


SAMPLE_DESIGN = StoredPart[SampleDesign | None]("sample", None, _serialize_design, _deserialize_design)
"""Fixed at the first label of the Sample queue, so that its weights are valid for every run."""


def attach_sample_weights(stream: Stream, review: Review, design: SampleDesign) -> Stream:
    """Return `stream`, which has the corrections of `review`, with the sample weights of `design`.

    It is unchanged until every stratum has a label, and once the whole population is reviewed.
    """
    if (max_index := design.story_indices.max()) >= len(stream):
        raise CorruptFileError(f"the sample has story index {max_index}, but the stream has {len(stream)} stories")
    is_reviewed = np.zeros(len(stream), bool)
    is_reviewed[review.reviewed_indices] = True
    weights = design.compute_weights(is_reviewed, stream.events.is_labelled)
    if weights is None or is_reviewed[design.story_indices].all():
        return stream
    weights[[index for index, story_review in review.story_reviews.items() if story_review.is_presumed]] = np.nan
    return stream.with_events(replace(stream.events, sample_weights=weights))
