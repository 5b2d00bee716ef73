import numpy as np

from nedviewer.figures.marks import Marker, ScatterMark


def test_only_numerous_markers_shrink_and_fade():
    scatter = ScatterMark(np.zeros(0), np.zeros(0), np.zeros(0, np.int8), [Marker(size=9), Marker(size=9)])
    assert [(marker.size, marker.opacity) for marker in scatter.fit_markers([0, 50], 80_000)] == [(9, 1), (9, 1)]
    numerous, rare = scatter.fit_markers([40_000, 50], 80_000)
    assert numerous.size < 2 and numerous.opacity < 1
    assert (rare.size, rare.opacity) == (4.5, 1)
