"""Notes, replays and edits, in the window."""

from PySide6.QtWidgets import QPlainTextEdit

from tests.support.desk import finding, printing
from tests.support.window.screen import User
from yoda_desk.gui.tasks.notes import NotesPanel
from yoda_desk.store import tasks


def test_the_editor_tries_what_is_unsaved_beside_the_earlier_run(desk, window, editor, hands, until):
    task = desk.add(printing("Noise", "Bug"))
    desk.run(task)
    page = editor(task.id)
    hands.type(
        page.form.fields["instructions"].findChild(QPlainTextEdit),
        printing("Bug", finding("Leak", "critical")),
    )
    hands.button(page, "Try on an earlier run").menu().actions()[0].trigger()
    assert "act for real" in hands.answer(window, "Replay")
    until(lambda: window.live and window.live.comparison.isVisible())
    User(window.live.comparison, until).sees("Found Leak", "New", "Found Noise", "Gone")
    assert desk.record(task).task == task.task and len(desk.inbox()) == 2


def test_one_key_each_leads_from_an_item_to_its_notes_and_its_replay(desk, window, session, hands, until):
    task, user = desk.add(printing("Bug", notes="Page 41")), User(window, until)
    desk.run(task)
    for key, seen in (("T", "A replay files and publishes nothing."), ("N", "Page 41")):
        session.show_item(desk.inbox()[0].id)
        until(lambda: window.page("inbox").isVisible() and window.page("inbox").selected())
        user.press(key)
        if key == "T":
            hands.answer(window, "Replay")
        user.sees(seen)
    notes = window.page("tasks").detail.notes
    until(lambda: notes.text.value() == "Page 41")
    hands.type(notes.findChild(QPlainTextEdit), "<b>Page 7</b>")
    reopened = NotesPanel(session)
    reopened.show_folders(desk.read(tasks.folders, task.id))
    assert reopened.text.value() == "<b>Page 7</b>"
    hands.click(notes, "Save notes")
    until(lambda: desk.read(tasks.folders, task.id)[0].notes == "<b>Page 7</b>")
    hands.click(notes, "Clear")
    until(lambda: not notes.text.value() and not desk.read(tasks.folders, task.id)[0].notes)


def test_the_history_marks_an_edit_between_its_runs_and_goes_back(desk, window, session, hands, until):
    task = desk.add("true # first")
    desk.run(task)
    desk.run(desk.change(task, instructions="true # second"))
    session.show_task(task.id)
    history = window.page("tasks").detail.history.list
    until(lambda: [row.key[0] for row in history.rows] == ["run", "edit", "run"])
    history.activated.emit(history.model().index(1, 0))
    assert "- true # first" in hands.answer(window, "Go back to before this")
    until(lambda: desk.record(task).task.instructions == "true # first")
