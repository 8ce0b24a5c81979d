"""The queries that a long queue or history leans on."""

import random
from contextlib import closing

import pytest
from msgspec.structs import replace

from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.tasks.task import Task
from yoda_desk.store import runs, tasks
from yoda_desk.store.database import open_for_writing, transaction


@pytest.fixture
def db(tmp_path):
    with closing(open_for_writing(tmp_path / "yoda.db")) as db, transaction(db):
        for task_id, name in (("a", "Audit"), ("b", "通知")):
            tasks.save(db, task_id, Task(name=name, instructions="true"), 0)
        yield db


def add(db, key, **fields):
    usual = {"id": 0, "task_id": "a", "task": "", "workdir": "/app", "trigger": "queue", "due_at": 0}
    return runs.add(db, Run(key=str(key), **usual | fields))


def test_the_oldest_startable_run_of_each_kind_is_ready(db):
    chance, oldest = random.Random(1), {}
    for key in range(150):
        kind = {
            "task_id": chance.choice("ab"),
            "workdir": chance.choice(["", "/app", "/app two", "/應用"]),
            "by_hand": chance.random() < 0.5,
            "trigger": chance.choice(["timer", "manual", "http", "queue"]),
        }
        state = chance.choice(["queued", "queued", "running", "finished"])
        run = add(db, key, state=state, not_before=chance.choice([0, 5, 10, 15, 20]), **kind)
        if run.state == "queued" and run.not_before <= 10:
            oldest.setdefault(tuple(kind.values()), run.id)
    assert sorted(run.id for run in runs.ready(db, 10)) == sorted(oldest.values())
    assert [runs.next_start(db, now) for now in (1, 10, 20)] == [5, 15, None]


def test_a_tick_does_no_more_work_for_a_longer_queue(db):
    def steps_with(keys):
        for key in keys:
            add(db, key)
        steps = []
        db.set_progress_handler(lambda: steps.append(1), 1)
        runs.ready(db, 10), runs.next_start(db, 10), runs.running(db), runs.any_waits_for_retry(db)
        assert not runs.any_reminder_waits(db)
        db.set_progress_handler(None, 1)
        return len(steps)

    assert steps_with(range(10)) * 2 > steps_with(range(10, 1000))


def test_each_searched_word_may_be_in_the_summary_the_subject_or_the_tasks_name(db):
    first = add(db, 1, summary="50% of orders", subject="A_17")
    second = add(db, 2, summary="500 orders", subject="A-17", task_id="b")

    def found(search):
        return [run.id for run in runs.newest(db, 10, search=search)]

    assert found("ORDERS") == [second.id, first.id]
    assert found("audit a_17 orders") == found("50%") == found("a_17") == [first.id]
    assert found("通 500") == [second.id]
    assert found("audit 500") == []


@pytest.mark.parametrize(("stretch", "most_endings"), [(1, 500), (3, 500), (20, 4), (1000, 500)])
def test_the_index_finds_what_reading_every_run_would(db, monkeypatch, stretch, most_endings):
    monkeypatch.setattr("yoda_desk.store.search._STRETCH", stretch)
    monkeypatch.setattr("yoda_desk.store.search._MOST_ENDINGS", most_endings)
    chance = random.Random(1)

    def text(longest):
        return "".join(chance.choices("aAbdu通知É😀\"'%_\\*- ", k=chance.randint(0, longest)))

    def some_state():
        return chance.choice(["queued", "finished", "finished"])

    for key in range(90):
        run = add(db, key, summary=text(30), subject=text(4), task_id=chance.choice("ab"), state=some_state())
        runs.save(db, replace(run, summary=chance.choice([run.summary, text(30)]), state=some_state()))
    db.execute("DELETE FROM runs WHERE id % 7 = 0")
    db.execute("INSERT INTO run_words (run_words, rank) VALUES ('integrity-check', 1)")
    every = runs.newest(db, -1)
    for _ in range(300):
        source, start = chance.choice(every).summary, chance.randint(0, 12)
        search = chance.choice([source[start : start + chance.randint(1, 6)], source[-2:], text(4)])
        assert runs.newest(db, -1, search=search) == [
            run
            for run in every
            if all(
                word in f"{run.task} {run.subject} {run.summary}".encode().lower()
                for word in search.encode().lower().split()
            )
        ]


@pytest.mark.parametrize("search", ["timeout", "逾時", "逾", "orders timeout", "通知", "好 壞"])
def test_a_search_that_finds_little_does_not_read_the_whole_history(db, monkeypatch, search):
    monkeypatch.setattr("yoda_desk.store.search._STRETCH", 5)
    rare = add(db, "rare", summary="Orders: timeout 逾時 好壞", task_id="b", state="finished")

    def steps_with(keys):
        for key in keys:
            add(db, key, summary=f"Orders are {'好壞'[key % 2]}", state="finished")
        steps = []
        db.set_progress_handler(lambda: steps.append(1), 1)
        assert [run.id for run in runs.newest(db, 10, search=search)] == [rare.id]
        db.set_progress_handler(None, 1)
        return len(steps)

    assert steps_with(range(10)) * 3 > steps_with(range(10, 1000))
