"""Every screen in Chinese. With YODA_TEST_PICTURES=FOLDER, a picture of each is saved there,
and YODA_TEST_LANGUAGE=zh_TW takes the other script."""

import os
import re
from itertools import product
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QDialog,
    QFileDialog,
    QLabel,
    QLineEdit,
    QListView,
    QMenu,
    QPlainTextEdit,
    QScrollArea,
    QTabBar,
    QTableView,
    QTextEdit,
    QWidget,
)

from tests.support.chinese import english_in
from tests.support.claude_bench import bash
from tests.support.desk import finding, printing, reporting
from tests.support.window.hands import entry
from yoda_desk.domain.duration import DAY
from yoda_desk.domain.language import tr
from yoda_desk.domain.settings import Settings
from yoda_desk.domain.tasks import key_table
from yoda_desk.domain.tasks.proposal import Proposal
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.gui import notifications
from yoda_desk.gui.kit import theme
from yoda_desk.gui.kit.language import speak
from yoda_desk.gui.tray import Tray

LANGUAGE, PICTURES = os.environ.get("YODA_TEST_LANGUAGE", "zh_CN"), os.environ.get("YODA_TEST_PICTURES")
#: The words of this test's own scripts and folders, and those of git.
OWN = "repo main origin echo exit sh true false script md version new file mode"
#: A task is shown for approval as its file has it, and an edit and a tooltip name a key.
KEYS = " ".join([*key_table.KEYS, *Settings.__struct_fields__, "manual", "full"])
FOUND = finding("甲", "critical", title="解压时会写到文件夹之外", detail="上传的压缩包可以包含链接。")
MINOR = finding("乙", "info", title="日期库落后两个大版本", detail="旧版本不再有修复。")
_ROLES = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole, Qt.ItemDataRole.AccessibleTextRole


@pytest.fixture
def agents():
    return ["claude"]


@pytest.fixture
def desk(desk, qapp):
    desk.update_settings({"language": LANGUAGE})
    theme.apply("light")
    speak(LANGUAGE)
    yield desk
    speak("en")


def own_words(text):
    names_keys = text in KEYS.split() or text.startswith("name: ") or "lessons, " in text
    return f"{OWN} {KEYS}" if names_keys else f"{OWN} verify"


def menu_texts(menu):
    menu.aboutToShow.emit()
    for action in menu.actions():
        yield action.text()
    for inner in menu.findChildren(QMenu, options=Qt.FindChildOption.FindDirectChildrenOnly):
        yield from (action.text() for action in inner.actions())


def texts_of(widget):
    yield from (widget.toolTip(), widget.accessibleName(), widget.accessibleDescription())
    yield widget.windowTitle()
    # Qt 6.12's own catalogue lacks two labels of its file dialog.
    is_qts = isinstance(widget, QLabel) and isinstance(widget.window(), QFileDialog)
    if isinstance(widget, QLabel | QAbstractButton | QLineEdit) and not is_qts:
        yield widget.text()
    if isinstance(widget, QLineEdit | QPlainTextEdit | QTextEdit):
        yield widget.placeholderText()
    if isinstance(widget, QPlainTextEdit | QTextEdit):
        yield widget.toPlainText()
    if isinstance(widget, QComboBox):
        yield from map(widget.itemText, range(widget.count()))
    if isinstance(widget, QTabBar):
        yield from map(widget.tabText, range(widget.count()))
    if isinstance(widget, QAbstractButton) and (menu := widget.findChild(QMenu)):
        yield from menu_texts(menu)
    if isinstance(widget, QListView | QTableView) and not isinstance(widget.window(), QFileDialog):
        model, columns = widget.model(), [0]
        if isinstance(widget, QTableView):
            columns = range(widget.horizontalHeader().count())
            yield from (model.headerData(column, Qt.Orientation.Horizontal) for column in columns)
        for row, column, role in product(range(model.rowCount()), columns, _ROLES):
            yield model.index(row, column).data(role)
        yield from (row.group for row in getattr(widget, "rows", ()))


class Walk:
    def __init__(self, window, session, user):
        self.window, self.session, self.user = window, session, user
        self.texts, self._pictures = set(), 0

    def look(self, top=None, waiting=0):
        """Once all has loaded. An open dialog has one coroutine `waiting` for it."""
        top = top or self.window
        QTest.qWait(60)
        self.user.until(lambda: len(self.session._tasks) <= waiting)
        shown = [top, *(widget for widget in top.findChildren(QWidget) if widget.isVisible())]
        self.texts |= {text for widget in shown for text in texts_of(widget) if isinstance(text, str)}
        if PICTURES:
            QTest.qWait(60)
            self._pictures += 1
            top.grab().save(str(Path(PICTURES, f"{self._pictures:03}.png")))

    def tabs(self):
        self.look()
        for bar in self.user.shown(QTabBar):
            for at in filter(bar.isTabVisible, range(1, bar.count())):
                bar.setCurrentIndex(at)
                self.look()
            bar.setCurrentIndex(0)

    def dialog(self):
        dialog = self.user.until(lambda: self.user.shown(QDialog))[0]
        self.look(dialog, waiting=1)
        dialog.reject()
        self.user.until(lambda: not self.session._tasks)
        self.window.activateWindow()
        self.user.until(self.window.isActiveWindow)

    def english(self):
        plain = {re.sub("</?p[^>]*>|&\\w+;", "", text) for text in self.texts}
        return [
            f"{words} in {text!r}" for text in sorted(plain) if (words := english_in(text, own_words(text)))
        ]


def make_a_bad_night(desk):
    """Returns a task that has something of everything."""
    desk.script("1", bash("sh check.sh"), reporting(FOUND, MINOR, summary="检查了 214 个包。"))
    actions = [{"name": "开工单", "command": "echo 已开"}]
    audit = desk.add(
        "[[script:1]] 检查依赖。", "依赖审计", agent="claude", model="sonnet", actions=actions, verify="true"
    )
    desk.run(audit)
    desk.change(audit, schedule="每周一上午9点", catch_up="1m", lessons=["测试代码不用报告"])
    for name, script, keys in (
        ("一切正常", printing(summary="没有问题。"), {"schedule": "每天9点", "catch_up": "1m"}),
        ("改文档", "echo 新 > 文档.md; echo 改好了", {}),
        ("脚本出错", "exit 1", {}),
        ("前置出错", "true", {"gate": "exit 127"}),
        ("无事可做", "true", {"gate": "true"}),
        ("准备出错", "true", {"setup": "false"}),
        ("验证出错", "echo 新 > 文档.md", {"verify": "false"}),
        ("缺少密钥", "true", {"secrets": ["MY_TOKEN"]}),
        ("缺少程序", "检查。", {"agent": "codex"}),
        ("队列", "true", {"each": "echo 一; echo 二"}),
    ):
        desk.run(desk.add(script, name, **keys))
    desk.settle()
    desk.advance(3 * DAY, asleep=True)
    desk.settle()
    values = {"name": "草稿", "instructions": "检查。", "workdir": str(desk.repo), "model": "sonnet"}
    desk.ask(TaskRecord, "proposal.create", values=values | {"permission_mode": "full"})
    desk.ask(Proposal, "proposal.delete", task_id=audit.id)
    return audit


@pytest.mark.qt_log_ignore("systemTrayWindowChanged", extend=True)  # the offscreen platform has no tray
def test_every_screen_has_no_english_but_names_and_commands(desk, session, window, user, until):
    walk = Walk(window, session, user)
    walk.look()
    audit = make_a_bad_night(desk)
    found = desk.inbox()
    assert len({item.cause for item in found}) >= 11
    for item in found:
        session.show_item(item.id)
        (walk.tabs if item.title in (FOUND["title"], "改好了") else walk.look)()
        walk.texts |= set(notifications.message([item]))
    walk.texts |= set(notifications.message(found))
    session.show_item(next(item.id for item in found if item.title == FOUND["title"]))
    walk.look()
    for key in ("?", "W", "Shift+E", "Shift+M"):
        user.press(key)
        walk.dialog()
    for view in ("Snoozed", "Done", "Done but still reported", "Muted", "Archive of silent runs"):
        entry(window.page("inbox").filter.menu(), tr(view)).trigger()
        walk.look()

    session.show_tasks()
    walk.look()
    for source in ("From another scheduler…", "From task files…"):
        user.choose(tr("Import"), tr(source))
        walk.dialog()
    session.show_task(audit.id)
    walk.tabs()
    for command in ("Run with input…", "Export to a file…", "Change the model…", "Delete…"):
        user.choose(tr("More"), tr(command))
        walk.dialog()

    for task_id in (None, audit.id):
        session.edit_task(task_id)
        editor = window.page("editor")
        until(editor.isEnabled)
        for key in editor.form.fields:
            editor.form.reveal(key)
        walk.look()
    bar = editor.findChild(QScrollArea).verticalScrollBar()
    for place in range(bar.pageStep(), bar.maximum() + bar.pageStep(), bar.pageStep()):
        bar.setValue(place)
        walk.look()

    session.show_run(desk.runs(audit)[0].id)
    walk.tabs()
    desk.pause_all(True)
    session.show_settings()
    walk.tabs()
    tray = Tray(session)
    walk.look()
    walk.texts |= {tray.toolTip(), *menu_texts(tray.contextMenu())}
    desk.stop()
    until(lambda: session.engine == "stopped")
    walk.look()

    assert len(walk.texts) > 700
    assert not (english := walk.english()), "\n".join(english)
