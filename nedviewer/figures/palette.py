"""The light and dark palettes of the window, the report and exported figures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Colours:
    """A palette of "#rrggbb" colours. The outcome and series hues are distinguishable with colour blindness."""

    window: str  # behind the cards
    panel: str  # cards, plots and tables
    raised: str
    hover: str
    pressed: str
    border: str  # hairlines and plot grids
    outline: str  # the edges of controls, and plot axes
    text: str
    muted: str  # secondary text and tick labels
    faint: str  # disabled text
    accent: str  # the threshold, the selection and the main action
    on_accent: str
    fill: str  # the accent, dark enough for a white tick
    selection: str
    highlight: str  # behind shared terms, and stories whose outcome has just changed
    shared_term: str  # behind the term with the largest share of a similarity
    danger: str
    danger_wash: str
    hit: str
    miss: str
    false_alarm: str
    correct_reject: str
    unjudged: str
    unjudged_alarm: str
    series: tuple[str, ...]


LIGHT = Colours(
    window="#f4f5f7",
    panel="#ffffff",
    raised="#ffffff",
    hover="#f3f4f7",
    pressed="#e7e9ee",
    border="#e6e8ec",
    outline="#d3d7de",
    text="#1c2029",
    muted="#646b78",
    faint="#a3a9b4",
    accent="#3563e9",
    on_accent="#ffffff",
    fill="#3563e9",
    selection="#e4ecfe",
    highlight="#fff0bd",
    shared_term="#ffc629",
    danger="#b9301c",
    danger_wash="#fde9e5",
    hit="#2a9d8f",
    miss="#c2257f",
    false_alarm="#e07b00",
    correct_reject="#9aa6b8",
    unjudged="#c3c8d1",
    unjudged_alarm="#6683c4",
    series=("#3563e9", "#e07b00", "#12977f", "#c2257f", "#7a5bd6", "#3fa9dc", "#8f6b32", "#5b6472"),
)

DARK = Colours(
    window="#15171c",
    panel="#1e2128",
    raised="#3a3f4b",
    hover="#262a33",
    pressed="#292d37",
    border="#2b2f39",
    outline="#3c424e",
    text="#e5e8ee",
    muted="#9ca4b2",
    faint="#646c7a",
    accent="#7c9fff",
    on_accent="#10172b",
    fill="#4a72e8",
    selection="#283453",
    highlight="#504420",
    shared_term="#7d6210",
    danger="#ff9585",
    danger_wash="#43262a",
    hit="#45b8a8",
    miss="#f272b6",
    false_alarm="#f5a53c",
    correct_reject="#68758a",
    unjudged="#4d5461",
    unjudged_alarm="#8ba2d6",
    series=("#7c9fff", "#f5a53c", "#45c4a8", "#f272b6", "#ae98f2", "#72cbf2", "#c7a56c", "#a9b1bf"),
)
