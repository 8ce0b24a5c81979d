"""A run's own git commands leave the user's config, hooks and stash as they are."""

from functools import partial
from pathlib import Path

import pytest

from tests.support.agent_desk import agent_desk, only  # noqa: F401
from tests.support.desk import verdict
from tests.support.git_project import Project
from tests.support.machine import commit, git
from tests.support.turns import report, shell
from yoda_desk.system.git.guards import guards, settings, undoing
from yoda_desk.system.git.guards.push_guard import push_guard
from yoda_desk.system.git.repository import Repository

HUSKY = "git config core.hooksPath .husky/_"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "my 项目 [1] it's")
    project.sh("for n in 1 2; do echo mine $n >b.txt; git stash -q; done; git config --global my.own 1")
    return project


async def guarded(project, in_worktree=True):
    """Runs a script as a run's process, in the worktree or in the checkout itself."""
    cwd = (await project.begin()).cwd if in_worktree else project.checkout
    env = await guards(cwd, project.folder / "guard", project.env)
    return lambda script, **options: project.sh(script, cwd, env=env, **options)


def all_of_the_users(project):
    files = [project.folder / "home" / ".gitconfig", *(project.checkout / ".git" / "hooks").iterdir()]
    return project.users_work(), {path: path.read_bytes() for path in files}


@pytest.mark.parametrize("in_worktree", [True, False])
async def test_what_a_run_configures_holds_for_that_run_alone(project, in_worktree):
    run, before = await guarded(project, in_worktree), all_of_the_users(project)
    run(f"""
        echo 'exit 1' >"$(git rev-parse --git-path hooks)/pre-commit"
        {HUSKY}; test "$(git config core.hooksPath)" = .husky/_
        git -C sub -c a.b=c --no-pager config --local a.c 1; git config a.c
        git remote add other ../nowhere; git remote set-url origin ../nowhere; git remote | grep -q other
        git config --global user.name Bot; test "$(git config --global user.name)" = Bot
        git -c 'alias.set=!git config a.d 1' set; git config a.d; git config my.own
    """)
    assert all_of_the_users(project) == before


async def test_the_users_included_settings_and_hooks_still_apply(project):
    project.sh(r"""
        printf '[my]\nshared = 1\n' >.gitshared; git config include.path ../.gitshared
        printf '[my]\nwork = 2\n' >~/work
        printf '[includeIf "gitdir:**/app/"] path = "work"\n' >>~/.gitconfig
        git config other.path kept; printf '#!/bin/sh\necho Hook ran' >.git/hooks/pre-commit
        chmod +x .git/hooks/pre-commit
    """)
    run = await guarded(project)
    assert run("git config my.shared; git config my.work; git config other.path").stdout == "1\n2\nkept\n"
    assert "Hook ran" in run("git commit --allow-empty -m New").stderr


async def test_a_test_suites_own_repositories_and_home_are_as_without_the_guard(project):
    (await guarded(project))("""
        git init -q out; git -C out config a.b 1; grep -q 'b = 1' out/.git/config
        HOME=$PWD/out git config --global a.c 2; grep -q 'c = 2' out/.gitconfig
        cd out; touch x; git add x; git commit -qm X; rm x; git stash -q; git stash clear
    """)


async def test_large_files_that_a_run_commits_outlast_it(project):
    (await guarded(project))("git lfs install; git lfs track '*.bin'; echo x >a.bin; git add -A")
    assert [path.read_text() for path in project.checkout.glob(".git/lfs/objects/*/*/*")] == ["x\n"]


async def test_no_stash_command_takes_the_users_entries(project):
    run, before = await guarded(project), all_of_the_users(project)
    for command in (
        "pop",
        "pop -q --index",
        "apply",
        "drop",
        "pop 1",
        "drop 'stash@{0}'",
        "branch b",
        "branch b 0",
    ):
        assert run(f"git stash -q; git -C sub stash {command}", check=False).returncode == 1, command
    run("git stash clear; grep -qx b b.txt; git gc -q --prune=now")
    assert all_of_the_users(project) == before and project.git("show", "stash@{1}:b.txt") == "mine 1"


async def test_a_run_gets_its_own_stash_back_from_under_the_users(project):
    run = await guarded(project)
    run("for n in 1 2 3; do echo run $n >a.txt; git stash push -qm Mine; done")
    project.sh("echo mine 3 >b.txt; git stash -q")
    run("git stash drop -q 1; git stash pop -q; grep -qx 'run 2' a.txt; git stash clear")
    assert [project.git("show", f"stash@{{{n}}}:b.txt") for n in range(3)] == ["mine 3", "mine 2", "mine 1"]
    assert project.git("stash", "list").count("\n") == 2


async def watched(project):
    """Windows's way. Gives what runs a script in a worktree, and what ends that run."""
    env = await undoing.watch(project.checkout, project.folder, project.env)
    trace, cwd = Path(env[undoing.TRACE]), (await project.begin()).cwd
    return partial(project.sh, folder=cwd, env=env), partial(
        undoing.undo, trace, project.env, project.folder / "aside"
    )


async def test_without_the_stand_in_a_runs_changes_are_taken_back_and_the_users_stay(project):
    project.sh("echo Mine >.git/hooks/pre-push; git config --add a.many 1; git config --add a.many 2")
    before = all_of_the_users(project)
    run, end = await watched(project)
    run(f"""
        hooks=$(git rev-parse --git-path hooks); echo Ours | tee "$hooks/pre-commit" >"$hooks/pre-push"
        {HUSKY}; git config --unset-all a.many; git config --global my.own 2; git config remote.origin.url
        git remote add Other ../nowhere; git fetch -q origin; git stash pop -q; git stash clear
    """)
    project.sh("git config remote.origin.prune true")
    undone = await end()
    assert project.git("config", "remote.origin.prune") == "true"
    project.sh("git config --unset remote.origin.prune")
    assert all_of_the_users(project) == before
    assert undone.hooks == ["pre-commit", "pre-push"] and len(undone.stashes) == 2
    assert (project.folder / "aside/pre-push").read_text() == "Ours\n"


@pytest.mark.parametrize(("first", "told"), [("git stash list", 1), ("echo Own >a.txt; git stash -q", 0)])
async def test_without_the_stand_in_applying_the_users_stash_is_told(project, first, told):
    run, end = await watched(project)
    run(f"{first}; git stash apply -q")
    assert len((await end()).stashes) == told


async def test_a_run_that_starts_during_another_does_not_keep_its_changes(project):
    before = all_of_the_users(project)
    install = f'{HUSKY}; touch "$(git rev-parse --git-common-dir)/hooks/pre-commit"'
    first, end_first = await watched(project)
    first(install)
    second, end_second = await watched(project)
    await end_first()
    second(install)
    await end_second()
    assert all_of_the_users(project) == before and not undoing.left_by_a_crash(project.folder)


async def test_without_the_stand_in_hidden_files_are_binary_and_the_users_attributes_hold(project):
    project.sh("echo 'b.txt mine' >~/attributes; git config --global core.attributesFile '~/attributes'")
    env = await push_guard(await Repository.at(project.checkout, project.env), project.folder, project.env)
    await settings.show_as_binary(project.checkout, project.env | env, ["/sub"])
    shown = project.sh("git grep -w -e a -e c; git check-attr mine b.txt", env=env).stdout
    assert shown == "a.txt:a\nBinary file sub/c.txt matches\nb.txt: mine: set\n"


def with_a_stash(repo):
    (repo / "README.md").write_text("Mine\n")
    git(repo, "stash", "-q")
    return lambda: ((repo / ".git" / "config").read_text(), git(repo, "stash", "list"))


@pytest.mark.parametrize("mode", ["read-only", "full"])
def test_every_script_of_a_task_is_guarded(desk, mode):
    state = with_a_stash(desk.repo)
    before, script = state(), f"{HUSKY}; git stash; ! git stash pop"
    task = desk.add(f"({script}) >/dev/null 2>&1", setup=script, verify=script, permission_mode=mode)
    assert verdict(desk.run(task)) == "silent/clear"
    assert state() == before


def test_a_hook_that_an_install_script_writes_in_the_repository_itself_is_taken_back(desk):
    hook = desk.repo / ".git/hooks/pre-commit"
    run = desk.run(desk.add(f"test ! -e {hook}", setup=f"mkdir -p {hook.parent}; echo lint >{hook}"))
    assert verdict(run) == "silent/clear" and not hook.exists()
    assert (desk.home.run_folder(run.id) / "hooks/pre-commit").read_text() == "lint\n"


def test_an_agents_allowed_command_is_guarded(agent):
    # Codex keeps even an allowed command from writing there.
    commit(agent.desk.repo, {"install.sh": f"{HUSKY} 2>/dev/null || true"})
    state = with_a_stash(agent.desk.repo)
    before = state()
    task = agent.add(
        permission_mode="edit", sandbox=False, allow=["Bash(git stash *)", "Bash(sh install.sh)"]
    )
    run = agent.run(task, shell("sh install.sh"), shell("git stash pop"), report())
    assert agent.ends(run) == ["ok", "failed"]
    assert "No stash entries found" in agent.texts(run, "result")[1]
    assert state() == before


OWN_PATH = {"PATH": "/own/bin:/usr/bin:/bin"}


def shown_variables(agent, **keys):
    git(agent.desk.repo, "remote", "add", "up", "../up")
    with (agent.rig.home / ".profile").open("a") as profile:
        profile.write("export OWN_KEY=from-the-profile\n")
    commit(agent.desk.repo, {"show.sh": "env; git remote get-url --push up; git rev-parse --git-common-dir"})
    env = {"STAGE": "night", "MODEL_API_KEY": "for-the-agent"}
    task = agent.add(allow=["Bash(sh show.sh)"], env=env, timezone="Asia/Tokyo", **keys)
    [shown] = agent.texts(agent.run(task, shell("sh show.sh"), report()), "result")
    for text in (
        "yoda::../up",
        "/guard/common",
        "YODA_TASK=task",
        "STAGE=night",
        "TZ=Asia/Tokyo",
        "BASH_ENV=",
    ):
        assert text in shown
    return shown


@only("codex")
@pytest.mark.parametrize(
    ("policy", "sandbox"),
    [
        ({"inherit": "none"}, False),
        ({"inherit": "core", "set": OWN_PATH}, True),
        ({"ignore_default_excludes": False, "set": OWN_PATH}, False),
        ({"exclude": ["*KEY*", "GIT_*", "PATH"]}, False),
        ({"include_only": ["HOME"]}, False),
        ({"filters": {"HOME": "include", "path": "exclude"}}, True),
    ],
    ids=str,
)
def test_codexs_policy_for_variables_drops_the_users_and_none_of_the_runs(agent, policy, sandbox):
    agent.rig.configure(shell_environment_policy=policy)
    shown = shown_variables(agent, sandbox=sandbox)
    assert "OWN_KEY" not in shown and "MODEL_API_KEY" not in shown
    assert (OWN_PATH["PATH"] in shown) == ("set" in policy)


@only("claude")
@pytest.mark.parametrize("sandbox", [False, True])
def test_a_path_in_claude_codes_settings_comes_after_the_guard(agent, sandbox):
    agent.rig.configure(env=OWN_PATH | {"TZ": "UTC"})
    assert OWN_PATH["PATH"] in shown_variables(agent, sandbox=sandbox)
