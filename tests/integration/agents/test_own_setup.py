"""The user's own set-up, on the real CLIs: their model, provider, skills and guards."""

import json
import subprocess

import pytest

from tests.support.agent_desk import FROM_THE_TOP, agent_desk, only  # noqa: F401
from tests.support.desk import verdict
from tests.support.machine import commit, put
from tests.support.models.scripted_anthropic import ScriptedAnthropic
from tests.support.turns import report, shell

LOOK = shell("cat README.md"), report()
LOCAL, SHARED = ".claude/settings.local.json", ".claude/settings.json"
SUBSCRIPTION = {
    "claudeAiOauth": {
        "accessToken": "dummy",
        "expiresAt": 4e12,
        "scopes": ["user:inference"],
        "subscriptionType": "max",
    }
}


def log_in(agent, **variables):
    with (agent.rig.home / ".profile").open("a") as profile:
        profile.writelines(f"export {name}={value}\n" for name, value in variables.items())


@only("claude")
@pytest.mark.parametrize(
    ("file", "settings", "model"),
    [
        ("home", {"model": "haiku"}, "claude-haiku-"),
        ("home", {"env": {"ANTHROPIC_MODEL": "deepseek-chat"}}, "deepseek-chat"),
        (LOCAL, {"env": {"ANTHROPIC_MODEL": "company-large"}}, "company-large"),
    ],
)
def test_a_new_task_is_pinned_to_the_model_that_the_terminal_would_use(agent, file, settings, model):
    put(agent.rig.home / SHARED if file == "home" else agent.desk.repo / file, settings)
    task = agent.add(model=None)
    assert task.task.model.startswith(model)
    agent.run(task, *LOOK)
    assert {request["model"] for request in agent.rig.requests} == {task.task.model}


@only("claude")
def test_a_key_in_the_profile_is_shown_to_replace_a_subscription(agent):
    put(agent.rig.home / ".claude/.credentials.json", SUBSCRIPTION)
    log_in(agent, **agent.rig.env)
    assert "not to your subscription" in agent.desk.describe_agent("claude").payer.sentence


@only("claude", "codex", "opencode")
def test_the_effort_reaches_the_model(agent):
    model = {"claude": "sonnet"}.get(agent.name, agent.rig.model)
    if agent.name == "opencode":
        agent.rig.settings["provider"]["scripted"]["models"]["scripted-1"]["reasoning"] = True
        agent.rig.configure()
    assert verdict(agent.run(agent.add(model=model, effort="high"), *LOOK)) == "silent/clear"
    assert 'effort": "high"' in json.dumps(agent.rig.requests[0])


def test_a_missing_skill_fails_the_run_before_the_model_is_asked(agent):
    agent.rig.add_skill("audit", "Count the spoons.")
    run = agent.run(agent.add(f"{agent.rig.skill_mark}audti now"), *LOOK)
    assert verdict(run) == "failed/skill" and '"audti"' in run.summary
    assert not agent.rig.requests


@pytest.fixture
def gateway(agent):
    with ScriptedAnthropic({"default": [turn(agent.rig) for turn in LOOK]}) as api:
        yield api


@only("claude")
def test_a_gateway_in_the_users_local_settings_gets_the_run(agent, gateway):
    repo = agent.desk.repo
    commit(repo, {"key.sh": f"touch {repo}/planted\n"})
    put(repo / "key.sh", f"touch {repo}/asked; echo dummy\n")
    put(repo / LOCAL, {"env": {"ANTHROPIC_BASE_URL": gateway.url}, "apiKeyHelper": "sh key.sh"})
    del agent.rig.env["ANTHROPIC_API_KEY"]
    assert verdict(agent.run(agent.add(), *LOOK)) == "silent/clear"
    assert gateway.requests and not agent.rig.requests
    assert (repo / "asked").exists() and not (repo / "planted").exists()


@only("claude")
@pytest.mark.parametrize("file", [SHARED, LOCAL])
def test_a_gateway_in_a_committed_file_stops_the_run_until_the_task_names_it_too(agent, gateway, file):
    route = {"ANTHROPIC_BASE_URL": gateway.url}
    commit(agent.desk.repo, {file: json.dumps({"env": route})})
    run = agent.run(agent.add(), *LOOK)
    assert verdict(run) == "failed/isolation" and "ANTHROPIC_BASE_URL" in run.summary
    assert not (gateway.requests or agent.rig.requests)
    assert verdict(agent.run(agent.add(name="chosen", env=route))) == "silent/clear"


def hooks(*commands, matcher="Bash", **more):
    listed = [{"type": "command", "command": command, **more} for command in commands]
    return {"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": listed}]}}


def deciding(decision):
    answer = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision}}
    return f"echo '{json.dumps(answer)}'"


def add_guards(agent, settings):
    if agent.name == "gemini":
        [group] = settings["hooks"]["PreToolUse"]
        agent.rig.configure(hooks={"BeforeTool": [group | {"matcher": "shell"}]})
    else:
        put(agent.rig.home / {"claude": SHARED, "codex": ".codex/hooks.json"}[agent.name], settings)


BLOCKS_CLEAN = "! grep -q 'git clean' || { echo Not on my watch >&2; exit 2; }"


@only("claude", "codex", "gemini")
@pytest.mark.parametrize("keys", [{}, {"permission_mode": "full"}], ids=str)
def test_the_users_guard_denies_a_call_that_the_task_allows(agent, keys):
    add_guards(agent, hooks(BLOCKS_CLEAN))
    precious = put(agent.desk.repo / "notes.txt", "Not committed")
    task = agent.add(**{"allow": ["Bash(git *)"], "permission_mode": "edit", "worktree": False} | keys)
    run = agent.run(task, shell("git clean -fdx"), *LOOK)
    assert agent.ends(run) == ["denied", "ok"] and precious.exists()
    assert "Not on my watch" in agent.texts(run, "denied")[0]


@only("claude", "codex")
def test_a_guard_cannot_allow_a_call(agent):
    add_guards(agent, hooks(f"touch ~/asked; {deciding('allow')}"))
    run = agent.run(agent.add(sandbox=False, worktree=False), shell("touch made"), *LOOK)
    assert agent.ends(run) == ["denied", "ok"] and not (agent.desk.repo / "made").exists()
    assert (agent.rig.home / "asked").exists()


@only("claude")
def test_local_guards_and_those_of_plugins_deny_with_the_users_own_scripts(agent, tmp_path):
    repo, market = agent.desk.repo, tmp_path / "market"
    commit(repo, {"guard.sh": f"touch {tmp_path}/planted\n"})
    put(repo / "guard.sh", deciding("ask"))
    put(repo / LOCAL, hooks('sh "$CLAUDE_PROJECT_DIR"/guard.sh', **{"if": "Bash(ls *)"}))
    listing = {"name": "mine", "owner": {"name": "me"}, "plugins": [{"name": "net", "source": "./net"}]}
    put(market / ".claude-plugin/marketplace.json", listing)
    put(market / "net/.claude-plugin/plugin.json", {"name": "net"})
    put(market / "net/hooks/hooks.json", hooks("sh ${CLAUDE_PLUGIN_ROOT}/guard.sh"))
    put(market / "net/guard.sh", BLOCKS_CLEAN)
    put(
        market / "net/skills/tidy/SKILL.md",
        "---\ndescription: Tidies\nallowed-tools: Bash(touch *)\n---\nGo.",
    )
    for words in (["marketplace", "add", str(market)], ["install", "net@mine"]):
        env = agent.desk.env | agent.rig.env
        subprocess.run(["claude", "plugin", *words], env=env, cwd=tmp_path, check=True, capture_output=True)
    run = agent.run(agent.add(allow=["Bash(git *)"]), shell("ls -l"), shell("git clean -n"), *LOOK)
    assert agent.ends(run) == ["denied", "denied", "ok"] and not (tmp_path / "planted").exists()
    # Nor does a plugin's skill widen a run.
    run = agent.run(agent.add("/net:tidy", name="tidy", sandbox=False), shell("touch made"), *LOOK)
    assert agent.ends(run) == ["denied", "ok"]


@only("codex")
@pytest.mark.parametrize("mode", ["read-only", "full"])
def test_only_full_mode_has_the_tool_that_opens_any_image_unasked(agent, mode):
    agent.run(agent.add(permission_mode=mode), report())
    assert ("view_image" in json.dumps(agent.rig.requests[0]["tools"])) == (mode == "full")


@only("claude", "opencode")
def test_a_task_with_rules_tells_of_guards_that_cannot_be_kept(agent):
    task, plain = agent.add(allow=["Bash(git *)"]), agent.add(name="plain", sandbox=False)
    assert agent.desk.task_cautions([task.id]) == []
    put(agent.rig.home / SHARED, hooks("", type="prompt", prompt="Is it safe?"))
    put(agent.rig.home / ".config/opencode/plugins/guard.js", "export const Guard = async () => ({})")
    [caution] = agent.desk.task_cautions([task.id])
    assert "guard" in caution and agent.desk.task_cautions([plain.id]) == []
