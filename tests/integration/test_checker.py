"""A second agent says whether the work supports the report."""

import json

import pytest

from tests.support.agent_desk import agent_desk, only  # noqa: F401
from tests.support.claude_bench import bash, write
from tests.support.desk import finding, open_desk, reporting, verdict
from tests.support.machine import put
from tests.support.models.scripted_anthropic import ScriptedAnthropic
from tests.support.turns import report, shell

#: The checker is shown the report last, so this picks its script.
TO_CHECKER = "Checked. [[script:checker]]"
LOOK = bash("cat README.md")


def objection(key):
    return finding(key, title="It read one file of forty.", detail="See call 1.")


def checked(desk, *turns, checker, **keys):
    desk.script("checker", *checker)
    return desk.add_claude(*turns, checker="claude", **keys)


@pytest.fixture(scope="module")
def supported(tmp_path_factory):
    """A desk with one run, in a thread and in Chinese, that its checker has agreed with."""
    with open_desk(tmp_path_factory.mktemp("checked")) as desk:
        desk.start()
        desk.update_settings({"language": "zh_TW"})
        turns = LOOK, bash("sh check.sh; false | tail"), reporting(summary=TO_CHECKER)
        desk.run(checked(desk, *turns, checker=[reporting()], checker_model="haiku", thread=True))
        yield desk


def asked(desk):
    return [request for request in desk.model.requests if request.get("tools")]


def test_a_clear_that_it_supports_is_silent(supported):
    [run] = supported.runs()
    assert (verdict(run), run.evidence.opinion.model, supported.inbox()) == ("silent/clear", "haiku", [])


def test_the_run_counts_what_both_have_spent(supported):
    [run] = supported.runs()
    # A scripted turn is 1,100 tokens. The agent took three, and the checker one.
    assert (run.tokens, run.evidence.opinion.tokens) == (4400, 1100)
    assert run.cost_usd > run.evidence.opinion.cost_usd > 0


def test_a_checked_run_costs_what_it_would_alone_and_the_opinion(desk):
    task = checked(desk, LOOK, reporting(summary=TO_CHECKER), checker=[reporting()], checker_model="haiku")
    run, alone = desk.run(task), desk.run(desk.change(task, checker=None, checker_model=None))
    assert run.cost_usd == pytest.approx(alone.cost_usd + run.evidence.opinion.cost_usd)
    assert "The checker agrees" in [check.label for check in run.evidence.checks]


def test_in_english_no_language_is_asked_for(desk):
    desk.update_settings({"language": "en"})
    desk.run(checked(desk, LOOK, reporting(summary=TO_CHECKER), checker=[reporting()]))
    agents, *_, checkers = (json.dumps(request["system"]) for request in asked(desk))
    assert "You are the checker" in checkers
    assert "titles and details in " not in agents + checkers


def test_it_starts_fresh_with_the_instructions_the_calls_and_the_report(supported):
    messages = asked(supported)[-1]["messages"]
    told = json.dumps(messages)
    assert "assistant" not in [message["role"] for message in messages]
    assert all(text in told for text in ("]] Check.", "cat README.md", "Hello", "false: failed", TO_CHECKER))


def test_the_agent_and_the_checker_are_told_the_language_of_the_report(supported):
    agents, *_, checkers = (json.dumps(request["system"]) for request in asked(supported))
    assert "You are the checker" in checkers
    assert all("titles and details in Traditional Chinese" in told for told in (agents, checkers))


def test_a_clear_that_it_disputes_fails_with_its_reasons(desk):
    run = desk.run(checked(desk, LOOK, reporting(summary=TO_CHECKER), checker=[reporting(objection("x"))]))
    [item] = desk.inbox()
    assert (verdict(run), item.cause) == ("failed/disputed", "disputed")
    assert "It read one file of forty." in item.detail and "See call 1." in item.detail


@pytest.mark.parametrize(
    "turn", [{"status": 400, "text": "No."}, {"text": "Looks fine."}, reporting(status="could_not_check")]
)
def test_a_run_is_not_clear_if_its_checker_gives_no_opinion(desk, turn):
    run = desk.run(checked(desk, LOOK, reporting(summary=TO_CHECKER), checker=[turn]))
    assert (verdict(run), [item.cause for item in desk.inbox()]) == ("failed/checker", ["checker"])


def test_findings_show_when_the_checker_is_down(desk):
    desk.run(checked(desk, LOOK, reporting("Hello", summary=TO_CHECKER), checker=[{"status": 400}]))
    assert {item.key for item in desk.inbox()} == {"checker", "Hello"}


def test_a_disputed_finding_is_marked_and_only_its_action_waits(desk):
    action = {
        "name": "Ticket",
        "command": f'echo "$YODA_FINDING_KEY" >> {desk.folder}/tickets',
        "approval": "auto",
    }
    turns = bash("cat README.md; echo A-1 B-2"), reporting("A-1", "B-2", summary=TO_CHECKER)
    task = checked(desk, *turns, checker=[reporting(objection("a-1"))], actions=[action], schedule="hourly")
    assert verdict(desk.come_due(task)) == "findings/reported"
    found = {item.key: item for item in desk.inbox()}
    assert {key: item.title for key, item in found.items()} == {
        "A-1": "Disputed: Found A-1",
        "B-2": "Found B-2",
    }
    assert "one file of forty" in found["A-1"].detail
    assert (desk.folder / "tickets").read_text() == "B-2\n"


def test_what_the_agent_missed_shows_beside_a_muted_finding_and_resolves_nothing(desk):
    task = checked(desk, LOOK, reporting("A-1", "B-2", summary=TO_CHECKER), checker=[reporting()])
    desk.run(task)
    desk.move_items([item.id for item in desk.inbox() if item.key == "A-1"], "muted")
    desk.script("task", LOOK, reporting("A-1", summary=TO_CHECKER, resolved=["B-2"]))
    desk.script("checker", reporting(objection("missed")))
    desk.run(task)
    assert {item.key: item.recovered for item in desk.inbox()} == {"yoda:disputed": False, "B-2": False}


def test_it_sees_the_changes_and_can_make_none(desk):
    meddling = [bash("echo mine > checker.txt"), write("{cwd}/too.txt"), reporting(objection("weak"))]
    turns = write("{cwd}/fix.txt", "the fix"), reporting(summary=TO_CHECKER)
    run = desk.run(checked(desk, *turns, checker=meddling, permission_mode="edit"))
    [item] = desk.inbox()
    assert (verdict(run), run.evidence.changes.files) == ("findings/changed_files", ("fix.txt",))
    assert item.title.startswith("Disputed: ") and "+the fix" in json.dumps(desk.model.requests[-1])


def test_it_gets_only_what_is_left_of_the_budget(desk):
    dear = {**LOOK, "usage": {"output_tokens": 20_000}}
    task = checked(desk, LOOK, reporting(summary=TO_CHECKER), checker=[dear, reporting()], budget_per_run=0.1)
    assert verdict(desk.run(task)) == "failed/budget"


def test_it_is_not_paid_for_a_run_that_has_failed(desk):
    run = desk.run(checked(desk, bash("pwd"), reporting(summary=TO_CHECKER), checker=[reporting()]))
    assert (verdict(run), run.evidence.opinion) == ("failed/checked_nothing", None)


@only("codex", "gemini")
def test_an_agent_of_another_protocol_can_check_claude(agent):
    desk = agent.desk
    desk.script("task", LOOK, reporting())
    agent.rig.play(shell("cat README.md"), report("findings", "No.", [objection("x")]))
    keys = {"checker": agent.name, "checker_model": agent.rig.model, "env": claude_env(desk) | agent.rig.env}
    run = desk.run(desk.add("[[script:task]] Check.", agent="claude", model="sonnet", **keys))
    assert (verdict(run), run.evidence.opinion.agent) == ("failed/disputed", agent.name)


def claude_env(desk):
    return {"ANTHROPIC_BASE_URL": desk.model.url, "ANTHROPIC_API_KEY": "dummy"}


def test_it_uses_the_gateway_in_the_users_local_settings(desk):
    task = checked(desk, checker=[])
    scripts = {"default": [LOOK, reporting(summary=TO_CHECKER)], "checker": [reporting()]}
    with ScriptedAnthropic(scripts) as gateway:
        put(desk.repo / ".claude/settings.local.json", {"env": {"ANTHROPIC_BASE_URL": gateway.url}})
        run = desk.run(desk.change(task, instructions="Check."))
    assert "The checker agrees" in [check.label for check in run.evidence.checks]
    assert "You are the checker" in json.dumps(gateway.requests) and not desk.model.requests
