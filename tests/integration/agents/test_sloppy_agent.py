"""Real models are not tidy."""

from pathlib import Path

import pytest

from tests.support.claude_bench import CLEAR, bash, tool, write
from tests.support.desk import finding, reporting, verdict
from tests.support.machine import commit, git
from yoda_desk.client import review
from yoda_desk.domain.errors import YodaError

CHECK = {"allow": ["Bash(sh check.sh)"]}


def test_a_different_denied_command_each_night_is_one_item_and_no_brake(desk):
    task = desk.add_claude(**CHECK, pause_after_failures=2, sandbox=False)
    for night in range(4):
        desk.script("task", bash(f"sh other{night}.sh"), bash("sh check.sh"), reporting())
        assert verdict(desk.run(task)) == "findings/worked_around"
    [item] = desk.inbox()
    assert (item.count, item.denials[-1].rule, desk.record(task).state) == (
        4,
        "Bash(sh other3.sh *)",
        "active",
    )


def test_a_finding_under_all_clear_shows_and_a_stop_that_nobody_asked_for_ends_nothing(desk):
    report = tool("StructuredOutput", **CLEAR | {"findings": [finding("listed")], "stop": True})
    task = desk.add_claude(bash("sh check.sh"), report, must_run=CHECK["allow"], schedule="hourly", **CHECK)
    assert verdict(desk.run(task)) == "findings/reported"
    assert ([item.key for item in desk.inbox()], desk.record(task).state) == (["listed"], "active")


def test_an_audit_that_exits_with_an_error_is_work_only_if_it_found_something(desk):
    commit(desk.repo, {"check.sh": "echo A-1; exit 1"})
    task = desk.add_claude(bash("sh check.sh"), reporting("A-1"), **CHECK)
    assert verdict(desk.run(task)) == "findings/reported"
    desk.script("task", bash("sh check.sh"), reporting())
    assert verdict(desk.run(task)) == "failed/checked_nothing"


def test_a_reply_leaves_discarded_changes_out_and_an_outgrown_branch_is_not_pushed(desk):
    first = desk.run(
        desk.add_claude(write("{cwd}/wrong"), reporting(summary="First."), permission_mode="edit")
    )
    [item] = desk.inbox()
    desk.review(first.id, "discard")
    replies = []
    for name in ("right", "more"):
        desk.script("reply", write(f"{{cwd}}/{name}"), reporting())
        replies.append(
            desk.finished(desk.follow_up(item.id, "[[script:reply]]", None, attended=False, confirm=False))
        )
    assert [reply.evidence.changes.files for reply in replies] == [("right",), ("more", "right")]
    assert desk.inbox()[0].detail.startswith("First.")
    with pytest.raises(YodaError, match="more than this run's changes"):
        desk.review(replies[0].id, "push")


def test_a_different_fix_each_night_is_one_item_with_every_branch(desk):
    task = desk.add('echo "$YODA_RUN_ID" > fix.txt')
    made = [desk.run(task) for _ in range(14)]
    [item] = desk.inbox()
    assert item.branches == tuple(run.evidence.changes.branch for run in made)
    assert "+14" in review.diff(desk, item.run_id)
    assert git(desk.repo, "show", f"{item.branches[0]}:fix.txt") == "1"


def test_work_on_its_own_branch_or_in_an_ignored_folder_is_kept(desk):
    commit(desk.repo, {".gitignore": "out/\n"})
    own = "git switch -qc mine && echo fix > fix.txt && git add ."
    own += " && git -c user.name=a -c user.email=a@example.com commit -qm Fix && git switch -q -"
    turns = bash(own), write("{cwd}/out/report.md", "All figures"), reporting()
    run = desk.run(desk.add_claude(*turns, permission_mode="edit", allow=["Bash"]))
    assert (verdict(run), run.evidence.changes.files) == (
        "findings/changed_files",
        ("fix.txt", "out/report.md"),
    )
    assert (desk.home.attachments(run.id) / "report.md").read_text() == "All figures"
    assert "+fix" in review.diff(desk, run.id)


def test_an_ignored_file_too_large_to_attach_keeps_its_worktree(desk):
    commit(desk.repo, {".gitignore": "out/\n"})
    turns = write("{cwd}/out/data"), bash("truncate -s 101M out/data"), reporting()
    task = desk.add_claude(*turns, permission_mode="edit", allow=["Bash"])
    kept = Path(desk.run(task).evidence.changes.set_aside)
    desk.script("task", bash("cat README.md"), reporting())
    assert verdict(desk.run(task)) == "silent/clear"
    assert (kept / "out" / "data").stat().st_size == 101 * 2**20
    assert str(kept) in desk.inbox()[0].detail
