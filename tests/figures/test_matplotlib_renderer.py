from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from nedviewer.figures.figure import Axis, Figure
from nedviewer.figures.marks import Area, Bars, Line, Marker, Points, Rule, ScatterMark, Text
from nedviewer.figures.matplotlib_renderer import save_figure
from nedviewer.figures.palette import LIGHT
from nedviewer.figures.raster import rasterise_markers
from nedviewer.support.errors import InputError

MARKUP_TITLE = "<b>$x^$ & 東京</b>"
ALL_MARKS_FIGURE = Figure(
    MARKUP_TITLE,
    Axis("across"),
    Axis("up", "log"),
    [
        Line([0, 1, 2], [1, np.nan, 9], colour=0, name="_a line"),
        Area([0, 1, 1], [1, 1, 2], colour=1),
        Bars([2, 3], [2.5, 3.5], 1, [3, 4], colour=2, name="bars"),
        Points([1], [5], colour=3, shape="cross"),
        ScatterMark(np.array([3.0, 4]), np.array([8.0, 9]), np.array([0, -1]), [Marker(colour=4, name="cloud")]),
        Rule("x", 1.5, "1.5", colour=5),
        Text(1, 7, "words"),
    ],
)


@pytest.mark.slow
def test_png_contains_every_mark_type(tmp_path):
    save_figure(ALL_MARKS_FIGURE, tmp_path / "figure.png")
    pixels = imread(tmp_path / "figure.png")[..., :3]
    assert all((np.abs(pixels - to_rgb(colour)).max(axis=2) < 0.01).any() for colour in LIGHT.series[:6])


def test_svg_preserves_text_elements(tmp_path):
    save_figure(ALL_MARKS_FIGURE, tmp_path / "figure.svg")
    texts = {element.text for element in ElementTree.parse(tmp_path / "figure.svg").findall(".//{*}text")}
    assert {MARKUP_TITLE, "_a line", "bars", "cloud", "words", "1.5", "across"} <= texts


@pytest.mark.slow
def test_suffix_selects_file_format(tmp_path):
    save_figure(ALL_MARKS_FIGURE, tmp_path / "figure.PDF")
    assert (tmp_path / "figure.PDF").read_bytes().startswith(b"%PDF")
    with pytest.raises(InputError, match=r"must end in \.png, \.svg or \.pdf"):
        save_figure(ALL_MARKS_FIGURE, tmp_path / "figure.jpg")


@pytest.mark.slow
def test_svg_of_100k_points_is_under_1_mb(tmp_path):
    x, y = np.random.default_rng(0).random((2, 100_000))
    scatter = ScatterMark(x, y, np.zeros(len(x), np.int8), [Marker()])
    save_figure(Figure("crowd", Axis(), Axis(), [scatter]), tmp_path / "figure.svg")
    assert (tmp_path / "figure.svg").stat().st_size < 1_000_000


def test_rasterising_in_strips_matches_naive_painting():
    rng = np.random.default_rng(0)
    columns, rows = rng.integers(-5, 45, (2, 300)).astype(np.int16)
    sprite_indices = rng.integers(-1, 3, 300).astype(np.int8)
    colours, radii = np.array([0xFF0000FF, 0xFF00FF00, 0xFFFF0000], np.uint32), np.array([2, 1, 0])
    expected = np.zeros((40, 40), np.uint32)
    y, x = np.indices(expected.shape)
    for point in np.argsort(sprite_indices)[np.count_nonzero(sprite_indices < 0) :]:
        covered_mask = np.maximum(abs(x - columns[point]), abs(y - rows[point])) <= radii[sprite_indices[point]]
        expected[covered_mask] = colours[sprite_indices[point]]
    image = np.ones((40, 40), np.uint32)
    for top, bottom in ((13, 40), (0, 7), (5, 13)):
        rasterise_markers(
            image, top, bottom, columns, rows, sprite_indices, np.repeat(colours, 25).reshape(3, 5, 5), radii
        )
    assert (image == expected).all()
