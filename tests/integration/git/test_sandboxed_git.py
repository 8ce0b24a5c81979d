"""Git's writing commands in the sandbox, which work on a copy of the git data."""

from tests.support import turns
from tests.support.agent_desk import agent_desk, only  # noqa: F401
from tests.support.machine import commit, git, make_repo, put


def play(agent, *commands, **keys):
    task = agent.add(permission_mode="edit", **keys)
    return agent.run(task, *map(turns.shell, commands), turns.report())


def stored(repo):
    refs = [line for line in git(repo, "for-each-ref").splitlines() if "refs/heads/yoda/" not in line]
    return refs, git(repo, "stash", "list"), (repo / ".git/config").read_text()


@only("codex")
def test_add_commit_and_stash_work_and_leave_the_repository_as_it_was(agent):
    repo = agent.desk.repo
    put(repo / "README.md", "The user's own work")
    git(repo, "stash")
    git(repo, "config", "commit.gpgsign", "true")
    put(repo / ".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    before = stored(repo)
    run = play(
        agent,
        "git config user.name Agent && git config user.email agent@example.com",
        "echo fixed > README.md; git stash -q && grep Hello README.md && git stash pop && grep fix README.md",
        "git add -A && git commit -qm Fix && git tag mine && git checkout -qb topic && git status --short",
        "echo x > check.sh; git checkout -- check.sh && git log -1 --format=%s | grep Fix",
        "git worktree add -q /tmp/before HEAD~1 && grep Hello /tmp/before/README.md",
        "git stash list | grep WIP",
        "git stash pop",
        allow=["Bash(git log *)"],
    )
    assert agent.ends(run) == [*["ok"] * 6, "failed"], agent.texts(run, "result")
    assert run.evidence.changes.files == ("README.md",)
    assert git(repo, "show", f"{run.evidence.changes.after}:README.md") == "fixed"
    assert stored(repo) == before


@only("codex")
def test_work_that_is_left_in_a_stash_or_on_another_branch_is_kept(agent):
    run = play(
        agent,
        "git config user.name Agent && git config user.email agent@example.com && git checkout -qb aside"
        " && echo a > committed && git add . && git commit -qm Aside && git checkout -q -"
        " && git checkout -q --detach && echo d > detached && echo third > README.md && git add ."
        " && git commit -qm Detached && git checkout -q -"
        " && echo old > README.md && echo b > check.sh && echo c > 'un[t]racked' && git stash -qu"
        " && echo newer > README.md",
    )
    assert run.evidence.changes.files == ("README.md", "check.sh", "committed", "detached", "un[t]racked")
    assert git(agent.desk.repo, "show", f"{run.evidence.changes.after}:README.md") == "newer"
    folder = agent.desk.home.attachments(run.id)
    assert {name: (folder / name).read_text() for name in run.evidence.attachments} == {
        "other-version-1-of-README.md": "old\n",
        "other-version-2-of-README.md": "third\n",
    }


@only("codex")
def test_commands_see_what_an_allowed_program_did_to_the_repository(agent):
    put(agent.desk.repo / "sync.sh", "#!/bin/sh\ngit fetch -q . HEAD:refs/remotes/up/new\n").chmod(0o755)
    commit(agent.desk.repo, {})
    run = play(
        agent, "git status", "./sync.sh now && git log up/new", "git log up/new", allow=["Bash(./sync.sh *)"]
    )
    assert agent.ends(run) == ["ok"] * 3


@only("codex")
def test_a_token_in_the_users_git_settings_cannot_be_read(agent):
    with (agent.rig.home / ".gitconfig").open("a") as settings:
        settings.write(
            '[url "https://me:fake-secret-token@example.com/"]\ninsteadOf = https://example.com/\n'
        )
    git(agent.desk.repo, "config", "remote.far.pushurl", "https://me:fake-secret-remote@example.com/a.git")
    run = play(agent, 'cat ~/.gitconfig; git config --list; cat "$(git rev-parse --git-common-dir)/config"')
    assert agent.rig.was_sent("core.repositoryformatversion") and agent.ends(run) == ["ok"]
    assert not agent.rig.was_sent("fake-secret")


@only("claude")
def test_large_files_submodules_and_packed_refs_work_in_the_copy(agent):
    repo = agent.desk.repo
    library = make_repo(agent.desk.folder / "library")
    git(repo, "config", "--file", str(agent.rig.home / ".gitconfig"), "protocol.file.allow", "always")
    git(repo, "lfs", "install", "--local")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "library")
    commit(repo, {".gitattributes": "*.bin filter=lfs -text\n", "data.bin": "Large\n"})
    git(repo, "gc", "-q")
    run = play(
        agent,
        "git config user.name Agent && git config user.email agent@example.com && git -C library log -1",
        "echo Larger > data.bin && git stash -q && grep -x Large data.bin && git stash pop -q",
        'git commit -qam Grow && test -z "$(git status --short)" && git rev-parse main',
    )
    assert agent.ends(run) == ["ok"] * 3, agent.texts(run, "result")
    assert run.evidence.changes.files == ("data.bin",)
