"""The changed files. A click goes to one, and its tick says whether it is applied."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeView, QWidget

from yoda_desk.domain.language import tr
from yoda_desk.domain.review.patch import File, role_name
from yoda_desk.gui.kit import theme
from yoda_desk.gui.kit.rows import Index
from yoda_desk.gui.kit.words import one_line, tooltip

_ROWS_SHOWN = 5
_Role = Qt.ItemDataRole
_NAME, _ROLE, _ADDED, _REMOVED = range(4)
_INKS = ("text", "warning", "accent", "danger")


class _Model(QAbstractTableModel):
    def __init__(self, view: QWidget) -> None:
        super().__init__(view)
        self.files: list[File] = []
        self.left_out: set[str] = set()
        self.can_choose = False

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.files)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(_INKS)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        file, column = self.files[index.row()], index.column()
        if role == _Role.DisplayRole:
            return (one_line(file.path), role_name(file.path), f"+{file.added}", f"−{file.removed}")[column]
        if role == _Role.CheckStateRole and column == _NAME and self.can_choose:
            return Qt.CheckState.Unchecked if file.path in self.left_out else Qt.CheckState.Checked
        if role == _Role.ForegroundRole:
            return theme.color(_INKS[column])
        if role == _Role.TextAlignmentRole and column != _NAME:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return tooltip(file.path) if role == _Role.ToolTipRole else None

    def setData(self, index: Index, value: Any, role: int = _Role.EditRole) -> bool:
        self.left_out ^= {self.files[index.row()].path}
        self.dataChanged.emit(index, index)
        return True


class FileList(QTreeView):
    #: The place in the diff of the file that a person went to.
    picked = Signal(int)
    ticked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._model = _Model(self)
        self.setModel(self._model)
        self.setAccessibleName(tr("Changed files"))
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setStretchLastSection(False)
        self.header().setMinimumSectionSize(1)
        self.header().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        self._model.dataChanged.connect(self.ticked)
        self.selectionModel().currentRowChanged.connect(self._on_picked)
        self.clicked.connect(self._on_picked)

    @property
    def left_out(self) -> set[str]:
        return self._model.left_out

    def show_files(self, files: list[File]) -> None:
        """Tests and CI files come first, so that a long list cannot hide them."""
        self._model.beginResetModel()
        self._model.files = files = sorted(files, key=lambda file: not role_name(file.path))
        self._model.endResetModel()
        self.setVisible(len(files) > 1)
        if len(files) > 1:
            widest = "+" + "0" * len(str(max(max(file.added, file.removed) for file in files)))
            texts = {_ROLE: tr("Test") + tr("CI"), _ADDED: widest, _REMOVED: widest}
            for column, text in texts.items():
                self.setColumnWidth(column, self.fontMetrics().horizontalAdvance(text) + 14)
            self.ensurePolished()
            row_height = self.sizeHintForIndex(self._model.index(0, _NAME)).height()
            self.setFixedHeight(min(len(files), _ROWS_SHOWN) * row_height)

    def let_choose(self, can_choose: bool) -> None:
        self._model.can_choose = can_choose
        self.viewport().update()

    def _on_picked(self, index: QModelIndex) -> None:
        if index.isValid():
            self.picked.emit(self._model.files[index.row()].start)
