"""Says what was just done, with a way to undo it, or what went wrong."""

from collections import deque
from collections.abc import Callable

from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame

from yoda_desk.domain.language import tr
from yoda_desk.gui.kit.layout import row
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.widgets import Button, Icon, KeyButton, Message, one_shot, restyle
from yoda_desk.gui.kit.words import cut

_SHOWN_MILLISECONDS = 6000


class Toast(QFrame):
    """A strip below the page, so that it covers nothing. An error stays until it is dismissed."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._undos: deque[tuple[str, Callable[[], object]]] = deque(maxlen=50)
        self._icon, self.label = Icon("check"), Message()
        self._undo = KeyButton(tr("Undo"), "Z", self.undo)
        dismiss = Button("", self.hide, "quiet", icon="close", tip=tr("Dismiss"))
        row(self._icon, (self.label, 1), self._undo, dismiss, on=self, margins=(16, 6, 10, 6))
        self._timer = one_shot(self, _SHOWN_MILLISECONDS, self.hide)
        self.hide()

    def undo(self) -> None:
        if self._undos:
            self._session.spawn(self._take_back(*self._undos.pop()))

    async def _take_back(self, text: str, undo: Callable[[], object]) -> None:
        async with self._session.turn("undo"):
            await self._session.call(undo)
        self._session.changed.emit()  # the engine announces what it stores, but not what it does in git
        self._session.toast(tr("Undid “{what}”").format(what=text))

    def tell(self, text: str, is_error: bool, undo: Callable[[], object] | None) -> None:
        if undo:
            self._undos.append((text, undo))
        self.label.setText(cut(text, 700))
        self._icon.set_icon(*(("warning", "danger") if is_error else ("info", "muted")))
        self._undo.setVisible(bool(undo))
        restyle(self, "tone", "danger" if is_error else "text")
        self.show()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, self.label.text()))
        if is_error:
            self._timer.stop()
        else:
            self._timer.start()
