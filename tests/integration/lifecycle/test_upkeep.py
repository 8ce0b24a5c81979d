"""What the engine does unasked: the ping, delivery, upgrades, and giving up on an absent person."""

import json
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.claude_bench import bash
from tests.support.desk import printing, reporting, verdict
from tests.support.machine import wait_for
from tests.support.secret_service import secret_service
from yoda_desk.client import connection
from yoda_desk.domain.duration import HOUR, MINUTE
from yoda_desk.domain.errors import YodaError
from yoda_desk.store import backups, state
from yoda_desk.store.database import MIGRATIONS


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if (status := self.server.status) == 200:
            self.server.accepted.append(body)
        self.send_response(status)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.accepted, server.status, server.address = [], 200, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_ping_is_fetched_at_once_and_every_five_minutes(desk, service):
    desk.update_settings({"ping_url": f"http://{service.address}/alive"})
    wait_for(lambda: service.accepted)
    desk.advance(MINUTE)
    assert len(service.accepted) == 1
    desk.advance(4 * MINUTE)
    wait_for(lambda: desk.tick() or len(service.accepted) == 2)


def test_news_is_delivered_once_and_a_failed_delivery_shows(stopped_desk, service):
    desk = stopped_desk
    with secret_service(desk.env) as bus:
        desk.env |= bus
        desk.start()
        desk.set_secret("CHAT", f"json://{service.address}/hook")
        desk.update_settings({"deliver_to": ["CHAT"]})
        service.status = 500
        task = desk.add(printing("@everyone"), worktree=False)
        desk.run(task)
        wait_for(lambda: "delivery" in [item.cause for item in desk.inbox()])
        service.status = 200
        wait_for(lambda: desk.advance(MINUTE) or any(item.recovered for item in desk.inbox()))
        desk.run(task)
        desk.advance(HOUR)
        desk.stop()
    assert [json.loads(body)["message"] for body in service.accepted] == ["task: Found @\u2060everyone"]


def test_an_older_database_is_backed_up_before_it_is_migrated(stopped_desk):
    desk = stopped_desk
    desk.home.create()
    with closing(sqlite3.connect(desk.home.database)) as db:
        db.executescript(f"{min(MIGRATIONS.glob('*.sql')).read_text()}; PRAGMA user_version = 1;")
        with db:
            state.put(db, "settings", {"runs_at_once": 7})
    desk.start()
    assert desk.read(state.settings).runs_at_once == 7
    [backup] = backups.newest_first(desk.home.backups)
    with closing(sqlite3.connect(backup)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    desk.update_settings({"runs_at_once": 1})
    desk.restore(backup)
    assert (desk.read(state.settings).runs_at_once, verdict(desk.run(desk.add(), unattended=False))) == (
        7,
        "silent/clear",
    )


def test_an_older_client_is_refused_and_a_newer_one_takes_over_once_runs_end(desk, monkeypatch):
    def starts():
        return desk.home.log.read_text().count("started, pid")

    [run] = desk.run_now(desk.add('until [ -e "$HOME/go" ]; do sleep 0.02; done').id, attended=False)
    with monkeypatch.context() as patch:
        patch.setattr(connection, "__version__", "0.0.1")
        with pytest.raises(YodaError, match="reopen"):
            desk.tick()
        patch.setattr(connection, "__version__", "999.0.0")
        desk.tick()
    assert starts() == 1
    (desk.folder / "home" / "go").touch()
    wait_for(lambda: starts() == 2 and connection.engine_info(desk.home))
    desk.tick()
    assert (verdict(desk.finished(run)), desk.inbox()) == ("silent/clear", [])


def test_run_now_goes_on_unattended_after_five_minutes_without_an_answer(desk):
    task = desk.add_claude(bash("sh check.sh"), bash("sh other.sh"), reporting(), sandbox=False)
    [run] = desk.run_now(task.id, attended=True)
    wait_for(desk.approvals)
    desk.advance(3 * MINUTE)
    assert len(desk.approvals()) == 1
    desk.advance(2 * MINUTE)
    run = desk.finished(run)
    assert (verdict(run), len(run.evidence.denials), desk.approvals()) == ("failed/denied", 2, [])


def test_a_full_log_is_set_aside(desk):
    desk.stop()
    desk.home.log.write_text(full := "old\n" * 300_000)
    desk.start()
    assert "started" in desk.home.log.read_text() and desk.home.log.stat().st_size < 1000
    assert desk.home.log.with_name("engine.log.1").read_text() == full
