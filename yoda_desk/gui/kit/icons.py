"""The SVG files of resources/icons, in the theme's colours."""

from functools import lru_cache
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from yoda_desk.gui.kit import theme

if TYPE_CHECKING:
    from PySide6.QtGui import QIcon


@lru_cache(maxsize=256)
def pixmap(name: str, color: str, pixels: int) -> QPixmap:
    """`color` is such as "#22744a"."""
    source = (theme.RESOURCES / "icons" / f"{name}.svg").read_bytes()
    picture = QPixmap(pixels, pixels)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        QSvgRenderer(source.replace(b"currentColor", color.encode())).render(painter)
    return picture


def icon(name: str, token: str = "text", sizes: tuple[int, ...] = (16, 32, 48), gap: float = 0) -> "QIcon":
    """`gap` is empty room on its right, as a part of its size."""
    return _icon(name, theme.color(token).name(), sizes, gap)


@lru_cache(maxsize=64)
def _icon(name: str, color: str, sizes: tuple[int, ...], gap: float) -> "QIcon":
    from PySide6.QtGui import QIcon  # slow to build, and the first picture has none

    result = QIcon()
    for pixels in sizes:
        picture = pixmap(name, color, pixels).toImage()
        result.addPixmap(QPixmap.fromImage(picture.copy(0, 0, round(pixels * (1 + gap)), pixels)))
    return result


def app_icon() -> "QIcon":
    return icon("app", sizes=(16, 32, 64, 128))


def paint(painter: QPainter, square: QRect, name: str, token: str) -> None:
    pixels = round(square.width() * painter.device().devicePixelRatioF())
    painter.drawPixmap(square, pixmap(name, theme.color(token).name(), pixels))
