"""The application's colours, fonts, icons and presentation scale."""

from dataclasses import asdict
from functools import cache, lru_cache
from string import Template
from typing import Literal, cast

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontMetrics, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication

from nedviewer.figures.palette import DARK, LIGHT, Colours
from nedviewer.support.files import RESOURCES

ThemeMode = Literal["system", "light", "dark"]
ICON_DIRECTORY = RESOURCES / "icons"
_PRESENTATION_SCALE = 1.3
_ICON_PIXELS = 96
_DISABLED_ICON_COLOUR = "#58858b97"
_TEXT_PIXELS = {"small": 11.5, "body": 13, "large": 15, "huge": 19}


class Theme(QObject):
    """Styles `app`. Standard widgets update automatically, and custom-painted widgets must handle `changed`."""

    changed = Signal()

    def __init__(self, app: QApplication) -> None:
        super().__init__(app)
        self._app = app
        self.mode: ThemeMode = "system"
        self.is_presenting = False
        self.colours: Colours = LIGHT
        self._family = "Inter" if QFontDatabase.hasFamily("Inter") else app.font().family()
        app.setStyle("Fusion")
        app.styleHints().colorSchemeChanged.connect(self._apply_style)
        self._apply_style()

    @property
    def scale(self) -> float:
        """The scale factor for fonts and markers."""
        return _PRESENTATION_SCALE if self.is_presenting else 1.0

    @property
    def line_width(self) -> float:
        return 3.0 if self.is_presenting else 1.5

    def scale_px(self, size: float) -> int:
        """Return `size` multiplied by `scale`, in integer pixels."""
        return round(size * self.scale)

    def get_font(self, size: str = "body", *, bold: bool = False) -> QFont:
        """Return the shared font of `size` ("small", "body", "large" or "huge"), optionally `bold`.

        Do not modify it.
        """
        return _create_font(self._family, self.scale_px(_TEXT_PIXELS[size]), bold)

    def measure_text(self, text: str, size: str = "body", *, bold: bool = False) -> int:
        """Return the cached pixel width of `text` in the font of `size`, optionally `bold`."""
        return _measure_text(text, self._family, self.scale_px(_TEXT_PIXELS[size]), bold)

    def get_series_colour(self, index: int) -> str:
        """Return the colour of the run, method or group at `index`, cycling through the palette."""
        return self.colours.series[index % len(self.colours.series)]

    def get_icon(self, name: str, colour: str | None = None) -> QIcon:
        """Return the icon `name` from resources/icons, in `colour` or else in a grey that suits both themes."""
        return _load_icon(name, colour)

    def set_mode(self, mode: ThemeMode) -> None:
        """Apply the light or dark palette, or the system's, according to `mode`."""
        if mode != self.mode:
            self.mode = mode
            self._apply_style()

    def set_presenting(self, presenting: bool) -> None:
        """Enable presentation mode if `presenting`, and disable it otherwise."""
        if presenting != self.is_presenting:
            self.is_presenting = presenting
            self._apply_style()

    def _apply_style(self) -> None:
        system_is_dark = self._app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.colours = DARK if self.mode == "dark" or (self.mode == "system" and system_is_dark) else LIGHT
        sizes = {name: f"{self.scale_px(size)}px" for name, size in {**_TEXT_PIXELS, "line": 18}.items()}
        template = Template((RESOURCES / "window.qss").read_text(encoding="utf-8"))
        self._app.setStyleSheet("")  # Clearing first is five times faster than replacing the style sheet directly.
        self._app.setPalette(_create_palette(self.colours))
        self._app.setFont(self.get_font())
        self._app.setStyleSheet(template.substitute(asdict(self.colours), **sizes, icons=ICON_DIRECTORY.as_posix()))
        self.changed.emit()


@cache
def _create_font(family: str, pixel_size: int, bold: bool) -> QFont:
    font = QFont(family)
    font.setPixelSize(pixel_size)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return font


@lru_cache(maxsize=1000)
def _measure_text(text: str, family: str, pixel_size: int, bold: bool) -> int:
    return QFontMetrics(_create_font(family, pixel_size, bold)).horizontalAdvance(text)


@cache
def _load_icon(name: str, colour: str | None) -> QIcon:
    icon = QIcon(str(ICON_DIRECTORY / f"{name}.svg"))
    if colour:
        return QIcon(_tint_icon(icon, colour))
    # Qt's default disabled icon is paler, and so more prominent in the dark theme.
    stateful_icon = QIcon(icon.pixmap(_ICON_PIXELS))
    stateful_icon.addPixmap(_tint_icon(icon, _DISABLED_ICON_COLOUR), QIcon.Mode.Disabled)
    return stateful_icon


def _tint_icon(icon: QIcon, colour: str) -> QPixmap:
    pixmap = icon.pixmap(_ICON_PIXELS)
    with QPainter(pixmap) as painter:
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
        painter.fillRect(pixmap.rect(), QColor(colour))
    return pixmap


def _create_palette(colours: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.panel), QColor(colours.window))
    for name, colour in {
        role.Base: colours.panel,
        role.AlternateBase: colours.hover,
        role.Highlight: colours.accent,
        role.HighlightedText: colours.on_accent,
        role.Link: colours.accent,
        role.PlaceholderText: colours.faint,
    }.items():
        palette.setColor(name, QColor(colour))
    for name in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(name, QColor(colours.text))
        palette.setColor(QPalette.ColorGroup.Disabled, name, QColor(colours.faint))
    return palette


@cache
def get_theme() -> Theme:
    """Return the singleton theme, which is created and applied on first use."""
    return Theme(cast(QApplication, QApplication.instance()))
