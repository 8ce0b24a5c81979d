import asyncio
import itertools
import random
from pathlib import Path

import pytest

from tests.support.git_project import Project
from tests.support.machine import git
from yoda_desk.system.git import capture
from yoda_desk.system.git.command import Git
from yoda_desk.system.git.notes import Notes

COMMIT = "echo work >a.txt; git commit -qam Work"
CONFLICT = f"git checkout -qb other; echo other >a.txt; git commit -qam Other; git checkout -q -; {COMMIT}"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize(
    "script",
    [
        COMMIT,
        f"{COMMIT}; git commit -q --amend -m Better",
        f"git checkout -qb fix; {COMMIT}",
        f"git checkout -qb fix; {COMMIT}; git checkout -q -",
        f"git switch -qc fix; git branch -D yoda/audit-1; {COMMIT}",
        f"git branch -m fix; {COMMIT}",
        f"git checkout -q --detach; {COMMIT}",
        f"git checkout -q --detach; {COMMIT}; git checkout -q -",
        f"{COMMIT}; git checkout -q --detach HEAD~",
        f"{CONFLICT}; git rebase other || true",
        f"{CONFLICT}; git merge other || true",
        f"{COMMIT}; rm -rf $PWD",
        "echo work >a.txt; git stash -q",
        "echo work >a.txt; git stash push -qm 'Mine: now' a.txt",
        "git checkout -qb fix; echo work >a.txt; git stash -q; git checkout -q -",
        "git update-index --skip-worktree a.txt; echo work >a.txt",
        "echo work >a.txt; touch $(git rev-parse --git-dir)/index.lock",
        "echo work >a.txt; touch $(git rev-parse --git-common-dir)/refs/heads/yoda/audit-1.lock",
        "echo work >a.txt; rm .git",
        "git update-index --assume-unchanged a.txt; echo work >a.txt",
    ],
)
async def test_work_is_kept_however_the_agent_left_it(project, script):
    project.sh("git switch -qc fix; echo mine >b.txt; git stash -q; git switch -q main; git branch -D fix")
    before = project.users_work()
    changes = await project.run(script)
    assert changes.files == ("a.txt",)
    assert "work" in project.kept(changes, "a.txt")
    assert project.git("rev-parse", changes.branch) == changes.after
    assert project.users_work() == before
    assert (
        await project.run("git status | grep -q 'nothing to commit'; ! git status | grep -qi rebas") is None
    )
    project.git("branch", "-D", changes.branch)


async def test_two_versions_of_a_file_are_both_kept(project):
    changes = await project.run("echo first >a.txt; touch new; git stash -qu; echo second >a.txt")
    assert changes.files == ("a.txt", "new")
    assert project.kept(changes, "a.txt") == "second"
    assert project.git("show", f"{changes.branch}^:a.txt") == "first"
    assert project.git("for-each-ref", "refs/stash") == ""


async def test_a_stash_that_may_be_the_users_is_shown_but_not_dropped(project):
    changes = await project.run("git checkout -q --detach; echo work >a.txt; git stash -q")
    assert project.kept(changes, "a.txt") == project.git("show", "stash:a.txt") == "work"


async def test_stashed_work_is_back_in_the_files_for_the_check(project):
    tree = await project.begin()
    project.sh("rm a.txt; echo work >'n*w'; git stash -qu; echo shown >b.txt", tree.cwd)
    await tree.keep_changes("Work")
    assert [(tree.cwd / name).exists() for name in ("a.txt", "n*w", "b.txt")] == [False, True, True]
    await tree.release()


async def test_a_worktree_that_took_over_our_entry_is_left_alone(project):
    tree = await project.begin()
    (tree.cwd / "new").touch()
    project.sh("rm -r .git/worktrees; git worktree add -q ../worktree")
    changes = await tree.keep_changes("Work")
    await tree.release()
    assert Path(changes.set_aside, "new").exists()
    assert git(project.folder / "worktree", "status", "-sb") == "## worktree"


async def test_what_the_user_does_meanwhile_is_not_the_runs(project):
    tree = await project.begin()
    project.sh("git checkout -qb mine; echo 1 >a.txt; git commit -qam Mine; echo 2 >a.txt; git stash -q")
    project.sh("git checkout -q --detach main; echo 3 >a.txt; git stash -q; git branch idea")
    before = project.users_work()
    project.sh("git checkout -q mine; git checkout -q -", tree.cwd)
    assert await tree.keep_changes("Work") is None
    await tree.release()
    assert project.users_work() == before


@pytest.mark.parametrize(
    "script",
    [
        "touch a.txt",
        "git sparse-checkout set none",
        "git checkout -qb fix",
        f"{COMMIT}; git reset -q --hard HEAD~",
        "mkdir out; touch out/x",
    ],
)
async def test_what_comes_to_nothing_leaves_no_branch(project, script):
    assert await project.run(script) is None
    assert project.branches() == ["main"]


async def test_every_kind_of_file_change_is_kept(project):
    script = r"""
        rm a.txt; mkdir a.txt; touch a.txt/in; rm -r sub; ln -s a.txt sub; chmod +x b.txt; mkfifo pipe
        touch ./-x ':(top)' '*' "$(printf 'two\nlines')" "$(printf 'caf\351')" '中 文'
    """
    changes = await project.run(script)
    expected = ["*", "-x", ":(top)", "a.txt", "a.txt/in", "b.txt", "caf�", "sub", "sub/c.txt", "two\nlines"]
    assert list(changes.files) == [*expected, "中 文"]


async def test_a_long_list_of_files_is_cut_but_counted(project):
    changes = await project.run("touch $(seq 1001)")
    assert (len(changes.files), changes.file_count) == (1000, 1001)


@pytest.mark.parametrize("then", ["true", "git add -A; git commit -qm All"])
async def test_what_scripts_made_is_not_the_agents_change(project, then):
    setup = "echo setup >a.txt; rm b.txt; echo 1 >built; echo 1 >draft; git init -q tool; cd tool;"
    setup += "git commit -q --allow-empty -m Tool"
    assert await project.run(f"touch built; {then}", setup=setup) is None
    changes = await project.run(f"echo 2 >draft; echo 2 >sub/c.txt; {then}", setup=setup)
    assert changes.files == ("draft", "sub/c.txt")
    assert "built" not in project.git("log", "--name-only", changes.branch)


async def test_changes_count_from_a_commit_that_a_script_made(project):
    changes = await project.run("touch new", setup=f"git checkout -qb pull-7; {COMMIT}")
    assert (changes.files, changes.before) == (("new",), project.git("rev-parse", "pull-7"))


async def test_files_stay_for_verify_and_what_it_does_is_not_kept(project):
    tree = await project.begin()
    (tree.cwd / "new").touch()
    changes = await tree.keep_changes("Work")
    project.sh("test -e new; touch later; git add -A; git commit -qm Verify", tree.cwd)
    assert await tree.keep_changes("Work") == changes
    await tree.release()
    assert project.git("rev-parse", changes.branch) == changes.after


async def test_nothing_is_kept_before_the_mark(project):
    tree = project.worktree()
    await tree.release()
    await tree.prepare(project.git("rev-parse", "HEAD"), "audit", 1, [], [])
    project.sh(COMMIT, tree.cwd)
    assert await tree.keep_changes("Work") is None
    await tree.release()
    assert project.branches() == ["main"]


@pytest.mark.parametrize(
    "script",
    [
        "truncate -s 101M new",
        "git init -q nested; touch nested/new",
        "git init -q nested; cd nested; touch new; git add new; git commit -qm In; cd ..; git add -A",
        "rm .git; git init -q; touch new",
        "git checkout -q --orphan fresh; touch new",
        "touch new; echo junk >$(git rev-parse --git-dir)/index",
    ],
)
async def test_what_cannot_be_committed_is_set_aside_whole(project, script):
    tree = await project.begin()
    project.sh(f"echo work >a.txt; {script}", tree.cwd)
    changes = await tree.keep_changes("Work")
    assert (tree.cwd / "a.txt").read_text() == "work\n"
    await tree.release()
    assert await project.run("grep -qx a a.txt") is None
    await project.worktree().remove()
    assert changes.branch is None
    assert Path(changes.set_aside, "a.txt").read_text() == "work\n"
    assert list(Path(changes.set_aside).rglob("new"))


async def test_the_agents_own_commits_count_toward_the_limit(project, monkeypatch):
    monkeypatch.setattr(capture, "MAX_BYTES", 10_000)
    changes = await project.run(f"seq 9999 >big; git add big; git commit -qm Big; git rm -q big; {COMMIT}")
    assert git(changes.set_aside, "log", "--format=%s") == "Work\nBig\nStart"


async def test_the_next_run_first_keeps_what_the_last_did_not(project):
    (await project.begin()).cwd.joinpath("new").touch()
    assert await project.run("test ! -e new") is None
    assert project.git("show", "--format=", "--name-only", "yoda/audit-1") == "new"
    assert await project.worktree().recover(1, "Work") is None


async def test_a_worktree_whose_notes_are_lost_is_set_aside(project):
    (await project.begin()).cwd.joinpath("new").touch()
    project.path.with_suffix(".json").write_text("{")
    assert await project.run("test ! -e new") is None
    assert git(project.path.with_name("worktree-kept-unknown"), "status", "--porcelain") == "?? new"


class Killed(BaseException):
    """Nothing handles this, so nothing is tidied up."""


async def whole_run(project, tree, script, worked):
    await project.begin(tree=tree)
    project.sh(script, tree.cwd)
    worked.append(True)
    await tree.keep_changes("Work")
    await tree.release()


def check_ending(project, changes, worked):
    assert bool(changes) == bool(worked)
    if changes and changes.set_aside:
        assert git(changes.set_aside, "diff", "--name-only") == "a.txt"
        project.git("worktree", "remove", "--force", changes.set_aside)
        project.git("branch", "-D", f"yoda/audit-{project.run_id}")
    elif changes:
        assert project.git("diff", "--name-only", "main", changes.branch).split() == ["a.txt", "b.txt"]
        project.git("branch", "-D", changes.branch)  # refused if it is checked out
    assert project.branches() == ["main"]
    assert project.git("stash", "list") == ""


MESSY = f"git checkout -qb fix; {COMMIT}; echo more >b.txt; git stash -q"


@pytest.mark.parametrize("script", [MESSY, "echo work >a.txt; git init -q nested"])
async def test_a_run_is_recovered_after_a_stop_between_any_two_steps(project, monkeypatch, script):
    project.git("remote", "remove", "origin")
    steps_left = 0

    def counted(step):
        async def counting(*arguments):
            nonlocal steps_left
            steps_left -= 1
            if steps_left < 0:
                raise Killed
            return await step(*arguments)

        return counting

    for stop in itertools.count():
        steps_left, worked, finished = stop, [], False
        with monkeypatch.context() as patch:
            patch.setattr(Git, "_run", counted(Git._run))
            patch.setattr(Notes, "reach", counted(Notes.reach))
            try:
                await whole_run(project, project.worktree(), script, worked)
                finished = True
            except Killed:
                pass
        changes = await project.worktree().recover(project.run_id, "Work")
        check_ending(project, changes, worked)
        assert await project.worktree().recover(project.run_id, "Work") == changes
        assert project.branches() == ["main"]
        if finished:
            break
    assert stop > 15


async def test_a_run_can_be_cancelled_at_any_moment(project):
    chance = random.Random(2)
    for _ in range(20):
        tree, worked = project.worktree(), []
        running = asyncio.create_task(whole_run(project, tree, MESSY, worked))
        await asyncio.sleep(0)
        await asyncio.wait([running], timeout=chance.uniform(0, 0.25))
        running.cancel()
        await asyncio.wait([running])
        assert running.cancelled() or running.exception() is None
        changes = await tree.keep_changes("Work")
        await tree.release()
        check_ending(project, changes, worked)
    assert list((project.checkout / ".git").rglob("*.lock")) == []


async def test_a_worktree_that_was_half_added_does_not_break_the_users_fetches(project):
    tree = project.worktree()
    await tree.prepare(project.git("rev-parse", "HEAD"), "audit", 1, [], [])
    project.sh(f"cd .git/worktrees/worktree; echo {'0' * 40} >HEAD; echo initializing >locked; rm commondir")
    assert await project.worktree().recover(1, "Work") is None
    project.upstream({"a.txt": "new\n"})
    project.git("fetch", "-q")
    assert await project.run() is None
