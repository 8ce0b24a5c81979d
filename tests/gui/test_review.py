"""From a diff to a pull request, and from a finding to its code."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QDialog

from tests.support.claude_bench import tool
from tests.support.desk import finding, printing, reporting
from tests.support.github_project import GitHubProject
from tests.support.machine import commit, git
from yoda_desk.gui.memory import recall_at_start
from yoda_desk.gui.review.comments import Comments
from yoda_desk.gui.review.diff import DiffView
from yoda_desk.gui.review.files import FileList
from yoda_desk.gui.review.finding import LinkedText


@pytest.fixture
def hub(stopped_desk):
    files = {"app.py": "".join(f"step({number})\n" for number in range(1, 200)), "README.md": "Hello\n"}
    with GitHubProject(stopped_desk, files) as hub:
        git(hub.checkout, "config", "user.name", "Test User")
        git(hub.checkout, "config", "user.email", "user@example.com")
        yield hub


def diff_with(user, text):
    return user.until(
        lambda: next(
            (one for one in user.shown(DiffView) if text in [line[2] for line in one.diff.lines]), None
        )
    )


def comment(user, line, text):
    view = diff_with(user, line)
    view.go_to([line[2] for line in view.diff.lines].index(line))
    view.setFocus()
    user.press("C")
    user.type(text)
    user.press("Ctrl+Return")


def write(name, content):
    return tool("Write", file_path=f"{{cwd}}/{name}", content=content)


def test_kept_comments_go_as_one_reply_and_what_changed_since_shows(hub, desk, user, until):
    turns = write("one.py", "a = 1\n"), write("two.py", "b = 2\n"), reporting(summary="Added two.")
    first = desk.run(desk.add_claude(*turns, permission_mode="edit", **hub.keys))
    comment(user, "+b = 2", "Name it better")
    comment(user, "+a = 1", "Explain it [[script:reply]]")
    user.shown(Comments)[0].show_run(first.id)  # from the disk, as in a window that has just started
    desk.script("reply", write("three.py", "c = 3\n"), reporting(summary="Done."))
    user.click("Send 2 comments")
    diff_with(user, "+c = 3")
    until(lambda: recall_at_start(desk.home, f"comments-{first.id}") is None)
    assert "./one.py:1\\nExplain it [[script:reply]]\\n\\n./two.py:1\\nName" in repr(desk.model.requests)
    [since] = [box for box in user.shown(QComboBox) if box.currentText() == "All changes"]
    assert since.itemText(1).startswith(f"Since run {first.id}")
    QTest.keyClick(since, Qt.Key.Key_Down)
    until(lambda: [file.path for file in user.shown(DiffView)[0].diff.files] == ["three.py"])


def test_a_changed_test_is_marked_and_can_be_left_out(hub, desk, user, until):
    desk.run(desk.add("echo World >README.md; echo 'exit 0' >test.sh", **hub.keys))
    user.sees("1 test or CI file was changed")
    [files] = user.shown(FileList)
    assert [files.model().index(0, column).data() for column in range(3)] == ["test.sh", "Test", "+1"]
    files.setCurrentIndex(files.model().index(0, 0))
    files.setFocus()
    user.press("Space")
    user.click("Apply 1 file")
    user.sees("1 file applied ·")
    assert git(hub.checkout, "status", "--porcelain") == "M README.md"


def test_a_refused_pull_request_keeps_my_words_and_can_be_sent_again(hub, desk, user, until, opened):
    desk.run(desk.add("echo World >README.md", **hub.keys))
    git(hub.origin, "config", "receive.maxInputSize", "1")
    user.click("Pull request…")
    [dialog] = until(lambda: user.shown(QDialog))
    dialog.title.set_value("Greet the world")
    user.click("Open pull request")
    user.sees("could not be pushed")
    git(hub.origin, "config", "--unset", "receive.maxInputSize")
    user.click("Open pull request")
    user.sees("Opened http", "Nothing needs you")
    user.choose("Open", "Done")
    user.click("View pull request")
    assert [(pull["title"], pull["html_url"]) for pull in hub.pulls] == [("Greet the world", *opened)]


def test_a_long_line_is_wrapped_and_the_last_line_can_be_reached(hub, desk, user, until):
    desk.run(
        desk.add("for n in $(seq 60); do seq -s ' ' 100; done >long.txt; echo end >>long.txt", **hub.keys)
    )
    view = diff_with(user, "+end")
    assert view.rowHeight(3) > 3 * view.rowHeight(0)
    view.scrollToBottom()
    last = view.visualRect(view.model().index(len(view.diff.lines) - 1, 0))
    assert view.viewport().rect().contains(last)


def test_a_finding_leads_to_its_code_as_it_was_and_becomes_one_issue(hub, desk, user, until, opened):
    desk.run(desk.add(printing(finding("slow", title="Slow at app.py:160")), **hub.keys))
    commit(hub.checkout, {"app.py": "rewritten\n"})
    user.sees("Why.")
    [text] = user.shown(LinkedText)
    QTest.mouseClick(text.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(20, 8))
    view = diff_with(user, " step(160)")
    until(lambda: view.currentIndex().row() == 159)
    user.click("Cancel")
    user.click("Create a GitHub issue…")
    user.click("Create issue")
    user.click("View issue #1")
    assert [(issue["title"], issue["html_url"]) for issue in hub.issues] == [("Slow at app.py:160", *opened)]
