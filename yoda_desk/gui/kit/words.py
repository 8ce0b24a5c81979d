"""Times, costs and outside text as the window shows them."""

import html
import time
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QDate, QLocale

from yoda_desk.domain.language import tr
from yoda_desk.domain.text import visible


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def one_line(text: str, most: int = 300) -> str:
    return cut(" ".join(visible(text[: most * 4]).split()), most)


def menu_text(text: str, most: int = 80) -> str:
    """For a menu, button or tab, where "&" would mark a shortcut."""
    return one_line(text, most).replace("&", "&&")


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so this always is, with `text` escaped."""
    return f'<p style="white-space:pre-wrap">{html.escape(visible(cut(text, 1000)))}</p>' if text else ""


def dotted(*parts: str | None) -> str:
    return " · ".join(part for part in parts if part)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def folder_name(workdir: str) -> str:
    return Path(workdir).name or workdir


def when(at: float, now: float | None = None, *, short: bool = False) -> str:
    """Such as "today 02:01", "Monday 04:01" or "Wed 3 Feb 09:00". `short` leaves "today" out."""
    name = day(at, now)
    return clock(at) if short and name == tr("today") else tr("{day} {time}").format(day=name, time=clock(at))


def clock(at: float) -> str:
    return f"{datetime.fromtimestamp(at).astimezone():%H:%M}"


def day(at: float, now: float | None = None) -> str:
    date = datetime.fromtimestamp(at).astimezone().date()
    days = (date - datetime.fromtimestamp(time.time() if now is None else now).astimezone().date()).days
    near = {-1: tr("yesterday"), 0: tr("today"), 1: tr("tomorrow")}
    form = "dddd" if 0 < days < 7 else tr("ddd d MMM") if abs(days) < 180 else tr("d MMM yyyy")
    return near.get(days) or QLocale().toString(QDate(date.year, date.month, date.day), form)


def stopwatch(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds), 0), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
