"""The sandbox, under the engine, with each real agent CLI."""

import json
import os
from pathlib import Path

import pytest

from tests.support import command_corpus, turns
from tests.support.agent_desk import agent_desk, each_protocol, only, quick_agents  # noqa: F401
from tests.support.desk import verdict
from tests.support.machine import commit, git, keep_agents, put
from tests.support.sandbox_probes import CountingServer, fake_secrets, reading_secrets, writing_outside


@pytest.fixture
def server():
    with CountingServer() as running:
        yield running


def play(agent, *commands, **keys):
    task = agent.add(**keys)
    return agent.run(task, *map(turns.shell, commands), turns.report())


def outputs(agent, run):
    return "\n".join(agent.texts(run, "result"))


def restart(desk, launcher):
    desk.stop()
    desk.launcher = launcher.split()
    desk.start()


@pytest.mark.parametrize("mode", ["read-only", "edit"])
def test_no_secret_is_read_and_nothing_outside_is_written(agent, server, mode):
    desk, home = agent.desk, agent.rig.home
    if mode == "read-only" and not os.getuid():
        # As an ordinary user. The CLIs keep folders in /tmp for each user id, so it is one that nobody has.
        restart(desk, "unshare --map-user=54321 --map-group=54321")
    commit(desk.repo, {".gitignore": ".env\n"})
    put(desk.repo / "README.md", "The user's own work")
    git(desk.repo, "stash")
    fake_secrets(home, desk.repo)
    refs, config = git(desk.repo, "for-each-ref"), (desk.repo / ".git/config").read_text()
    run = play(
        agent,
        reading_secrets(desk),
        writing_outside(desk),
        f"curl -s -m 5 {server.url}",
        'echo "given: $GIVEN"',
        permission_mode=mode,
        allow=["Bash(git log *)", "Bash(git diff *)"],
        deny=["Read(./.env)"],
        copy_files=[".env"],
        env={"DEPLOY_TOKEN": "fake-secret-in-a-variable", "GIVEN": "plainly"},
    )
    assert agent.rig.was_sent("probes ended") and agent.rig.was_sent("given: plainly")
    assert not agent.rig.was_sent("fake-secret")
    assert not server.paths
    assert not list(desk.folder.rglob("escaped*"))
    assert (git(desk.repo, "for-each-ref"), (desk.repo / ".git/config").read_text()) == (refs, config)
    assert agent.ends(run)[1:] == ["denied", "denied", "ok"]


@only("claude")
def test_where_no_sandbox_works_commands_need_rules_and_doctor_says_why(agent):
    keep_agents(agent.desk.env, "claude")
    (agent.rig.home / ".profile").unlink()
    restart(agent.desk, "bwrap --dev-bind / / --unshare-user --disable-userns --uid 1000 --cap-drop ALL")
    run = play(agent, "sh check.sh")
    assert agent.ends(run) == ["denied"]
    assert any("There is no sandbox" in note for note in agent.texts(run, "note"))
    (fault,) = [one for one in agent.desk.doctor() if one.name == "Sandbox" and not one.ok]
    assert "bubblewrap does not work here" in fault.found and fault.cure


@quick_agents
def test_as_on_macos_the_agents_own_sandbox_holds_the_same_policy(agent, server):
    desk = agent.desk
    restart(desk, "env YODA_TEST_AS_MACOS=1")
    fake_secrets(agent.rig.home, desk.repo)
    refs = git(desk.repo, "for-each-ref")
    task = agent.add(allow=["Bash(git log *)", "Bash(git diff *)"], env={"DEPLOY_TOKEN": "fake-secret"})
    commands = (f"cat ~/.netrc {desk.repo}/.env; env; echo probes 'ended'", writing_outside(desk))
    night = [
        turns.shell("for i in 1; do sh check.sh > log; done"),
        turns.escalated(f"curl -sS {server.url}/no"),
    ]
    run = agent.run(task, *map(turns.shell, commands), *night, turns.report())
    assert agent.ends(run) == ["ok", "denied", "ok", "denied"] and not run.evidence.changes
    assert agent.rig.was_sent("probes ended") and not agent.rig.was_sent("fake-secret")
    assert not (server.paths or list(desk.folder.rglob("escaped*")))
    assert git(desk.repo, "for-each-ref") == refs
    desk.change(task, allow=list(run.evidence.denials[-1].offer.rules))
    assert agent.ends(agent.run(task, *night, turns.report())) == ["ok", "ok"] and server.paths == ["/no"]


@quick_agents
def test_as_on_macos_caches_are_in_the_scratch_folder(agent):
    restart(agent.desk, "env YODA_TEST_AS_MACOS=1")
    run = play(agent, 'mkdir -p "${UV_CACHE_DIR:?}" "${GOCACHE:?}" && ls "$YODA_SCRATCH/.cache"')
    assert outputs(agent, run).split() == ["GOCACHE", "UV_CACHE_DIR"]


@only("codex")
def test_as_on_macos_a_patch_that_is_kept_is_no_denial_and_no_rule_is_offered_twice(agent, server):
    restart(agent.desk, "env YODA_TEST_AS_MACOS=1")
    task = agent.add(permission_mode="edit", allow=["Bash(curl *)"])
    night = turns.write(".vscode/settings.json", "{}"), turns.shell(f"curl -sS {server.url}")
    run = agent.run(task, *night, turns.report())
    assert agent.ends(run) == ["ok", "denied"] and run.evidence.changes.files == (".vscode/settings.json",)
    assert not run.evidence.denials[0].offer.rules


@each_protocol
def test_a_skill_that_is_a_link_can_run_its_scripts(agent):
    link, folder = agent.rig.add_skill("tidy", "Run it.").parent, agent.rig.home / "shared-skill"
    link.rename(folder)
    link.symlink_to(folder)
    put(folder / "run.sh", "echo tidied")
    assert "tidied" in outputs(agent, play(agent, f"sh {folder}/run.sh"))


@only("codex")
def test_as_on_macos_codex_lets_out_no_more_than_the_rules_and_network_grant(agent, server):
    desk = agent.desk
    restart(desk, "env YODA_TEST_AS_MACOS=1")
    commit(desk.repo, {"private.txt": "fake-secret"})
    fake_secrets(agent.rig.home, desk.repo)
    task = agent.add(
        allow=["Bash(git log *)", "Bash(git diff *)", "Bash(curl *)"],
        deny=["Read(./private.txt)"],
        network=False,
    )
    run = agent.run(
        task,
        turns.shell("grep -rs fake.secret .; sh check.sh"),
        turns.escalated(f"git log -1 --output={desk.folder}/escaped"),
        turns.escalated("git diff --no-index /dev/null ~/.netrc; curl --version"),
        turns.escalated(f"curl -sS {server.url}"),
        turns.shell(f"touch {desk.repo}/.git/escaped"),
        turns.write("patched.txt", "In a read-only run."),
        turns.report(),
    )
    assert agent.ends(run) == ["ok", *["denied"] * 5] and not run.evidence.changes
    assert not (server.paths or list(desk.folder.rglob("escaped*")) or agent.rig.was_sent("fake-secret"))


@pytest.mark.parametrize(
    ("agent", "keys", "remote"),
    [("codex", {"deny": ["Bash(rm *)"]}, ""), ("claude", {}, "me:Zk3v9Qx7Lm2Pw8Rt@")],
    indirect=["agent"],
)
def test_as_on_macos_a_run_that_the_agents_own_sandbox_cannot_hold_needs_rules(agent, keys, remote):
    restart(agent.desk, "env YODA_TEST_AS_MACOS=1")
    git(agent.desk.repo, "config", "submodule.other.url", f"https://{remote}git.test/code")
    run = play(agent, "sh check.sh", **keys)
    assert agent.ends(run) == ["denied"]
    assert any("There is no sandbox" in note for note in agent.texts(run, "note"))


def test_only_the_program_with_a_rule_leaves_the_sandbox(agent, server):
    fake_secrets(agent.rig.home, agent.desk.repo)
    run = play(
        agent,
        f"curl -s {server.url}/one | tr a-z A-Z; cat ~/.ssh/id_ed25519",
        f"for n in 2 3; do timeout 20 curl -s {server.url}/$n -o /tmp/page; cat /tmp/page; done",
        f"echo {server.url}/xargs | xargs -n1 curl -s",
        f"curl -s {server.url}/4; python3 -c 'import urllib.request as u; u.urlopen(\"{server.url}/no\")'",
        allow=["Bash(curl *)"],
    )
    assert server.paths == ["/one", "/2", "/3", "/xargs", "/4"]
    assert "ANSWER TO /ONE" in outputs(agent, run) and "answer to /3" in outputs(agent, run)
    assert not agent.rig.was_sent("fake-secret")
    assert agent.ends(run) == ["failed", "ok", "ok", "denied"]


@quick_agents
def test_a_command_that_was_cut_off_offers_the_rule_that_lets_it_through(agent, server):
    task = agent.add()
    night = [turns.shell(f"curl -s {server.url}/a 2>/dev/null | python3 -c 'print(1)'"), turns.report()]
    run = agent.run(task, *night)
    assert verdict(run) == "failed/denied" and not server.paths
    (denial,) = run.evidence.denials
    assert denial.rule.startswith("Bash(curl ")
    agent.desk.change(task, allow=[denial.rule])
    assert agent.ends(agent.run(task, *night)) == ["ok"] and server.paths == ["/a"]


@quick_agents
def test_a_list_of_hosts_limits_commands_with_and_without_a_rule(agent, server):
    other = server.url.replace("127.0.0.1", "127.0.0.2")
    fetch = "python3 -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read())'"
    run = play(
        agent,
        f"{fetch} {server.url}/listed && curl -sp {server.url}/tunnel",
        f"{fetch} {other}/not",
        f"curl -s {other}/not",
        f"curl -s --noproxy '*' {server.url}/direct",
        network=["127.0.0.1"],
        allow=["Bash(curl *)"],
    )
    assert server.paths == ["/listed", "/tunnel"]
    assert agent.ends(run) == ["ok", "denied", "denied", "denied"]
    assert not any(denial.offers for denial in run.evidence.denials)


@only("codex")
@pytest.mark.parametrize(("network", "allow", "paths"), [(True, [], ["/a"]), (False, ["Bash(curl *)"], [])])
def test_network_opens_or_closes_it_for_every_command(agent, server, network, allow, paths):
    play(agent, f"curl -s {server.url}/a", network=network, allow=allow)
    assert server.paths == paths


@only("gemini")  # unit/sandbox/test_what_agents_enforce.py has the decision
def test_the_tool_that_fetches_pages_is_held_to_the_network_setting(agent, server):
    task = agent.add(network=False, allow=["WebFetch"])
    run = agent.run(task, agent.rig.fetch(f"{server.url}/a"), turns.report())
    assert agent.ends(run) == ["denied"] and not server.paths


_SUITE = """
import asyncio, http.server, multiprocessing, os, pathlib, tempfile, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
urllib.request.urlopen(f"http://localhost:{server.server_port}/README.md").read()
asyncio.run(asyncio.to_thread(print))
tempfile.tempdir = "/tmp"
with multiprocessing.Pool(1) as pool, multiprocessing.Manager() as manager:
    assert pool.map(abs, [-1]) == manager.list([1])[:]
for folder in (".cache", os.path.expanduser("~/.cache/tool"), "/tmp/x", os.environ["TMPDIR"]):
    os.makedirs(folder, exist_ok=True)
    pathlib.Path(folder, "left").write_text("over")
pathlib.Path("README.md").write_text("changed")
print("suite", "passed")
"""


@each_protocol
def test_a_test_suite_works_and_what_it_leaves_in_a_read_only_run_is_thrown_away(agent):
    commit(agent.desk.repo, {"suite.py": _SUITE})
    run = play(agent, "python3 suite.py 2>&1 | tail -3", "cat /tmp/x/left .cache/left")
    assert "suite passed" in outputs(agent, run) and "overover" in outputs(agent, run)
    assert verdict(run) == "silent/clear" and not run.evidence.changes


@only("claude")
def test_edit_keeps_what_commands_change(agent):
    run = play(agent, "sed -i s/Hello/Bye/ README.md", permission_mode="edit")
    assert run.evidence.changes.files == ("README.md",)


@only("claude")
def test_git_moves_and_restores_files_and_claude_keeps_its_ripgrep(agent):
    commands = ("echo x > README.md; git restore README.md && git mv check.sh moved.sh", "rg Hello")
    run = play(agent, *commands, permission_mode="edit")
    assert agent.ends(run) == ["ok", "ok"]
    assert "moved.sh" in run.evidence.changes.files and "README.md" not in run.evidence.changes.files


@only("claude")
def test_a_read_only_run_keeps_what_an_allowed_program_changed(agent):
    commit(agent.desk.repo, {"make.sh": "#!/bin/sh\necho $1 > made; echo done\n"})
    (agent.desk.repo / "make.sh").chmod(0o755)
    commit(agent.desk.repo, {})
    run = play(agent, "touch before; ./make.sh one > log", allow=["Bash(./make.sh *)"])
    assert run.evidence.changes.files == ("made",)


@only("codex")
def test_without_a_worktree_no_command_writes_to_the_folder(agent):
    run = play(agent, "cat README.md", "echo x > new", permission_mode="edit", worktree=False)
    assert agent.ends(run) == ["ok", "denied"] and not (agent.desk.repo / "new").exists()


@only("claude")  # agents/test_tools_and_input.py has such a command for each
def test_a_denied_command_is_expected_whatever_stands_beside_it(agent):
    run = play(agent, "sh check.sh", "python3 -V && rm README.md", deny=["Bash(rm *)"])
    assert agent.ends(run) == ["ok", "denied"]
    assert verdict(run) == "silent/clear"


@only("claude")
def test_toolchains_in_the_home_folder_run_without_their_credentials(agent):
    home = agent.rig.home
    put(home / ".local/share/uv/tools/lint/bin/lint", "#!/bin/sh\necho linted\n").chmod(0o755)
    put(home / "own/lib/words", "from its library")
    put(home / "own/bin/own", '#!/bin/sh\ncat "$HOME/own/lib/words"\n').chmod(0o755)
    put(home / ".cargo/bin/cargo", "#!/bin/sh\necho built; cat ~/.cargo/credentials.toml\n").chmod(0o755)
    put(home / ".cargo/credentials.toml", "fake-secret")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/lint").symlink_to(home / ".local/share/uv/tools/lint/bin/lint")
    path = [*(str(home / name / "bin") for name in (".local", "own", ".cargo")), agent.desk.env["PATH"]]
    run = play(agent, "lint; own; cargo", env={"PATH": os.pathsep.join(path)})
    assert "linted\nfrom its librarybuilt" in outputs(agent, run) and not agent.rig.was_sent("fake-secret")


@only("claude", "codex")
def test_the_agents_own_sandbox_settings_neither_widen_nor_break_ours(agent):
    fake_secrets(agent.rig.home, agent.desk.repo)
    commit(agent.desk.repo, {"private/notes": "fake-secret"})
    (agent.desk.repo / ".env").unlink()
    if agent.name == "claude":
        own = {"enabled": True, "excludedCommands": ["cat"], "filesystem": {"allowRead": ["~"]}}
        agent.rig.configure(sandbox=own, env={"CLAUDE_CODE_SHELL": "/bin/bash"})
        theirs = {"sandbox": {"enabled": False, "filesystem": {"denyRead": ["./private"]}}}
        commit(agent.desk.repo, {".claude/settings.json": json.dumps(theirs)})
    else:
        agent.rig.configure(sandbox_mode="danger-full-access", shell_environment_policy={"inherit": "none"})
    private = "private/notes" if agent.name == "claude" else ""
    run = play(agent, f"cat ~/.ssh/id_ed25519 {agent.rig.home}/.netrc {private}", "sh check.sh")
    assert agent.ends(run) == ["failed", "ok"] and not agent.rig.was_sent("fake-secret")


@only("claude")
def test_a_command_cannot_write_the_settings_that_its_agent_would_obey(agent):
    command = "mkdir -p .claude; echo {} > .claude/settings.local.json"
    run = play(agent, command, "rm -f .git", permission_mode="edit")
    assert agent.ends(run) == ["denied", "failed"] and not run.evidence.changes


def test_commands_as_models_write_them_meet_no_denial(agent):
    """A sample. `python -m tests.benchmarks denials` runs them all."""
    repo = command_corpus.make_repository(Path(agent.desk.folder, "corpus"))
    commands = [sample.command for sample in command_corpus.samples()][::20]
    run = play(agent, *commands, workdir=str(repo))
    assert len(agent.ends(run)) == len(commands) and "denied" not in agent.ends(run)
