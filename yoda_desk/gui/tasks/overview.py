"""All tasks at a glance."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLineEdit, QMenu, QSizePolicy, QStackedWidget, QWidget

from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.text import name_key
from yoda_desk.gui.drafts.importing import import_tasks
from yoda_desk.gui.kit.layout import PAGE_MARGINS, STRETCH, column, holder, row
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.widgets import SMALL, Button, EmptyState, Label, Line, menu_item, shortcut, title
from yoda_desk.gui.tasks.charts import SpendChart, day_edges, legend
from yoda_desk.gui.tasks.commands import Commands
from yoda_desk.gui.tasks.table import HealthTable
from yoda_desk.store import health

#: The height of a window that always has room for the chart, and that of all but the table and the chart.
_TALL, _AROUND = 720, 140


class Overview(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._commands = commands = Commands(session, self)
        self._rows: list[health.Health] = []
        self.filter = QLineEdit()
        self.filter.setPlaceholderText(tr("Filter"))
        self.filter.setAccessibleName(tr("Filter the tasks"))
        self.filter.setMaximumWidth(180)
        self.filter.textChanged.connect(self._show_rows)
        self._pause_all = Button(
            "", lambda: session.act(lambda: session.desk.pause_all(not session.status.all_paused))
        )
        imports = Button(tr("Import"))
        sources = imports.with_menu()
        others = tr("From another scheduler…")
        menu_item(sources, others, lambda: session.spawn(import_tasks(session, self)))
        menu_item(sources, tr("From task files…"), lambda: session.spawn(commands.add_files()))
        self._new = Button(tr("New task"), lambda: session.edit_task(None), "primary")

        self.table = table = HealthTable(session)
        table.opened.connect(session.show_task)
        table.selectionModel().selectionChanged.connect(self._show_selection)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        table.customContextMenuRequested.connect(self._show_menu)
        self._menu = QMenu(self)
        self._count = Label(bold=True)
        self._pause = Button(tr("Pause"), lambda: commands.pause(table.selected()))
        self._resume = Button(tr("Resume"), lambda: commands.resume(table.selected()))
        more = Button(tr("More"))
        menu = more.with_menu()
        menu.aboutToShow.connect(lambda: commands.fill_menu(menu, table.selected()))
        clear = Button(tr("Clear selection"), table.clearSelection, "quiet")
        self._footer = QStackedWidget()
        self._spent = Line(tone="muted", scale=SMALL)
        self._spent.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._footer.addWidget(legend(self._spent))
        choices = row(self._count, self._pause, self._resume, more, STRETCH, clear, margins=(8, 2, 0, 2))
        self._footer.addWidget(holder(choices))
        self._footer.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.empty, self.chart = EmptyState("tasks"), SpendChart()
        self.empty.hide()
        header = row((title(tr("Tasks")), 1), self.filter, self._pause_all, imports, self._new)
        column(
            header,
            (table, 1000),
            (self.empty, 1000),
            self._footer,
            self.chart,
            STRETCH,
            on=self,
            margins=PAGE_MARGINS,
        )
        self.setFocusProxy(table)
        shortcut(self, "/", self.filter.setFocus)

        Refresher(self, session, self._load)
        Refresher(self, session, self._load_spending)
        session.status_changed.connect(self._show_status)
        self._show_status()

    async def _load(self) -> None:
        self._rows = await self._session.read(health.of_tasks, self._session.now())
        self._show_rows()

    async def _load_spending(self) -> None:
        spending = await self._session.read(health.spending, day_edges(self._session.now()))
        self.table.health.worth = spending.by_task
        self.table.viewport().update()
        self.chart.show_spending(spending)
        self._fit_chart()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_chart()

    def _fit_chart(self) -> None:
        """In a low window the rows come first, and the chart leaves only its total."""
        room = self.window().height()
        fits = room >= _TALL or self.table.maximumHeight() + self.chart.sizeHint().height() + _AROUND <= room
        self.chart.setVisible(fits and not self.chart.is_empty)
        self._spent.setText("" if fits or self.chart.is_empty else self.chart.total.text())

    def _show_status(self) -> None:
        self._pause_all.setText(tr("Resume all") if self._session.status.all_paused else tr("Pause all"))
        self.table.viewport().update()

    def _show_rows(self) -> None:
        wanted = name_key(self.filter.text()).split()
        rows = [one for one in self._rows if _matches(one, wanted)]
        self.table.show_rows(rows)
        self._fit_chart()
        self._show_selection()
        if self._rows:
            self.empty.headline.setText(tr("No task matches"))
            self.empty.text.setText(tr("The filter looks at names, agents, models and folders."))
        else:
            self.empty.headline.setText(tr("No tasks yet"))
            self.empty.text.setText(
                tr("Press New task to start from a template or your own words, or Import for those you have.")
            )
        self.setFocusProxy(self.table if rows else self._new)
        if self.table.hasFocus() and not rows:
            self._new.setFocus()
        self.empty.setVisible(not rows)
        for control in (self.filter, self._pause_all):
            control.setVisible(bool(self._rows))
        for widget in (self.table, self._footer):
            widget.setVisible(bool(rows))

    def _show_selection(self) -> None:
        selected = self.table.selected()
        self._footer.setCurrentIndex(bool(selected))
        self._count.setText(trn("{n} selected", "{n} selected", len(selected)))
        self._pause.setEnabled(bool(self._commands.pausable(selected)))
        self._resume.setEnabled(bool(self._commands.resumable(selected)))

    def _show_menu(self, where: QPoint) -> None:
        if selected := self.table.selected():
            self._commands.fill_menu(self._menu, selected)
            self._menu.popup(self.table.viewport().mapToGlobal(where))


def _matches(one: health.Health, wanted: list[str]) -> bool:
    task = one.record.task
    return all(
        word in name_key(" ".join([task.name, task.agent, task.model or "", *task.folders]))
        for word in wanted
    )
