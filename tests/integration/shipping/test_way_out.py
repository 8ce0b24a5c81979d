"""Push, a pull request by hand, and `pull_request = true` all pass the same checks."""

import subprocess
from pathlib import Path

import pytest

from tests.support.claude_bench import tool
from tests.support.desk import reporting
from tests.support.machine import commit, git
from yoda_desk.client import review
from yoda_desk.domain.errors import YodaError

KEY = "9f8e7d6c5b4a39281706f5e4"
COMMIT = "git add -A; git -c user.name=A -c user.email=a@example.com commit -qm"
WAYS = ["push", "by hand", "unattended"]


def ship(hub, way, script, **keys):
    """Why the script's changes did not leave, or nothing."""
    task = hub.desk.add(script, pull_request=way == "unattended", **hub.keys | keys)
    run = hub.desk.run(task)
    if way == "unattended":
        return run.evidence.faults[0].message if run.evidence.faults else ""
    try:
        hub.desk.review(run.id, "push") if way == "push" else review.open_pull_request(hub.desk, run.id)
    except YodaError as error:
        return str(error)
    return ""


def pushed(hub):
    return git(hub.origin, "for-each-ref", "--format=%(refname:short)", "refs/heads/yoda").split()


def write_hook(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.parametrize("way", WAYS)
def test_a_key_from_a_copied_file_stays_here(hub, way):
    (hub.checkout / "local").mkdir()
    (hub.checkout / "local/keys.env").write_text(f"MAPS={KEY}\n")
    refusal = ship(hub, way, "cut -d= -f2 local/keys.env >config.txt", copy_files=["local"])
    assert refusal == "config.txt holds a secret of the run, from keys.env, so nothing was pushed."
    assert pushed(hub) == []


@pytest.mark.parametrize(
    "script",
    [
        f"echo $STRIPE_SECRET_KEY >a; {COMMIT} One; echo clean >a",
        'touch "$STRIPE_SECRET_KEY"',
        r'printf "\0\1%s" $STRIPE_SECRET_KEY >a.bin',
        'printf "%045d%s" 0 $STRIPE_SECRET_KEY | base64 >secret.yaml',
    ],
)
def test_a_key_is_found_in_an_earlier_commit_a_name_a_binary_file_and_base64(hub, script):
    refusal = ship(hub, "push", script, env={"STRIPE_SECRET_KEY": KEY})
    assert "STRIPE_SECRET_KEY" in refusal and KEY not in refusal and pushed(hub) == []


def test_a_key_that_was_deleted_after_the_run_still_stays_here(hub):
    (hub.checkout / ".env").write_text(f"MAPS={KEY}\n")
    run = hub.desk.run(hub.desk.add("cp .env config.txt", copy_files=[".env"], **hub.keys))
    (hub.checkout / ".env").unlink()
    with pytest.raises(YodaError, match="holds a secret"):
        hub.desk.review(run.id, "push")


def test_the_users_own_unpushed_commits_are_checked_too(hub):
    commit(hub.checkout, {"mine.txt": KEY})
    assert "mine.txt" in ship(hub, "push", "touch new", base="main", env={"API_TOKEN": KEY})


def test_a_sample_key_that_the_remote_has_already_may_leave(hub):
    script = "cp sample.txt copy.txt; base64 <sample.txt >copy.b64"
    assert ship(hub, "push", script, env={"API_TOKEN": "sample-key-0123456789"}) == ""


@pytest.mark.parametrize("way", WAYS)
def test_the_users_scanner_sees_the_commits_and_can_refuse(hub, way):
    scanner = (
        'read ref commit rest; if git grep -l TODO "$commit"; then echo "Scanner: not for $1"; exit 1; fi'
    )
    write_hook(hub.checkout / ".git/hooks/pre-push", scanner)
    assert "Scanner: not for origin" in ship(hub, way, "echo TODO >a") and pushed(hub) == []
    assert ship(hub, way, "echo done >a", name="clean") == "" and len(pushed(hub)) == 1


def test_a_tracked_hook_runs_as_the_user_has_it_and_not_as_the_run_left_it(hub):
    write_hook(hub.checkout / ".hooks/pre-push", "echo Mine; exit 1")
    commit(hub.checkout, {})
    git(hub.checkout, "push", "-q", "origin", "main")
    git(hub.checkout, "config", "core.hooksPath", ".hooks")
    assert "Mine" in ship(hub, "push", "echo 'exit 0' >.hooks/pre-push")
    run_id = hub.desk.runs()[-1].id
    review.apply(hub.desk, run_id)
    with pytest.raises(YodaError, match="These changes wrote the pre-push hook"):
        hub.desk.review(run_id, "push")


def test_a_hook_that_a_run_wrote_is_never_run(hub):
    hook, trace = hub.checkout / ".git/hooks/pre-push", hub.desk.folder / "ran"
    script = f"touch new; printf '#!/bin/sh\\ntouch {trace}\\n' >{hook}; chmod +x {hook}"
    assert "was written during run 1" in ship(hub, "unattended", script)
    assert not trace.exists() and pushed(hub) == []
    hook.touch()
    hub.desk.review(1, "push")
    assert trace.exists()


def as_user(hub, folder, script):
    identity = {
        f"GIT_{who}_{what}": "a@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=hub.desk.env | identity, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.fixture
def lfs(hub):
    git(hub.checkout, "remote", "set-url", "origin", hub.origin.as_uri())
    track = "git lfs install; git lfs track '*.bin'; echo old >old.bin"
    as_user(hub, hub.checkout, f"{track}; git add -A; git commit -qm Large; git push -q origin main")
    return hub


@pytest.mark.parametrize("way", WAYS)
def test_a_branch_with_large_files_can_be_cloned(lfs, way):
    assert ship(lfs, way, "echo large >new.bin") == ""
    [branch] = pushed(lfs)
    assert git(lfs.origin, "show", f"{branch}:new.bin").startswith("version https://git-lfs")
    as_user(lfs, lfs.desk.folder, f"git clone -q -b {branch} {lfs.origin.as_uri()} fresh")
    assert (lfs.desk.folder / "fresh/new.bin").read_text() == "large\n"
    assert not (lfs.checkout / "new.bin").exists()


def test_a_key_in_a_large_file_stays_here(lfs):
    assert "new.bin holds a secret" in ship(lfs, "push", "echo $API_TOKEN >new.bin", env={"API_TOKEN": KEY})


def test_large_files_are_applied_as_their_content(lfs):
    review.apply(lfs.desk, lfs.desk.run(lfs.desk.add("echo newer >old.bin", **lfs.keys)).id)
    assert (lfs.checkout / "old.bin").read_text() == "newer\n"


def test_a_push_sends_the_branch_and_nothing_else_and_never_by_force(hub):
    as_user(
        hub,
        hub.checkout,
        "git config push.followTags true; git config push.gpgSign true; git tag -am Mine v1",
    )
    assert ship(hub, "push", "touch new") == ""
    assert git(hub.origin, "for-each-ref", "--format=%(refname:short)").split() == ["main", "yoda/task-1"]
    theirs = commit(hub.colleague, {"a": "theirs"})
    git(hub.colleague, "push", "-qf", "origin", f"{theirs}:refs/heads/yoda/task-1")
    with pytest.raises(YodaError, match="could not be pushed"):
        hub.desk.review(1, "push")
    git(hub.checkout, "remote", "remove", "origin")
    with pytest.raises(YodaError, match="no remote"):
        hub.desk.review(1, "push")


def test_a_transcript_keeps_no_key_of_the_profile_the_agents_settings_or_a_copied_file(hub):
    home = Path(hub.desk.env["HOME"])
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text('{"env": {"GATEWAY_TOKEN": "from-the-settings"}}')
    (hub.checkout / ".env").write_text(f"NODE_ENV=development\nDB_PASSWORD=hunter2\nMAPS={KEY}\n")
    shown = [tool("Bash", command=f'cat .env {home}/.claude/settings.json; echo "$STRIPE_SECRET_KEY"')]
    keys = {
        "env": {"STRIPE_SECRET_KEY": "from-the-profile"},
        "copy_files": [".env"],
        "permission_mode": "full",
    }
    keys["env"]["IS_SANDBOX"] = "1"  # Claude Code refuses this mode to root otherwise
    run = hub.desk.run(hub.desk.add_claude(*shown, reporting(), **hub.keys | keys))
    kept = repr(hub.desk.transcript(run))
    assert "NODE_ENV=development" in kept and "GATEWAY_TOKEN" in kept
    assert not [
        secret for secret in ("from-the-settings", "from-the-profile", "hunter2", KEY) if secret in kept
    ]
