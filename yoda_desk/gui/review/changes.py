"""What a run changed, and what to do with it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QComboBox, QWidget

from yoda_desk.client import review
from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.review.fate import Fate, describe, of_kind
from yoda_desk.domain.review.patch import Diff, names_only, parse, role_of
from yoda_desk.domain.runs.run import Run
from yoda_desk.gui.kit.dialogs import confirm
from yoda_desk.gui.kit.layout import STRETCH, column, holder, row
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.text_views import open_link
from yoda_desk.gui.kit.widgets import SMALL, Button, Line, Message, menu_item, one_shot
from yoda_desk.gui.kit.words import dotted, when
from yoda_desk.gui.review.comments import Comments
from yoda_desk.gui.review.diff import DiffView
from yoda_desk.gui.review.files import FileList
from yoda_desk.gui.runs.wording import size_of, time_of
from yoda_desk.store import conversations, fates
from yoda_desk.store.database import Database

_ROOM_FOR_LONG_NAMES = 500


class _Story(NamedTuple):
    fates: list[Fate]
    earlier: list[Run]


def _story(db: Database, run: Run) -> _Story:
    return _Story(fates.of_run(db, run.id), conversations.earlier_versions(db, run))


class ChangesView(QWidget):
    #: The user chose to leave the branch as it is.
    kept = Signal()
    #: From any thread: the discarding of this run's branch was undone.
    restored = Signal(int)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._run: Run | None = None
        #: The run and the earlier version whose diff shows.
        self._loaded: tuple[int, int | None] | None = None
        #: Every changed file, also while only the newest changes show.
        self._paths: list[str] = []
        self._address = ""
        self._pull_request = Button("", self._on_pull_request)
        self._apply = Button("", self._on_apply, tip=tr("Write the changes to your checkout, unstaged"))
        self._keep = Button(tr("Keep"))
        menu = self._keep.with_menu()
        menu_item(menu, tr("Keep the branch"), self._on_kept)
        menu_item(menu, tr("Push the branch…"), lambda: session.spawn(self._push()))
        self._discard = Button(tr("Discard"), self._on_discard, "danger")
        self._restore = Button(tr("Restore the branch"), self._on_restore)
        self._about, self._checks = Line("", "muted", scale=SMALL), Message(tone="warning", scale=SMALL)
        self.since = QComboBox()
        self.since.setAccessibleName(tr("Which changes to show"))
        self.message, self.files, self.view = Message(), FileList(), DiffView(session)
        self.comments = Comments(session, self.view)
        decisions = self._pull_request, self._apply, self._keep, self._discard, self._restore
        self._buttons = holder(row(*decisions, STRETCH, spacing=6))
        self._buttons.setMinimumWidth(1)  # their names get shorter where there is little room
        # A decision brings up the next item, and a double click must not decide that one too.
        self._guard = one_shot(
            self, QApplication.doubleClickInterval(), lambda: self._buttons.setEnabled(True)
        )
        top = self._buttons, row((self._about, 1), self.since), self.message, self._checks, self.files
        column(*top, (self.view, 1), self.comments, on=self, margins=(0, 12, 0, 0))
        self._refresher = Refresher(self, session, self._load)
        self.files.picked.connect(self.view.go_to)
        self.files.ticked.connect(self._name_buttons)
        self.since.activated.connect(self._refresher.request)

    def show_run(self, run: Run | None) -> None:
        old, self._run = self._run, run
        if old != run:
            self._loaded, self._paths, self._address = None, [], ""
            self.since.clear()
            self.since.hide()
            self.files.left_out.clear()
            self._show_diff(Diff())
            self._show_state("")
            self._say("")
            if self.isVisible():
                self._refresher.request()

    async def _load(self) -> None:
        run = self._run
        if not (run and (changes := run.evidence.changes)):
            return
        if not self._loaded:
            self._about.setText(dotted(size_of(changes), changes.branch))
        if not changes.branch:
            aside = tr("These could not be committed. The worktree is kept, whole, in {folder}")
            in_place = tr("These files were changed in {folder} itself.")
            self._say(
                (aside if changes.set_aside else in_place).format(folder=changes.set_aside or run.workdir)
            )
            self._show_diff(names_only(changes.files))
            self.files.hide()
        elif self._session.engine == "stopped":  # asking would start it
            self._say(tr("Start the engine to see these changes."))
        else:
            try:
                await self._load_branch(run)
            except YodaError as error:
                self._say(str(error), is_error=True)
            if self._run is not run:
                self._refresher.request()

    async def _load_branch(self, run: Run) -> None:
        call, desk = self._session.call, self._session.desk
        state, story = await call(lambda: (desk.changes_state(run.id), desk.read(_story, run)))
        if self._run is not run:
            return
        self._show_story(run, state, story)
        since = self.since.currentData()
        if self._loaded != (run.id, since):
            diff = await call(lambda: parse(review.diff(desk, run.id, since)))
            if self._run is run:
                self._loaded = run.id, since
                if since is None:
                    self._paths = list(dict.fromkeys(file.path for file in diff.files))
                self._show_diff(diff, run.id if run.evidence.session_id else None)
                self._say(tr("Nothing has changed since.") if since and not diff.lines else "")

    def _show_story(self, run: Run, state: str, story: _Story) -> None:
        changes = run.evidence.changes
        assert changes
        opened = of_kind(story.fates, "pull_request")
        self._address = opened.place if opened else run.evidence.pull_request or ""
        became = [describe(fate) for fate in story.fates if fate.kind not in ("pull_request", "discarded")]
        gone = tr("Discarded") if state == "discarded" else ""
        self._about.setText(dotted(*became, gone, size_of(changes), changes.branch))
        self._show_state(state)
        if story.earlier and not self.since.count():
            self.since.addItem(tr("All changes"), None)
            for one in story.earlier:
                time = when(time_of(one), self._session.now(), short=True)
                self.since.addItem(tr("Since run {run}, {time}").format(run=one.id, time=time), one.id)
            self.since.show()

    def _show_state(self, state: str) -> None:
        for button in (self._apply, self._keep, self._discard):
            button.setVisible(state == "kept")
        self._pull_request.setVisible(state == "kept" or bool(self._address))
        self._restore.setVisible(state == "discarded")
        self.files.let_choose(state == "kept")
        self._name_buttons()

    def _show_diff(self, diff: Diff, comments_on: int | None = None) -> None:
        self.view.show_diff(diff)
        self.files.show_files(diff.files)
        self.comments.show_run(comments_on)
        count = len({file.path for file in diff.files if role_of(file.path)})
        self._checks.setText(
            trn(
                "{n} test or CI file was changed, which can make a check pass.",
                "{n} test or CI files were changed, which can make a check pass.",
                count,
            )
        )
        self._checks.setVisible(count > 0)

    def _chosen(self) -> list[str] | None:
        """None is all."""
        return (
            [path for path in self._paths if path not in self.files.left_out] if self.files.left_out else None
        )

    def _name_buttons(self) -> None:
        chosen, has_room = self._chosen(), self.width() >= _ROOM_FOR_LONG_NAMES
        if chosen is None:
            self._apply.setText(tr("Apply to my checkout") if has_room else tr("Apply"))
        else:
            self._apply.setText(trn("Apply {n} file", "Apply {n} files", len(chosen)))
        self._apply.setEnabled(chosen != [])
        self._pull_request.setText(tr("View pull request") if self._address else tr("Pull request…"))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._name_buttons()

    def _say(self, text: str, is_error: bool = False) -> None:
        self.message.show_text(text)
        self.message.set_tone("danger" if is_error else "text")

    def _on_pull_request(self) -> None:
        from yoda_desk.gui.review.shipping import open_pull_request

        if self._address:
            open_link(QUrl(self._address))
        elif self._run:
            self._session.spawn(open_pull_request(self, self._session, self._run))

    def _on_kept(self) -> None:
        self._say(tr("The branch stays in your repository."))
        self.kept.emit()

    def _on_apply(self) -> None:
        self._decide(partial(review.apply, self._session.desk, files=self._chosen() or ()), stays=True)

    def _on_discard(self) -> None:
        def undo(run_id: int) -> None:
            self._session.desk.review(run_id, "restore")
            self.restored.emit(run_id)

        self._decide(partial(self._session.desk.review, decision="discard"), undo=undo)

    def _on_restore(self) -> None:
        self._decide(partial(self._session.desk.review, decision="restore"))

    async def _push(self) -> None:
        if (run := self._run) and run.evidence.changes:
            headline = tr("Push {branch}?").format(branch=run.evidence.changes.branch)
            text = tr("Whoever can read the remote of {folder} will see it.").format(folder=run.workdir)
            if await confirm(self, headline, text, tr("Push")):
                self._decide(partial(self._session.desk.review, decision="push"), stays=True, run=run)

    def _decide(
        self,
        command: Callable[[int], str],
        *,
        stays: bool = False,
        undo: Callable[[int], None] | None = None,
        run: Run | None = None,
    ) -> None:
        """Both functions are given the run's id. With `stays`, the answer also shows above the diff."""

        async def send(run: Run) -> None:
            try:
                said = await self._session.call(command, run.id)
                if self._run is run:
                    self._say(said if stays else "")
                self._session.toast(said, partial(undo, run.id) if undo else None)
            except YodaError as error:
                if self._run is not run:
                    raise
                self._say(str(error), is_error=True)
            finally:
                self._guard.start()
                self._refresher.request()

        if run := run or self._run:
            self._buttons.setEnabled(False)
            self._session.spawn(send(run))
