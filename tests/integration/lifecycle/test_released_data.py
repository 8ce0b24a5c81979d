"""A data folder that the released 0.1.0 made opens whole, and its tasks go on where they were."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing

import msgspec
import pytest
import yaml

from tests.support.desk import verdict
from tests.support.machine import PROJECT
from tests.support.released_folder import MADE_IN, typed
from yoda_desk.domain.cloud.link import FORMAT, Job
from yoda_desk.store import cloud, runs, tasks
from yoda_desk.store.database import MIGRATIONS


def move_records(database, repo):
    """As if its repository had always been `repo`. Returns when its last run ended."""
    with closing(sqlite3.connect(database)) as db, db:
        assert db.execute("PRAGMA user_version").fetchone() == (4,)
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for _, column, *_ in db.execute(f"PRAGMA table_info({table})").fetchall():
                moved = f'UPDATE {table} SET "{column}" = replace("{column}", ?1, ?2)'
                db.execute(f'{moved} WHERE instr("{column}", ?1)', [str(MADE_IN / "repo"), str(repo)])
        return db.execute("SELECT max(finished_at) FROM runs").fetchone()[0]


@pytest.fixture
def upgraded(stopped_desk):
    desk = stopped_desk
    shutil.rmtree(desk.repo)
    with tarfile.open(PROJECT / "tests/samples/releases/0.1.0.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.11.4 brought it
        archive.extractall(desk.folder)
    for file in [*desk.folder.rglob("*.json*"), *desk.folder.rglob("*.toml")]:
        file.write_bytes(file.read_bytes().replace(bytes(MADE_IN / "repo"), bytes(desk.repo)))
    desk.advance(move_records(desk.home.database, desk.repo) + 60 - desk.now())
    desk.start()
    return desk


def cut_to(new, old):
    """Without the fields that the release did not have."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: cut_to(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [cut_to(*pair) for pair in zip(new, old, strict=True)]
    return new


def test_all_that_the_release_showed_is_still_shown(upgraded):
    for command, before in json.loads((upgraded.folder / "shown.json").read_bytes()).items():
        now = json.loads(typed(upgraded, *command.split(), "--json"))
        if command == "inbox --all":  # its order is by need
            now, before = (sorted(listed, key=lambda item: item["id"]) for listed in (now, before))
        if command.startswith("inbox show"):  # what to do next is advice, and not stored
            del before["commands"]
        assert cut_to(now, before) == before, command


def test_its_findings_keep_their_items_and_tickets_and_its_changes_apply(upgraded):
    desk = upgraded
    before = [(item.id, item.key) for item in desk.inbox()]
    assert verdict(desk.run(desk.read(tasks.named, "夜間 audit"))) == "findings/reported"
    desk.settle()
    assert sorted((item.id, item.key) for item in desk.inbox()) == sorted(before)
    assert (desk.repo / "tickets").read_text() == "opened\n" * 4
    [edit] = desk.read(runs.newest, -1, task_id=desk.read(tasks.named, "edit").id)
    desk.review(edit.id, "apply")
    assert (desk.repo / "new.txt").read_text() == "new"


def test_its_task_files_and_its_workflow_still_hold_their_tasks(upgraded):
    desk = upgraded
    stored = [record.task for record in desk.read(tasks.every)]
    typed(desk, "task", "add", "--replace", *(desk.folder / "task-files").iterdir())
    assert [record.task for record in desk.read(tasks.every)] == stored
    [workflow] = (desk.folder / "far/.github/workflows").iterdir()
    steps = yaml.safe_load(workflow.read_bytes())["jobs"]["run"]["steps"]
    [text] = [step["env"]["YODA_JOB"] for step in steps if "YODA_JOB" in step.get("env", {})]
    job = msgspec.json.decode(text, type=Job)
    assert (job.format, job.task["env"]) == (FORMAT, {"MODE": "quick"})


def test_the_due_times_that_it_ran_for_an_unpushed_workflow_are_not_owed_again(upgraded):
    [link] = upgraded.read(cloud.every)
    upgraded.stop()
    script = (MIGRATIONS / "0005_second_release.sql").read_text()
    with closing(sqlite3.connect(upgraded.home.database)) as db, db:
        db.execute("UPDATE tasks SET next_due_at = 2e9")
        db.execute(next(one for one in script.split(";") if "UPDATE cloud_tasks" in one))
    assert (link.stage, upgraded.read(cloud.get, link.task_id).accounted_until) == ("waiting", 2e9 - 0.001)
