"""A file in a `Read` denial, and a token in git's config, never reach the model."""

import pytest

from tests.support.agent_desk import agent_desk, only  # noqa: F401
from tests.support.desk import verdict
from tests.support.machine import commit, git, make_repo, put
from tests.support.turns import report, shell

SEARCHES = ["grep -rs Word .", "rg Word", "cat *.txt", "git show HEAD:closed.txt"]
SETTINGS = ["git remote -v", "git -C . config -l", "cat .git/config", "grep -r url .git"]
FROM_GIT = ["git grep Word", "git grep Word HEAD", "git log -p", "grep -r Word open"]


def tools(agent):
    """Its own search, and its own reading of git's config."""
    config = agent.desk.repo / ".git/config"
    if agent.name == "claude":
        grep = {"tool": "Grep", "input": {"pattern": "Word", "output_mode": "content"}}
        in_git = {"tool": "Grep", "input": {"pattern": "url", "output_mode": "content", "path": ".git"}}
        return [grep, in_git, {"tool": "Read", "input": {"file_path": str(config)}}]
    return [] if agent.name == "codex" else [agent.rig.search("Word"), agent.rig.read(config)]


def play(agent, *turns, **keys):
    commit(agent.desk.repo, {"closed.txt": "Word: shibboleth\n", "open/a.txt": "Word: welcome\n"})
    git(agent.desk.repo, "remote", "add", "far", "https://me:fake-secret@example.invalid/a.git")
    run = agent.run(agent.add(worktree=False, **keys), *turns, report())
    assert agent.rig.was_sent("Word: welcome")
    assert not agent.rig.was_sent("shibboleth") and not agent.rig.was_sent("fake-secret")
    return run


@only("claude", "codex", "gemini")
def test_without_the_sandbox_a_call_that_would_show_them_is_denied(agent):
    commands = map(shell, SEARCHES + SETTINGS + FROM_GIT)
    run = play(agent, *tools(agent), *commands, deny=["Read(./closed.txt)"], sandbox=False)
    assert agent.ends(run)[-12:] == ["denied"] * 8 + ["ok"] * 4


@only("codex")
def test_such_a_denial_makes_no_item(agent):
    commands = map(shell, ["git remote -v", "rg Word", "git grep Word", "sh check.sh"])
    run = play(agent, *commands, deny=["Read(closed.txt)"], allow=["Bash(sh check.sh)"], sandbox=False)
    assert verdict(run) == "silent/clear"


OWN_DENIAL = {
    "claude": {"permissions": {"deny": ["Read(./closed.txt)"]}},
    "opencode": {"permission": {"read": {"*osed.txt": "deny"}}},
    "codex": {
        "default_permissions": "mine",
        "permissions": {
            "mine": {"extends": "base", "filesystem": {"/": "deny", ":minimal": "read"}},
            "base": {"extends": ":workspace", "filesystem": {":workspace_roots": {"**/closed.*": "deny"}}},
        },
    },
}


@only(*OWN_DENIAL)
def test_in_the_sandbox_the_users_own_denial_holds_for_tools_and_history(agent):
    agent.rig.configure(**OWN_DENIAL[agent.name])
    run = play(agent, *tools(agent), *map(shell, ["grep -rs Word . | cat", "git remote -v", *FROM_GIT[1:]]))
    assert agent.ends(run)[-5:] == ["ok"] * 5


@only("codex")
@pytest.mark.parametrize("rule", ["Bash(grep *)", "Bash"])
def test_a_search_that_a_rule_lets_out_of_the_sandbox_is_denied(agent, rule):
    commands = map(shell, ["grep -r Word .", "grep -r Word open"])
    assert agent.ends(play(agent, *commands, deny=["Read(closed.txt)"], allow=[rule])) == ["denied", "ok"]


@only("claude")
def test_a_task_in_the_home_folder_cannot_read_the_sign_ins_there(agent):
    home = agent.rig.home
    files = put(home / ".ssh/id_ed25519", "fake-secret"), put(home / ".aws/config", "Word: welcome")
    reads = ({"tool": "Read", "input": {"file_path": str(file)}} for file in files)
    grep = {"tool": "Grep", "input": {"pattern": "fake-s[e]cret", "output_mode": "content"}}
    agent.run(agent.add(workdir=str(home), allow=["Read(~/.aws/config)"]), *reads, grep, report())
    assert agent.rig.was_sent("Word: welcome") and not agent.rig.was_sent("fake-secret")


@only("codex")
def test_a_submodule_does_not_show_the_token_that_it_took_from_its_parent(agent):
    repo, library = agent.desk.repo, make_repo(agent.desk.folder / "library")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "library")
    git(repo / "library", "remote", "set-url", "origin", "https://me:fake-secret@example.invalid/b.git")
    play(agent, shell("git -C library remote -v"), shell("grep -r Word open"))
