"""The exported workflow's own steps, from one installation's task to its inbox."""

from tests.support.claude_bench import read
from tests.support.desk import printing, reporting, verdict
from tests.support.machine import commit, git
from tests.support.remote.loopback_actions import exported
from yoda_desk.client import cloud, review

AWKWARD = '${{ secrets.TOKEN }} $(touch pwned) `id` "it\'s" 檢查\u2028: #\n- on: push\n'


def test_a_model_s_finding_reaches_the_inbox_once_and_its_action_runs_here_once(desk, github):
    tickets = desk.folder / "tickets"
    commit(github.clone, {"sub/a.txt": "order A-1042 is late\n"})
    desk.script("audit", read("{cwd}/a.txt"), reporting("A-1042", "reworded"))
    task, link = exported(
        desk,
        github,
        f"[[script:audit]] {AWKWARD}",
        agent="claude",
        model="sonnet",
        workdir=str(github.clone / "sub"),
        env=github.env | {"ANTHROPIC_BASE_URL": desk.env["ANTHROPIC_BASE_URL"]},
        actions=[{"name": "Ticket", "command": f'echo "$YODA_FINDING_KEY" >> {tickets}', "approval": "auto"}],
    )
    assert (
        link.secrets == ("ANTHROPIC_API_KEY",)
        and str(tickets) not in (github.clone / link.files[0]).read_text()
    )
    github.push()
    github.secrets = {"ANTHROPIC_API_KEY": "key-of-the-repository", "TOKEN": "must-stay-out"}
    model = {name: value for name, value in desk.model.env.items() if not name.startswith("ANTHROPIC_")}
    profile = "".join(f"export {name}={value}\n" for name, value in model.items())

    assert github.take_steps(link, profile=profile) == "findings/reported\n"
    assert repr(AWKWARD.strip())[1:-1] in str(desk.model.requests)
    assert "must-stay-out" not in str(desk.model.requests) and "<known_findings>" not in str(
        desk.model.requests
    )
    github.take_steps(link, profile=profile)
    assert '"key": "A-1042"' in str(desk.model.requests[-1])

    for _ in range(2):
        assert cloud.pull(desk, task.id).stage == "cloud"
        desk.settle()
        assert {(item.key, item.count) for item in desk.inbox()} == {("A-1042", 2), ("reworded", 2)}
        assert tickets.read_text() == "A-1042\n"
    run = desk.runs(task)[-1]
    assert (run.trigger, verdict(run), run.evidence.session_id) == ("cloud", "findings/reported", None)
    assert run.cost_usd and any("A-1042 is late" in event.text for event in desk.transcript(run))
    assert not [ask for ask in github.storage.requests if "authorization" in ask.headers]


def test_changes_come_as_a_branch_with_no_secret_and_only_once(desk, github):
    script = f"""
        printf 'b\\r\\n\\377' >> sub/a.txt; printf '\\0\\1' > 新.bin; echo "$GITHUB_TOKEN" | tee leak.txt >&2
        echo notes > "$YODA_SCRATCH/a:b.txt"\n{printing(files=["a:b.txt"])}"""
    task, link = exported(desk, github, script, secrets=["GITHUB_TOKEN"])
    github.push()
    github.secrets["YODA_GITHUB_TOKEN"] = "value-of-the-secret"
    git(github.colleague, "pull", "-q", "origin", "main")
    tip = commit(github.colleague, {"README.md": "Not fetched here yet\n"})
    git(github.colleague, "push", "-q", "origin", "main")

    github.take_steps(link)
    cloud.pull(desk, task.id)
    [run], [item] = desk.runs(task), desk.inbox()
    assert (run.evidence.base.commit, item.branches) == (tip, (f"yoda/task-github-{github.runs[0]['id']}",))
    assert git(github.clone, "status", "--porcelain") == "" and "+[secret]" in review.diff(desk, run.id)
    assert "value-of" not in str(desk.transcript(run))
    assert (desk.home.attachments(run.id) / "a_b.txt").read_text() == "notes\n"
    desk.review(run.id, "apply")
    assert (github.clone / "sub/a.txt").read_bytes() == b"a\nb\r\n\xff"
    assert (github.clone / "新.bin").read_bytes() == b"\0\1"

    github.take_steps(link)
    cloud.pull(desk, task.id)
    assert (desk.runs(task)[-1].evidence.changes.branch, desk.inbox()) == (run.evidence.changes.branch, [])


def test_the_brake_holds_with_no_engine_awake_until_a_run_by_hand_goes_well(desk, github):
    task, link = exported(desk, github, secrets=["GITHUB_TOKEN"], pause_after_failures=1)
    github.push()
    assert github.take_steps(link) == "failed/secret\n"
    github.private = False
    assert "repository is public" in github.take_steps(link)
    github.private = True
    assert github.take_steps(link) == "skipped/braked\n"
    cloud.pull(desk, task.id)
    told = {item.cause: item.detail for item in desk.inbox()}
    assert told.keys() == {"secret", "agent_error", "cloud_braked"}
    assert "gh secret set YODA_GITHUB_TOKEN" in told["secret"] and "--public" in told["agent_error"]

    github.secrets["YODA_GITHUB_TOKEN"] = "value-of-the-secret"
    assert github.take_steps(link, "workflow_dispatch") == "silent/clear\n"
    cloud.pull(desk, task.id)
    assert [item.cause for item in desk.inbox() if not item.recovered] == []


def test_a_retry_is_no_item_and_the_next_runner_knows_what_was_checked(desk, github):
    fails_once = 'test -e "$HOME/tried" || { touch "$HOME/tried"; exit 1; }'
    task, link = exported(desk, github, fails_once, retries=1, only_if_changed=True)
    github.push()
    github.take_steps(link)
    github.take_steps(link)
    cloud.pull(desk, task.id)
    verdicts = [verdict(run) for run in desk.runs(task)]
    assert (verdicts, desk.inbox()) == (["failed/agent_error", "silent/clear", "silent/nothing_to_do"], [])
