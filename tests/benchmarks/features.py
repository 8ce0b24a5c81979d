"""Triage, review and a task's past, in the window and on the command line, at two sizes."""

import asyncio
from functools import partial
from typing import NamedTuple

from tests.benchmarks.desks import TENFOLD, USUAL, filled_desk, run_command
from tests.benchmarks.measuring import milliseconds, print_growth, typical
from tests.benchmarks.window import in_window
from tests.support.claude_bench import bash
from tests.support.desk import finding, printing, reporting
from yoda_desk.client import past
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.tasks.task import TaskRecord

_HAS_FINDINGS = 3
_TITLE = "Order {key} of the warehouse was sent, and no delivery was recorded"


class Amounts(NamedTuple):
    folded: int
    #: In one report. All but the first of one such report are merged into it.
    findings: int
    lessons: int
    changed_files: int
    note_bytes: int
    edits: int


#: Ten times these are the limits of a report, of lessons and of notes.
_USUAL = Amounts(folded=200, findings=20, lessons=9, changed_files=50, note_bytes=800, edits=100)
_TENFOLD = Amounts(*(10 * number for number in _USUAL))


class Made(NamedTuple):
    amounts: Amounts
    #: With the lessons, the notes and the edits.
    taught: TaskRecord
    reported: Run
    replay: Run
    changed: Run
    #: By task, the ids of its items.
    items: dict[str, list[int]]


def _report(first, count, severity="warning"):
    keys = range(first, first + count)
    return printing(*(finding(f"order-{key}", severity, title=_TITLE.format(key=key)) for key in keys))


def _make(desk, amounts):
    for first in range(0, amounts.folded, 200):
        desk.run(desk.add(_report(first, 200, "info"), f"news {first}", worktree=False))
    reported = desk.run(orders := desk.add(_report(0, amounts.findings), "orders"))
    desk.change(orders, instructions=_report(amounts.findings // 2, amounts.findings))
    replay = desk.finished(past.replay(desk, reported.id, {}, attended=False, confirm=True))
    script = f"for n in $(seq {amounts.changed_files}); do seq -f 'total = price(%g)' 100 > part$n.py; done"
    changed = desk.run(desk.add(script, "refactor"))
    lessons = [f"Never report order {number}: it is known." for number in range(amounts.lessons)]
    taught = desk.add_claude(bash("cat README.md"), reporting("one", "two"), name="taught", lessons=lessons)
    desk.run(taught)
    for number in range(amounts.edits):
        desk.change(
            taught, instructions=f"{taught.task.instructions}\nStep {number}." + "\nLook closely." * 50
        )
    past.set_notes(desk, taught.id, [str(desk.repo)], "A note. " * (amounts.note_bytes // 8))
    items = {}
    for item in sorted(desk.inbox(), key=lambda item: item.id):
        items.setdefault(item.task, []).append(item.id)
    return Made(amounts, taught, reported, replay, changed, items)


async def _window(watch, made):
    window, session, user = watch.window, watch.session, watch.user
    inbox, figures = window.page("inbox"), {}

    async def step(name, act, shows):
        figures[name] = await watch.time(act, shows, rest=0.5)

    def listed(item_id):
        return any(row.key == ("item", item_id) for row in inbox.list.rows)

    def select(*keys):
        inbox.list.select(keys[0])
        for _ in keys[1:]:
            inbox.list.step(1, extend=True)

    def tab(name):
        tabs = window.page("tasks").detail.tabs
        tabs.setCurrentIndex([tabs.tabText(at) for at in range(tabs.count())].index(name))

    head, *others = made.items["orders"]
    while not any(row.key[0] == "fold" for row in inbox.list.rows):
        inbox.list.near_end.emit()
        await asyncio.sleep(0.1)
    select(next(row.key for row in inbox.list.rows if row.key[0] == "fold"))
    inbox.list.setFocus()
    folded = len(inbox.list.rows)
    await step("Opening a fold", partial(user.press, "Return"), lambda: len(inbox.list.rows) > folded)
    select(*(row.key for row in inbox.list.rows if row.key[0] == "item" and row.key[1] in (head, *others)))
    await step("Merging", partial(user.press, "G"), inbox.pane.relatives.isVisible)
    await step("Unmerging", partial(user.press, "Shift+G"), lambda: listed(others[0]))
    await step(
        "A review",
        partial(session.show_item, made.items["refactor"][0]),
        lambda: (view := inbox.pane.tabs.changes) and view.isVisible() and view.view.diff.lines,
    )
    await step(
        "A replay beside its run",
        partial(session.show_run, made.replay.id),
        lambda: window.page("activity").view.comparison.isVisible(),
    )
    await step(
        "A history of edits",
        partial(session.show_task, made.taught.id),
        lambda: window.page("tasks").detail.history.list.rows,
    )
    await step("Lessons", partial(tab, "Lessons"), lambda: "Never report order 0" in user.text())
    await step("Notes", partial(tab, "Notes"), lambda: "A note." in user.text())
    await step("Worth", partial(tab, "Worth"), lambda: "Spend" in user.text())
    return list(figures.items())


def _command_line(desk, made):
    def once(*arguments, code=0):
        return milliseconds(run_command, desk, *arguments, code=code)

    def repeated(*arguments):
        return typical(partial(run_command, desk, *arguments))

    head, *others = made.items["orders"]
    yield "`inbox`, with folds", repeated("inbox")
    yield "`inbox --unfold`", repeated("inbox", "--unfold")
    yield "`inbox merge`", once("inbox", "merge", head, *others)
    yield "`inbox show`, of the merged item", repeated("inbox", "show", head)
    yield "`inbox merge --undo`", once("inbox", "merge", "--undo", head, *others)
    yield "`run`, with half its findings new", once("run", "orders", code=_HAS_FINDINGS)
    yield (
        "`inbox mute --because`",
        once("inbox", "mute", made.items["taught"][0], "--because", "It is noise."),
    )
    yield "`task show`, with lessons", repeated("task", "show", "taught")
    yield "`task worth`", repeated("task", "worth")
    yield "`task worth NAME --by month`", repeated("task", "worth", "task 0", "--by", "month")
    yield "`diff`", repeated("diff", made.changed.id)
    yield "`code`", repeated("code", made.changed.id, "part1.py:50")
    yield "`apply`", once("apply", made.changed.id)
    yield "`notes`", repeated("notes", "taught")
    yield "`notes --set`", repeated("notes", "taught", "--set", "x" * made.amounts.note_bytes)
    yield "`replay`", once("replay", made.reported.id, "--confirm", code=_HAS_FINDINGS)
    yield "`task history`", repeated("task", "history", "taught")
    yield "`task revert`", once("task", "revert", "taught", 1)


def _measure(size, amounts):
    with filled_desk(size) as (desk, _):
        made = _make(desk, amounts)
        window = {("Window", name): figure for name, figure in in_window(desk, partial(_window, made=made))}
        return window | {("Command line", name): figure for name, figure in _command_line(desk, made)}


def features():
    print_growth(usual=_measure(USUAL, _USUAL), tenfold=_measure(TENFOLD, _TENFOLD))
