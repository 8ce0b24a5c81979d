"""The inputs that only a task needs."""

from contextlib import suppress
from functools import partial
from typing import Any, get_args

from PySide6.QtCore import QLocale, Qt, QTime
from PySide6.QtGui import QResizeEvent, QShowEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox, QBoxLayout, QCompleter, QTimeEdit
from shiboken6 import isValid

from yoda_desk.client.proposals import known_repositories
from yoda_desk.domain.agents import AGENT_TITLES
from yoda_desk.domain.duration import tidy
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.domain.schedules.schedule import PRESETS, as_preset, preset_text
from yoda_desk.domain.tasks.task import ModelAgent
from yoda_desk.gui.forms.inputs import Choice, Combo, Flag, Input, Lines, Prose, Text
from yoda_desk.gui.forms.lists import Group, Rows
from yoda_desk.gui.kit import theme
from yoda_desk.gui.kit.dialogs import choose_path
from yoda_desk.gui.kit.layout import column, row
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.widgets import SMALL, Button, Card, Label, menu_item

#: Typing a part of its name finds any other.
_MOST_IN_MENU = 20


class _Clock(QTimeEdit):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class ScheduleInput(Text):
    """The text is the value. The presets write it, and follow it."""

    def __init__(self) -> None:
        super().__init__(tr("every 90m, in 2h, or a cron line"))
        names = [tr("Manual"), tr("Hourly"), tr("Daily"), tr("Weekdays"), tr("Weekly"), tr("Custom")]
        self.preset = Combo(tr("How often"), dict(zip(("manual", *PRESETS, "custom"), names, strict=True)))
        self.weekday = Combo(tr("Day"), {day: QLocale().dayName(day + 1) for day in range(7)})
        self.clock = _Clock(QTime(9, 0))
        self.clock.setAccessibleName(tr("Time"))
        self.clock.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.clock.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.preset.activated.connect(self._write)
        self.weekday.activated.connect(self._write)
        self.clock.timeChanged.connect(self._write)
        self.box.textEdited.connect(self._follow)
        box = self.layout()
        assert isinstance(box, QBoxLayout)
        self._box = box
        box.removeWidget(self.box)
        box.addLayout(row(self.preset, self.weekday, self.clock))
        box.addLayout(row(Label(tr("or type"), "muted", scale=SMALL), self.box), 1)
        self.box.setMinimumWidth(1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        narrow = self.width() < 520
        self._box.setDirection(
            QBoxLayout.Direction.TopToBottom if narrow else QBoxLayout.Direction.LeftToRight
        )

    def value(self) -> Any:
        return super().value() or "manual"

    def set_value(self, value: Any) -> None:
        super().set_value(None if value == "manual" else value)
        self._follow()

    def _write(self) -> None:
        preset = self.preset.currentData()
        if preset == "custom":
            self.box.setFocus()
            self.box.selectAll()
        else:
            time, day = self.clock.time().toString("HH:mm"), self.weekday.currentIndex()
            self.box.setText("" if preset == "manual" else preset_text(preset, time, day))
        self._show_parts()
        self.edited.emit()

    def _follow(self) -> None:
        preset = "manual" if tidy(self.value()) in ("manual", "") else "custom"
        with suppress(InputError):
            if found := as_preset(self.value()):
                preset = found[0]
                self.clock.blockSignals(True)
                self.clock.setTime(QTime.fromString(found[1], "HH:mm"))
                self.clock.blockSignals(False)
                self.weekday.setCurrentIndex(found[2])
        self.preset.setCurrentIndex(self.preset.findData(preset))
        self._show_parts()

    def _show_parts(self) -> None:
        preset = self.preset.currentData()
        self.weekday.setVisible(preset == "weekly")
        self.clock.setVisible(preset in PRESETS)
        self.clock.blockSignals(True)
        self.clock.setDisplayFormat(":mm" if preset == "hourly" else "HH:mm")
        self.clock.blockSignals(False)


class FolderInput(Text):
    def __init__(self, session: Session) -> None:
        super().__init__("~/code/app")
        self._session = session
        self._known = Button(tr("Known"), tip=tr("The repositories of your tasks and your agents"))
        self._known.with_menu()
        self._known.hide()
        if box := self.layout():
            box.addWidget(self._known)
            box.addWidget(Button(tr("Choose…"), lambda: session.spawn(self._choose())))

    def showEvent(self, event: QShowEvent) -> None:
        # Asking would start an engine that was stopped on purpose.
        if self._session.engine != "stopped":
            self._session.spawn(self._offer_known())

    async def _offer_known(self) -> None:
        folders = await self._session.call(known_repositories, self._session.desk)
        if not isValid(self):  # its row was removed meanwhile
            return
        self._known.menu().clear()
        for folder in folders[:_MOST_IN_MENU]:
            menu_item(self._known.menu(), folder, partial(self._take, folder))
        self._known.setVisible(bool(folders))
        completer = QCompleter(folders, self.box)
        if popup := completer.popup():
            popup.setObjectName("suggestions")
            theme.dress(popup)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.activated.connect(self._take)
        self.box.setCompleter(completer)

    async def _choose(self) -> None:
        if path := await choose_path(self, tr("Choose a folder"), self.box.text()):
            self._take(path)

    def _take(self, path: str) -> None:
        self.set_value(path)
        self.edited.emit()


class Folders(Rows):
    """With `keep_one` it is `workdir`, where one folder stands without a list."""

    def __init__(self, session: Session, *, keep_one: bool = False) -> None:
        add = tr("Add another folder") if keep_one else tr("Add a folder")
        super().__init__(lambda: FolderInput(session), add, tr("Remove this folder"), keep_one=keep_one)

    def value(self) -> Any:
        folders = [folder.strip() for folder in super().value()]
        return folders[0] if self._keep_one and len(folders) == 1 else folders

    def set_value(self, value: Any) -> None:
        super().set_value([value] if value and isinstance(value, str) else value)


class Worktree(Flag):
    """None until a person decides: it then shows what the engine would choose for the folder."""

    _decided = False

    def value(self) -> Any:
        return super().value() if self._decided else None

    def set_value(self, value: Any) -> None:
        self._decided = value is not None
        super().set_value(value is not False)

    def suggest(self, on: bool) -> None:
        if not self._decided:
            self.box.setChecked(on)

    def _chosen(self) -> None:
        self._decided = True
        super()._chosen()


class Checker(Flag):
    """One tick chooses the task's own agent, and then shows the others."""

    def __init__(self) -> None:
        super().__init__()
        self.agent = Choice({name: tr(AGENT_TITLES[name]) for name in get_args(ModelAgent)})
        self.agent.set_name(tr("The checker's agent"))
        self.agent.edited.connect(self.edited)
        self.agent.hide()
        self.box.toggled.connect(self.agent.setVisible)
        if isinstance(box := self.layout(), QBoxLayout):
            box.addWidget(self.agent)
            box.addStretch()

    def value(self) -> Any:
        return self.agent.value() if self.box.isChecked() else None

    def set_value(self, value: Any) -> None:
        super().set_value(value)
        self.agent.set_value(value)

    def suggest(self, agent: str) -> None:
        if not self.box.isChecked():
            self.agent.set_value(agent)


def rules() -> Rows:
    def make() -> Text:
        rule = Text("Bash(npm test)", mono=True)
        rule.box.setObjectName("rule")
        return rule

    return Rows(make, tr("Add a rule"), tr("Revoke this rule"), spacing=3)


class Variables(Rows):
    def __init__(self) -> None:
        super().__init__(self._variable, tr("Add a variable"), tr("Remove this variable"))

    @staticmethod
    def _variable() -> Group:
        name, text = Text("NAME", mono=True), Text(tr("value"), mono=True)
        group = Group({"name": (tr("Variable"), name), "value": (tr("Value"), text)})
        row((name, 2), Label("=", "muted"), (text, 3), on=group)
        return group

    def value(self) -> Any:
        variables: dict[str, str] = {}
        for entry in super().value():
            name = entry["name"].strip()
            while name in variables:  # such a name is refused, where a table would drop one without a word
                name = tr("{name} (twice)").format(name=name)
            if name or entry["value"]:
                variables[name] = entry["value"]
        return variables

    def set_value(self, value: Any) -> None:
        super().set_value([{"name": name, "value": text} for name, text in (value or {}).items()])


class Actions(Rows):
    def __init__(self) -> None:
        super().__init__(self._action, tr("Add an action"), tr("Remove this action"))

    @staticmethod
    def _action() -> Group:
        name, command = Text(tr("Name, such as Open ticket")), Prose("./bin/open-ticket", mono=True)
        approval = Choice({"ask": tr("Ask me first"), "auto": tr("At once")})
        secrets = Lines(tr("Its secrets, one a line"))
        group = Group(
            {
                "name": (tr("Name of the action"), name),
                "approval": (tr("When it runs"), approval),
                "command": (tr("Command"), command),
                "secrets": (tr("Secrets of the action"), secrets),
            }
        )
        row(Card(row((name, 3), (approval, 2)), command, secrets), on=group)
        return group

    def value(self) -> Any:
        actions = [action | {"secrets": action["secrets"] or []} for action in super().value()]
        return [action for action in actions if action["name"] or action["command"] or action["secrets"]]


class Network(Input):
    def __init__(self) -> None:
        super().__init__()
        self.kind = Choice(
            {
                None: tr("The agent's default"),
                True: tr("On"),
                False: tr("Off"),
                "hosts": tr("Only these hosts"),
            }
        )
        self.hosts = Lines("api.github.com")
        self.hosts.set_name(tr("Hosts, one a line"))
        column(self.kind, self.hosts, on=self, spacing=6)
        self.setFocusProxy(self.kind.box)
        self.kind.edited.connect(self._show_hosts)
        for part in (self.kind, self.hosts):
            part.edited.connect(self.edited)

    def value(self) -> Any:
        # No host is no network. An empty list would read as no limit.
        return (self.hosts.value() or False) if self.kind.value() == "hosts" else self.kind.value()

    def set_value(self, value: Any) -> None:
        listed = isinstance(value, list)
        self.kind.set_value("hosts" if listed else value)
        self.hosts.set_value(value if listed else None)
        self._show_hosts()

    def _show_hosts(self) -> None:
        self.hosts.setVisible(self.kind.value() == "hosts")
