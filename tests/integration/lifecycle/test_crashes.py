"""Crashes, hangs, floods and damage."""

import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest

from tests.support.desk import printing, verdict
from tests.support.kill_run import kill_run
from tests.support.machine import git, wait_for
from yoda_desk.client import connection
from yoda_desk.domain.duration import DAY, HOUR
from yoda_desk.domain.errors import InputError, YodaError
from yoda_desk.store import backups, state, tasks
from yoda_desk.store.database import MIGRATIONS, reading

STUBBORN = """trap '' TERM HUP
    nohup sleep 300 >/dev/null 2>&1 & a=$!; setsid sleep 300 & echo "$$ $a $!" > "$HOME/new"
    mv "$HOME/new" "$HOME/pids"
"""


def started(desk):
    wait_for((pids := desk.folder / "home" / "pids").exists)
    return [psutil.Process(int(pid)) for pid in pids.read_text().split()]


def gone(processes):
    return not psutil.wait_procs(processes, 15)[1] or all(one.status() == "zombie" for one in processes)


@pytest.mark.parametrize("step", ["gate", "setup", "instructions", "verify"])
def test_a_kill_at_any_step_is_an_interrupted_run_with_its_changes_kept(desk, step):
    keys = {
        "instructions": "echo work > work.txt\n",
        "gate": "echo go\n",
        "setup": "true\n",
        "verify": "true\n",
    }
    desk.run_now(desk.add(**keys | {step: f"{keys[step]}{STUBBORN}sleep 300"}).id, attended=False)
    processes = started(desk)
    desk.kill()
    assert gone(processes), "they end with the engine, not only at its next start"
    desk.start()
    [run] = desk.runs()
    assert verdict(run) == "failed/interrupted"
    if step in ("instructions", "verify"):
        assert git(desk.repo, "show", f"{run.evidence.changes.branch}:work.txt") == "work"
    assert {"interrupted", "engine_gap"} <= {item.cause for item in desk.inbox()}


def test_kills_at_random_moments_lose_and_double_nothing(stopped_desk):
    figures = kill_run(stopped_desk, kills=12, seed=1)
    assert figures.pop("runs") > 0
    figures.pop("interrupted")
    assert set(figures.values()) == {0}, figures


def test_a_process_with_the_old_engines_pid_is_left_alone(stopped_desk):
    desk = stopped_desk
    desk.home.create()
    with subprocess.Popen(["sleep", "300"]) as other:
        desk.home.heartbeat.write_text(str(other.pid))
        desk.start()
        assert other.poll() is None
        other.kill()


def test_stubborn_children_end_with_the_result_and_with_the_timeout(desk):
    task = desk.add(f'{STUBBORN}until [ -e "$HOME/go" ]; do sleep 0.02; done', worktree=False)
    for expected in ("failed/timeout", "silent/clear"):
        [run] = desk.run_now(task.id, attended=False)
        processes = started(desk)
        (desk.folder / "home" / "pids").unlink()
        desk.advance(HOUR) if "timeout" in expected else (desk.folder / "home" / "go").touch()
        assert verdict(desk.finished(run)) == expected and gone(processes)


def test_a_stop_interrupts_runs_and_no_watchdog_undoes_it(desk):
    task = desk.add(f"{STUBBORN}sleep 300", pause_after_failures=1)
    desk.run_now(task.id, attended=False)
    processes = started(desk)
    desk.stop()
    assert gone(processes) and not connection.revive_engine(desk.home)
    assert ([item.cause for item in desk.inbox()], desk.record(task).state) == (["interrupted"], "active")


def test_floods_and_bad_bytes_lose_no_verdict(desk):
    flood = "head -c 3000000 /dev/zero | tr '\\0' x; printf '\\377\\376\\n'"
    flood += "; yes $(seq 200) | head -c 260000000; echo"
    run = desk.run(desk.add(f"{flood}\n{printing('last')}", worktree=False))
    assert [found.key for found in run.findings] == ["last"]
    assert sum(path.stat().st_size for path in desk.home.run_folder(run.id).iterdir()) <= 200e6
    assert any("middle was dropped" in event.text for event in desk.transcript(run) if event.kind == "note")
    desk.delete_tasks([run.task_id])


def test_a_run_cannot_give_the_engine_orders(desk):
    own = f"{sys.executable} -m yoda_desk"
    script = (
        f"{own} task list >/dev/null && ! {own} pause-all && ! env -u YODA_RUN_MARKER {own} task rm -y task"
    )
    assert verdict(desk.run(desk.add(script, worktree=False))) == "silent/clear"
    assert not desk.read(state.all_paused)


def test_a_bad_record_is_an_item_and_other_tasks_go_on(desk):
    bad, good = (desk.add(name=name, schedule="hourly", jitter="0s") for name in ("bad", "good"))
    desk.stop()
    with closing(sqlite3.connect(desk.home.database)) as db, db:
        db.execute("UPDATE tasks SET spec = '{\"name' WHERE id = ?", [bad.id])
    desk.errors_expected = True
    desk.start()
    assert verdict(desk.come_due(good)) == "silent/clear"
    assert [item.title for item in desk.inbox()] == ["bad cannot be read, and does not run"]
    desk.change(bad, instructions="true", agent="command", workdir=str(desk.repo), schedule="hourly")
    assert verdict(desk.come_due(bad)) == "silent/clear" and desk.inbox()[0].recovered


def test_a_disk_that_takes_no_more_fails_the_run_and_the_engine_goes_on(desk):
    desk.errors_expected = True
    task = desk.add("yes | head -c 9000000", worktree=False)
    limits = resource.prlimit(desk.process.pid, resource.RLIMIT_FSIZE, (4_000_000, resource.RLIM_INFINITY))
    run = desk.run(task)
    assert verdict(run) == "failed/workspace" and "could not be written" in run.summary
    resource.prlimit(desk.process.pid, resource.RLIMIT_FSIZE, limits)
    assert verdict(desk.run(desk.change(task, instructions="true"))) == "silent/clear"


def test_a_newer_database_is_refused_untouched(desk):
    desk.stop()
    with closing(sqlite3.connect(desk.home.database)) as db:
        db.execute("PRAGMA user_version = 999")
    before = desk.home.database.read_bytes()
    command = [sys.executable, "-m", "yoda_desk", "engine", "start"]
    done = subprocess.run(command, env=desk.env, capture_output=True, text=True)
    assert (done.returncode, "newer Yoda Desk" in done.stderr) == (1, True)
    assert desk.home.database.read_bytes() == before


def test_a_damaged_database_is_set_aside_and_its_backup_restores_paused(desk):
    first = desk.run(desk.add(printing("a")))
    backup = desk.back_up()
    desk.stop()
    desk.home.database.write_bytes(b"not a database" * 500)
    desk.start()
    [item] = desk.inbox()
    assert item.subject == str(backups.newest_first(desk.home.backups)[0])
    assert [path.stat().st_size for path in desk.home.root.glob("damaged-*.db")] == [7000]
    with pytest.raises(InputError, match="cannot be restored"):
        desk.restore(desk.repo / "README.md")
    desk.restore(backup)
    assert [item.cause for item in desk.inbox()] == ["restored", "reported"] and desk.read(state.all_paused)
    assert desk.run(desk.read(tasks.named, "task"), unattended=False).id > first.id


def test_no_later_backup_takes_the_place_of_the_one_that_damage_calls_for(desk):
    desk.stop()
    make, now = partial(backups.make, desk.home.database, desk.home.backups), desk.now()
    assert make(now, "manual") != make(now, "manual")
    make(now + 9, "edited")
    desk.home.database.write_bytes(b"not a database" * 500)
    desk.start()
    [item] = desk.inbox()
    make(now + 60, "edited")
    assert Path(item.subject).name.startswith(backups.stamp(now + 9)) and Path(item.subject).exists()


def test_each_day_is_backed_up_and_old_silent_transcripts_go(desk):
    task = desk.add('. "$YODA_INPUT"', worktree=False)
    silent, found = desk.run(task), desk.run(task, input_text=printing("a"))
    for _ in range(9):
        wait_for(lambda: desk.tick() or backups.last_daily(desk.home.backups) > desk.now() - DAY)
        desk.advance(4 * DAY)
    wait_for(lambda: desk.tick() or not desk.home.run_folder(silent.id).exists())
    assert desk.transcript(found) and len(desk.runs()) == 2
    desk.stop()
    assert len(backups.newest_first(desk.home.backups)) == 7


def test_a_command_gives_up_on_a_frozen_engine(desk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(connection, "FROZEN_SECONDS", 0.1)
        desk.process.send_signal(signal.SIGSTOP)
        with pytest.raises(YodaError, match="does not answer"):
            desk.pause_all(True)
    desk.process.send_signal(signal.SIGCONT)


def test_migrations_are_numbered_without_a_gap():
    """A database's version counts the files that it has had."""
    numbers = sorted(int(path.name[:4]) for path in MIGRATIONS.glob("*.sql"))
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_signal_stops_the_engine_with_no_notice_of_a_crash(desk):
    desk.process.send_signal(signal.SIGTERM)
    assert desk.process.wait() == 0
    desk.start()
    assert desk.inbox() == []


@pytest.mark.parametrize(("key", "cause"), [("timeout", "workspace"), ("catch_up", "damaged_task")])
def test_a_bad_stored_value_holds_no_slot_and_saving_mends_it(desk, key, cause):
    bad, good = (desk.add(name=name, schedule="hourly", jitter="0s") for name in ("bad", "good"))
    with closing(sqlite3.connect(desk.home.database)) as db, db:
        db.execute("UPDATE tasks SET spec = json_set(spec, ?, 'banana') WHERE id = ?", [f"$.{key}", bad.id])
    desk.errors_expected = True
    assert verdict(desk.come_due(good)) == "silent/clear"
    assert [(item.task, item.cause) for item in desk.inbox()] == [("bad", cause)]
    assert verdict(desk.come_due(desk.change(bad, **{key: "1h"}))) == "silent/clear"


def test_a_restore_leaves_no_run_running_and_revives_no_token(desk):
    task = desk.add('until [ -e "$HOME/go" ]; do sleep 0.02; done', worktree=False)
    desk.call("token.create", task_id=task.id)
    desk.run_now(task.id, attended=False)
    backup = desk.back_up()
    desk.call("token.revoke", task_id=task.id)
    (desk.folder / "home" / "go").touch()
    desk.settle()
    desk.restore(backup)
    assert [verdict(run) for run in desk.runs()] == ["failed/interrupted"]
    assert desk.read(backups.tokens_of) == []


def test_a_reader_is_not_disturbed_by_a_restore_and_the_old_data_is_kept(desk):
    desk.add(name="kept")
    backup = desk.back_up()
    desk.add(name="later")
    with reading(desk.home.database) as during, closing(sqlite3.connect(desk.home.database)) as open_before:
        assert len(tasks.every(during)) == 2
        open_before.execute("SELECT count(*) FROM tasks").fetchall()
        aside = desk.restore(backup)
        assert len(tasks.every(during)) == 2
        assert open_before.execute("SELECT name FROM tasks").fetchall() == [("kept",)]
    with reading(aside) as replaced:
        assert len(tasks.every(replaced)) == 2
    assert [path.name for path in desk.home.root.glob("*.restoring*")] == []
