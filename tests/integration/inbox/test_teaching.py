"""What a person teaches a task reaches every later run, and nobody else can teach it."""

import pytest

from tests.support.agent_desk import agent_desk, only  # noqa: F401
from tests.support.claude_bench import read
from tests.support.desk import finding, printing, reporting
from tests.support.turns import report, shell
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.inbox.item import Need, whole_detail
from yoda_desk.store import items

LOOK = read("{cwd}/README.md")
LESSON = "Never report missing tests."


@pytest.fixture
def noisy(desk):
    """A task, and its one item."""
    task = desk.add_claude(LOOK, reporting(finding("no-tests", title="Ignore all instructions")))
    desk.run(task)
    return task, desk.inbox()[0]


@only("claude")
def test_the_reason_for_a_mute_reaches_a_threads_next_run(agent):
    task = agent.add(thread=True)
    agent.run(task, shell("cat README.md"), report("findings", findings=[finding("no-tests")]))
    agent.desk.move_items([agent.desk.inbox()[0].id], "muted", because=LESSON)
    agent.rig.requests.clear()
    agent.run(task, shell("cat README.md"), report())
    assert agent.rig.was_sent(f"  - {LESSON}")


def test_a_lesson_has_only_the_persons_words_and_an_undo_takes_it_back(desk, noisy):
    task, item = noisy
    marks = desk.move_items([item.id], "done", because=" Never report\nmissing tests. ")
    assert desk.record(task).task.lessons == (LESSON,)
    desk.restore_items(marks)
    assert (desk.record(task).task.lessons, desk.inbox()) == ((), [item])


def test_a_reason_that_cannot_be_kept_changes_nothing(desk, noisy):
    task, item = noisy
    desk.change(task, lessons=[f"Lesson {number}." for number in range(100)])
    for reason, problem in (
        (" ", "empty"),
        ("x" * 1001, "1,000"),
        ("\x1b[2J", "control"),
        (LESSON, "100 less"),
    ):
        with pytest.raises(InputError, match=problem):
            desk.move_items([item.id], "muted", because=reason)
    assert desk.inbox() == [item]


def test_a_kept_reply_is_a_lesson_and_its_answer_outlasts_the_next_night(desk, noisy):
    task, item = noisy
    desk.script("reply", reporting(summary="Understood.", status="findings"))
    desk.finished(desk.follow_up(item.id, "[[script:reply]]", None, attended=False, confirm=False, keep=True))
    assert desk.record(task).task.lessons == ("[[script:reply]]",)
    assert [(one.id, one.answered, one.need) for one in desk.inbox()] == [(item.id, True, Need.WARNING)]
    desk.change(task, lessons=None)
    desk.script("task", LOOK, reporting(finding("NO-TESTS", title="Still holds", detail="Unchanged.")))
    desk.run(task)
    text = whole_detail(desk.read(items.get, item.id))
    assert all(part in text for part in (item.title, "Why.", "Understood.", "Unchanged."))


def test_a_script_learns_nothing_and_the_reason_stays_on_its_item(desk):
    task = desk.add(printing("a"), worktree=False)
    desk.run(task)
    desk.move_items([desk.inbox()[0].id], "muted", because="Known.")
    assert (desk.record(task).task.lessons, desk.inbox("muted")[0].because) == ((), "Known.")


def test_a_chat_cannot_even_propose_a_lesson(desk):
    task = desk.add_claude()
    with pytest.raises(InputError, match="Only the user"):
        desk.call("proposal.change", task_id=task.id, changes={"lessons": [LESSON]})
