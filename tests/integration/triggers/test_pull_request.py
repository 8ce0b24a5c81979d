"""`pull_request = true`."""

from tests.support.desk import printing, verdict
from tests.support.machine import commit, git
from tests.support.remote.loopback_github import error


def fixing(hub, **keys):
    """A function that runs a task which writes the given fix."""
    script = f'cp "$YODA_INPUT" fix.txt\n{printing(summary="Fixes #1, @everyone")}'
    task = hub.desk.add(script, pull_request=True, pause_after_failures=0, **hub.keys | keys)
    return task, lambda text: hub.desk.run(task, input_text=text)


def test_a_fix_is_a_pull_request_that_quotes_the_summary(hub):
    _, fix = fixing(hub)
    run, [pull] = fix("one"), hub.pulls
    assert (run.evidence.pull_request, pull["title"], pull["base"]["ref"]) == (
        pull["html_url"],
        "task",
        "main",
    )
    assert "```\nFixes #1, @everyone\n```" in pull["body"]


def test_each_fix_that_passes_its_check_takes_the_place_of_the_last_and_a_reviewers_note_stays(hub):
    task, fix = fixing(hub, verify="! grep -q broken fix.txt")
    fix("one")
    hub.pulls[0]["body"] += "\nA reviewer's note."
    hub.desk.change(task, name="renamed", instructions='cp "$YODA_INPUT" fix.txt')
    assert [verdict(fix(text)) for text in ("two", "broken")] == ["findings/changed_files", "failed/verify"]
    [pull] = hub.pulls
    assert git(hub.origin, "show", f"{pull['head']['ref']}:fix.txt") == "two"
    assert pull["body"].endswith("note.") and "@everyone" not in pull["body"]
    assert [item.cause for item in hub.desk.inbox()] == ["verify", "changed_files"]


def test_a_fix_that_a_person_has_closed_is_not_proposed_again_but_another_is(hub):
    _, fix = fixing(hub)
    fix("one")
    hub.close(hub.pulls[0])
    assert fix("one").good and len(hub.pulls) == 1
    assert fix("two").evidence.pull_request == hub.pulls[1]["html_url"]


def test_someone_elses_commit_on_the_branch_stays_until_it_is_merged(hub):
    _, fix = fixing(hub)
    fix("one")
    git(hub.colleague, "fetch", "-q", "origin", branch := hub.pulls[0]["head"]["ref"])
    git(hub.colleague, "checkout", "-q", "FETCH_HEAD")
    theirs = commit(hub.colleague, {"fix.txt": "better"})
    git(hub.colleague, "push", "-q", "origin", f"HEAD:{branch}")
    assert "Someone else" in fix("two").summary
    assert git(hub.origin, "for-each-ref", "--format=%(objectname)", "refs/heads/yoda") == theirs
    hub.close(hub.pulls[0], merged=True)
    assert fix("two").good and len(hub.pulls) == 2


def test_the_title_is_the_one_proposed_last_until_a_person_edits_it(hub):
    task = hub.desk.add(pull_request=True, **hub.keys)

    def title_after(message):
        script = f"echo '{message}' >fix.txt\n{printing(commit_message=message)}"
        hub.desk.run(hub.desk.change(task, instructions=script))
        return hub.pulls[0]["title"]

    assert title_after("Fixes #1 for @all") == "Fixes (#1) for `@all`"
    assert title_after("Mend the parser") == "Mend the parser"
    hub.pulls[0]["title"] = "Mine"
    assert title_after("Mend more") == "Mine"


def test_nothing_private_is_pushed_and_a_failure_keeps_the_changes(hub):
    task, fix = fixing(hub, env={**hub.env, "DEPLOY_TOKEN": "very-secret-value"})
    assert "secret" in fix("token: very-secret-value").summary
    hub.outage = error(503, "Unavailable")
    run = fix("one")
    assert verdict(run) == "failed/pull_request"
    assert git(hub.checkout, "show", f"{run.evidence.changes.branch}:fix.txt") == "one"
    hub.outage = None
    commit(hub.checkout, {"unpushed.txt": "mine"})
    hub.desk.change(task, base="main")
    assert "your commits" in fix("one").summary
    assert (hub.pulls, git(hub.origin, "branch", "--list", "yoda/*")) == ([], "")
