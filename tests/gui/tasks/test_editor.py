import json
import random

import pytest
from PySide6.QtCore import Qt, QTime
from PySide6.QtWidgets import QApplication, QLineEdit, QPlainTextEdit

from tests.support.machine import commit, make_clone
from tests.support.rigs import CodexRig
from tests.support.window.hands import shown_text
from yoda_desk.client import connection
from yoda_desk.domain.tasks.task import Task
from yoda_desk.gui.editor.merging import merged
from yoda_desk.gui.editor.page import EditorPage
from yoda_desk.store import tasks

TEXT = '-檢查 "$HOME" <b>%PATH%</b>\u00a0\n\n  List<String> & more\n'


def box(page, key, index=0):
    field = page.form.fields[key]
    boxes = field.input.findChildren(QPlainTextEdit) or field.input.findChildren(QLineEdit)
    return [one for one in boxes if not one.objectName() and one.isVisible()][index]


def stored(desk, name):
    return desk.read(tasks.find, name)


@pytest.mark.parametrize("agents", [["claude"]])
def test_a_task_is_made_from_the_fields_up_front(stopped_desk, window, editor, hands, until, session):
    desk = stopped_desk
    server = {"mcpServers": {"tickets": {"command": "true"}}}
    (desk.folder / "home" / ".claude.json").write_text(json.dumps(server))
    models = [model.id for model in desk.describe_agent("claude", refresh=True).models]
    app, _, _ = make_clone(desk.folder)
    commit(app, {"mine.txt": "not pushed"})
    page = editor()
    fields = page.form.fields

    hands.type(box(page, "name"), "通知 <i>audit</i>")
    hands.type(box(page, "instructions"), TEXT)
    hands.type(box(page, "schedule"), "Hourly")

    hands.click(page, "Choose…")
    hands.give_path(window, app)
    hands.sees(page, "Your checkout has 1 commit that origin/main lacks.")
    hands.click(page, "From my own main")
    hands.click(page, "Add another folder")
    hands.type(box(page, "workdir", 1), str(desk.folder / "gone"))
    hands.sees(fields["workdir"], "gone does not exist")
    hands.type(box(page, "workdir", 1), str(desk.repo))
    hands.sees(fields["schedule"], "Up to 48 agent runs a day.")

    hands.click(page, "tickets")
    combo = page.form.model.box
    assert [combo.itemText(index) for index in range(combo.count())] == models != []
    hands.choose(combo, models[-1])
    hands.click(page, "Full access")
    hands.click(page, "Save")
    assert "any command" in hands.answer(window, "Cancel")
    until(lambda: not page._saving)
    assert desk.read(tasks.every) == []
    hands.click(page, "Save")
    hands.answer(window, "Allow")

    until(lambda: window.page_name == "tasks")
    task = stored(desk, "通知 <i>audit</i>").task
    assert (task.instructions, task.schedule.lower(), task.base) == (TEXT, "hourly", "main")
    assert (task.folders, task.worktree) == ((str(app), str(desk.repo)), True)
    assert (task.model, task.permission_mode, task.mcp_servers) == (models[-1], "full", ("tickets",))
    until(desk.starts_at_login)  # it was on offer, ticked, with the first scheduled task
    assert session.errors == []


def test_each_problem_shows_at_its_field_and_save_goes_to_the_first(editor, hands, until):
    page = editor()
    fields = page.form.fields
    hands.click(page, "Save")
    hands.sees(fields["name"], "Name: is required")
    assert box(page, "name").hasFocus()
    QApplication.clipboard().setText("x" * 300_000)
    box(page, "instructions").paste()
    QApplication.clipboard().clear()
    hands.sees(fields["instructions"], "256 KB")
    hands.type(box(page, "schedule"), "0 0 31 2 *")
    until(fields["schedule"].problem.isVisible)


def test_the_schedules_presets_and_its_words_follow_each_other(editor, hands):
    page = editor()
    schedule = page.form.fields["schedule"].input
    hands.choose(schedule.preset, "Weekly")
    hands.choose(schedule.weekday, "Thursday")
    schedule.clock.setTime(QTime(18, 30))
    assert schedule.value() == "every thursday at 18:30"
    hands.type(box(page, "schedule"), "Hourly")
    assert schedule.preset.currentText() == "Hourly"


def test_every_key_has_a_field_that_keeps_its_value(desk, window, hands, until, session):
    keys = {
        "description": "說明",
        "base": "main",
        "copy_files": [".env"],
        "keep_files": ["node_modules"],
        "permission_mode": "edit",
        "allow": ["Bash(npm test)"],
        "deny": ["Bash(rm *)"],
        "must_run": ["Bash(npm test)"],
        "checker": "claude",
        "checker_model": "haiku",
        "effort": "high",
        "fallback": "claude:claude-other",
        "also_read": [str(desk.folder)],
        "network": ["api.github.com"],
        "env": {"A": "two\nlines ", "EMPTY": ""},
        "secrets": ["ONE"],
        "agent_secrets": ["TWO"],
        "schedule": "every 90m",
        "timezone": "Asia/Taipei",
        "jitter": "0s",
        "catch_up": "1h",
        "expires": "2099-01-01",
        "until": "it is live",
        "paused": True,
        "gate": "echo go",
        "each": "echo a",
        "each_limit": 2,
        "setup": "true",
        "verify": "true\ntrue",
        "repairs": 3,
        "protect": ["tests/", "!tests/new"],
        "expect_changes": True,
        "surface": "always",
        "timeout": "90s",
        "retries": 2,
        "pause_after_failures": 0,
        "budget_per_run": 0.25,
        "max_runs_per_day": 7,
        "actions": [{"name": "Ticket", "command": "cat", "approval": "auto", "secrets": ["ONE"]}],
    }
    record = desk.add_claude(name="whole", **keys)
    session.show_task(record.id)
    until(lambda: window.page("tasks").detail.record)
    hands.pick(window, "More", "Duplicate")
    page = window.page("editor")
    until(lambda: page.isVisible() and page.form.values()["name"] == "whole 2")
    assert page.form.fields.keys() == set(Task.__struct_fields__)
    hands.click(page, "Save")
    until(lambda: window.page_name == "tasks")
    copy = stored(desk, "whole 2").task
    different = [key for key in Task.__struct_fields__ if getattr(copy, key) != getattr(record.task, key)]
    assert different == ["name"]


def test_a_problem_opens_its_fold_and_leaves_what_was_typed(desk, editor, hands, until):
    page = editor((record := desk.add()).id)
    hands.click(page, "Limits")
    hands.type(box(page, "timeout"), "5")
    hands.type(box(page, "retries"), "many")
    hands.click(page, "Limits")
    hands.click(page, "Save")
    hands.sees(page.form.fields["timeout"], "needs a unit")
    assert page.form.fields["retries"].problem.isVisible()
    assert box(page, "retries").text() == "many"
    hands.type(box(page, "timeout"), "90s")
    hands.type(box(page, "retries"), " ２ ")
    hands.click(page, "Save")
    until(lambda: desk.record(record).task.retries == 2)


def test_a_schedules_note_gives_way_to_its_problem(desk, editor, hands, until):
    page = editor(desk.add(schedule="hourly").id)
    hands.type(box(page, "schedule"), "")
    hands.sees(page.form.fields["schedule"], "only when you press Run now")
    hands.type(box(page, "schedule"), "monday at 9")
    hands.click(page, "Save")
    until(page.form.fields["schedule"].problem.isVisible)
    assert page.form.fields["schedule"].note.isHidden()


def test_only_the_github_keys_that_fit_the_event_are_on_offer(desk, editor, hands):
    page = editor(desk.add().id)

    def on_offer():
        keys = ("github_author", "github_forks", "pull_request", "schedule")
        return [key for key in keys if page.form.fields[key].input.isVisible()]

    hands.click(page, "GitHub")
    assert on_offer() == ["pull_request", "schedule"]
    hands.choose(page.form.fields["github"].input.box, "Releases")
    hands.type(box(page, "schedule"), "daily at 9am")
    hands.sees(page.form.fields["schedule"], "It also runs on GitHub events.")
    assert on_offer() == ["github_author", "schedule"]


def test_github_events_replace_only_the_schedule_that_nobody_chose(editor, hands):
    page = editor()
    hands.click(page, "GitHub")
    hands.choose(page.form.fields["github"].input.box, "Releases")
    assert page.form.values()["schedule"] == "manual"
    hands.type(box(page, "schedule"), "daily at 9am")
    hands.choose(page.form.fields["github"].input.box, "Pull requests")
    assert page.form.values()["schedule"] == "daily at 9am"


def restarted(window, session, qtbot):
    """A new editor, as after a restart."""
    window.close()
    qtbot.addWidget(page := EditorPage(session))
    page.show()
    return page


def test_a_new_tasks_unsaved_text_survives_until_it_is_discarded(
    window, editor, hands, until, session, qtbot
):
    hands.type(box(editor(), "name"), "half done")
    page = restarted(window, session, qtbot)
    page.open(None)
    hands.sees(page, "These are your unsaved changes.")
    assert page.form.values()["name"] == "half done"
    hands.pick(page, "Templates", "Weekly report")
    assert "will be lost" in hands.answer(page, "Cancel")
    until(page.isEnabled)
    assert page.form.values()["name"] == "half done"
    hands.click(page, "Discard")
    hands.answer(page, "Discard")
    until(lambda: page.form.values()["name"] is None)


def test_saving_unsaved_text_undoes_nothing_that_changed_meanwhile(
    desk, window, editor, hands, until, session, qtbot
):
    record = desk.add(worktree=False, allow=["Bash(ls)"])
    hands.type(box(editor(record.id), "instructions"), TEXT)
    editor()
    desk.change(record, timeout="1h")
    desk.add_rules(record.id, ["Bash(pwd)"])
    page = restarted(window, session, qtbot)
    page.open(record.id)
    until(lambda: page.form.values()["instructions"] == TEXT)
    desk.add_rules(record.id, ["Bash(id)"])
    app, _, _ = make_clone(desk.folder)
    hands.type(box(page, "workdir"), str(app))
    hands.click(page, "Save")
    until(lambda: window.page_name == "tasks")
    task = desk.record(record).task
    assert (task.instructions, task.workdir, task.worktree, task.timeout) == (TEXT, str(app), False, "1h")
    assert task.allow == ("Bash(ls)", "Bash(pwd)", "Bash(id)")
    assert "unsaved" not in shown_text(editor(record.id))


def test_tab_reaches_each_input_by_name_and_a_stopped_engine_stays_so(
    desk, window, editor, until, session, qtbot
):
    desk.add()
    desk.stop()
    until(lambda: session.engine == "stopped")
    page = editor()
    folded = page.form.values()
    for fold in page.form.folds:
        fold.set_open(True)
    assert page.form.values() == folded, "a field that is made late must start at its key's default"
    stops = []
    while window.focusWidget() not in stops:
        stops.append(window.focusWidget())
        qtbot.keyClick(window.focusWidget(), Qt.Key_Tab)
    stops = [stop for stop in stops if page.isAncestorOf(stop)]
    assert [stop for stop in stops if not (stop.accessibleName() or stop.text())] == []
    for key, field in page.form.fields.items():
        assert field.isHidden() or any(map(field.isAncestorOf, stops)), key
    until(lambda: not session._tasks)
    assert not connection.engine_info(desk.home)


@pytest.mark.parametrize("agents", [["codex"]])
def test_a_new_task_starts_with_an_agent_that_is_there(stopped_desk, request, until):
    with CodexRig(stopped_desk.folder / "home") as codex:
        stopped_desk.model.env = codex.env
        page = request.getfixturevalue("editor")()
        until(lambda: page.form.values()["model"])
        assert page.form.values()["agent"] == "codex"


@pytest.mark.parametrize("agents", [["claude", "codex"]])
def test_a_new_task_starts_with_no_agent_of_a_draft_nor_one_that_is_signed_out(desk, editor, hands, until):
    values = {"name": "draft", "instructions": "Check.", "agent": "gemini", "workdir": str(desk.repo)}
    desk.call("proposal.create", values=values)
    page = editor()
    assert page.form.values()["agent"] == "claude"
    desk.add("Check.", agent="codex", model="gpt-5")
    editor()
    until(lambda: page.form.values()["model"])
    assert page.form.values()["agent"] == "claude"
    hands.choose(page.form.fields["agent"].input.box, "Codex")
    hands.sees(page, "Run “codex login”")


def test_merged_rules_hold_each_side_s_additions_and_none_of_its_removals():
    chance = random.Random(1)
    for _ in range(300):
        base, typed, stored = ({"allow": chance.sample("abcdef", chance.randint(0, 6))} for _ in range(3))
        old, mine, theirs = (set(values["allow"]) for values in (base, typed, stored))
        rules = merged(base, typed, stored)["allow"] or []
        assert sorted(rules) == sorted((mine | theirs) - (old - mine) - (old - theirs))


def test_one_tick_has_the_tasks_own_agent_check_each_run(editor, hands):
    form = editor().form
    form.put({"agent": "codex"})
    hands.click(form, "Checks")
    assert form.values()["checker"] is None and not form.fields["checker_model"].isVisible()
    hands.click(form, "Have a second agent check each run")
    assert form.values()["checker"] == "codex" and form.fields["checker_model"].isVisible()


def test_a_new_check_proposes_two_repairs_and_takes_them_along(editor, hands):
    page = editor()
    hands.click(page.form, "Checks")
    hands.type(box(page, "verify"), "npm test")
    assert page.form.values()["repairs"] == 2
    box(page, "verify").clear()
    assert not page.form.values()["repairs"]
