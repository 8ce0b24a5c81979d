"""Dialogs that are awaited. `exec()` inside a coroutine would freeze every other one."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from yoda_desk.domain.language import tr
from yoda_desk.gui.kit import theme
from yoda_desk.gui.kit.layout import STRETCH, Part, column, row
from yoda_desk.gui.kit.widgets import Button, Label
from yoda_desk.gui.kit.words import one_line


async def answered(dialog: QDialog) -> bool:
    """Show it, and say whether it was accepted. Read its fields before the next await: it is then deleted."""
    import asyncio  # the app's first picture is painted without it

    result: asyncio.Future[int] = asyncio.get_running_loop().create_future()
    dialog.finished.connect(lambda code: None if result.done() else result.set_result(code))
    dialog.open()
    accepted = await result == QDialog.DialogCode.Accepted
    dialog.deleteLater()
    return accepted


class Dialog(QDialog):
    """With no `accept`, its only button is Close."""

    def __init__(
        self, parent: QWidget | None, headline: str, *parts: Part, accept: str = "", danger: bool = False
    ) -> None:
        super().__init__(parent.window() if parent else None)
        if not parent:
            theme.dress(self)
        self.setWindowTitle(one_line(headline, 80))
        self.setMinimumWidth(440)
        cancel = Button(tr("Cancel") if accept else tr("Close"), self.reject)
        buttons = row(STRETCH, cancel)
        top = Label(headline, scale=1.15, bold=True, wrap=True)
        column(top, *parts, 6, buttons, on=self, spacing=10, margins=20)
        default = cancel
        if accept:
            self.accept_button = Button(accept, self.accept, "danger" if danger else "primary")
            buttons.addWidget(self.accept_button)
            default = cancel if danger else self.accept_button
        default.setDefault(True)

    def open(self) -> None:
        if not self.testAttribute(Qt.WidgetAttribute.WA_Resized):
            # Qt would take the height that wrapped text has at a narrower width than this.
            width = max(self.minimumWidth(), self.sizeHint().width())
            self.resize(width, self.heightForWidth(width))
        super().open()


async def confirm(
    parent: QWidget | None, headline: str, text: str, accept: str, *, danger: bool = False
) -> bool:
    return await answered(Dialog(parent, headline, Label(text, wrap=True), accept=accept, danger=danger))


async def confirm_mode(parent: QWidget, mode: str) -> bool:
    """For the permission modes auto and full."""
    if mode == "full":
        headline = tr("Give the agent full access?")
        text = tr("It can then run any command and change any file that you can, and nobody is asked.")
    else:
        headline = tr("Let the agent decide what is safe?")
        text = tr("A model then approves its commands in your place, and can be wrong.")
    return await confirm(parent, headline, text, tr("Allow"), danger=True)


async def choose_path(parent: QWidget, headline: str, start: str = "", *, save: bool = False) -> str | None:
    """A folder, or with `save` a file to write."""
    dialog = QFileDialog(parent.window(), headline, start)
    if save:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    else:
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return dialog.selectedFiles()[0] if await answered(dialog) else None
