"""Opening the app, or saying why it cannot open. Qt is imported only once there is a display."""

import os
import sys

from yoda_desk.domain.language import tr, tr_later
from yoda_desk.gui import pyside

_WITHOUT_WINDOW = tr_later("""\
Everything also works from the command line:
  yoda-desk task add FILE    add a task
  yoda-desk run NAME         run it now
  yoda-desk inbox            see what needs you
  yoda-desk --help           all commands""")
_LIBRARIES = """\
  sudo apt install libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon-x11-0 \\
    libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxcb-randr0 libxcb-xfixes0 libxcb-sync1 \\
    libx11-xcb1 libsm6"""


def open_window(tray_only: bool) -> int:
    from yoda_desk.system.sweep import MARKER_VARIABLE

    # The window would take the run's marker with it, and all its commands would be refused.
    if os.environ.get(MARKER_VARIABLE):
        return _refuse(tr("The window cannot be opened from inside a run."))
    named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
    if sys.platform not in ("win32", "darwin") and not named:
        return _refuse(tr("There is no display, so the window cannot open."))
    try:
        pyside.load()
        from yoda_desk.gui import application
    except ImportError as error:
        return _refuse(tr("The window cannot open: {error}").format(error=error), _libraries())
    try:
        return application.run(tray_only, _no_platform)
    except application.CannotOpen as error:
        return _refuse(str(error))


def _libraries() -> str:
    return tr("Qt needs some system libraries. On Debian and Ubuntu:") + f"\n{_LIBRARIES}"


def _no_platform(said: str) -> int:
    return _refuse(
        tr("The window cannot open: the display does not answer, or a library is missing."),
        said,
        _libraries(),
    )


def _refuse(*paragraphs: str) -> int:
    print(*filter(None, paragraphs), tr(_WITHOUT_WINDOW), sep="\n\n", file=sys.stderr, flush=True)
    return 1
