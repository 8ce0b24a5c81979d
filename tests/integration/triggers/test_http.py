"""Firing tasks over HTTP, on a real engine."""

import json
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.desk import verdict
from tests.support.machine import wait_for
from yoda_desk.client import tokens
from yoda_desk.domain.errors import YodaError
from yoda_desk.store import runs


def ask(grant, body=None, *, path=None, token=None, **headers):
    url = urlsplit(grant.url)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with closing(HTTPConnection(url.hostname, url.port, timeout=60)) as connection:
        body = json.dumps(body) if isinstance(body, dict) else body
        headers = {"Authorization": f"Bearer {token or grant.token}", **headers}
        connection.request("GET" if path else "POST", path or url.path, body, headers)
        answer = connection.getresponse()
        return answer.status, json.load(answer)


def listening(desk):
    found = psutil.Process(desk.process.pid).net_connections("tcp")
    return [tuple(one.laddr) for one in found if one.status == "LISTEN"]


def test_a_token_fires_its_task_once_for_a_key_and_reads_the_run(desk):
    grant = tokens.create(desk, desk.add('cat "$YODA_INPUT"', name="警報 / 50% {x}?", worktree=False).id)
    text = "disk full $(touch pwned) é"
    status, answer = ask(grant, {"text": text}, Idempotency_Key="alert-1")
    run = wait_for(
        lambda: (run := ask(grant, path=f"/v1/runs/{answer['id']}")[1])["state"] == "finished" and run
    )
    assert (status, run["trigger"], run["key"], run["outcome"]) == (202, "http", "alert-1", "findings")
    assert text in desk.inbox()[0].detail
    assert ask(grant, b"\xef\xbb\xbf{}\r\n", Idempotency_Key="alert-1") == (202, answer)


def test_a_request_with_another_token_or_a_bad_body_is_refused(desk):
    grant, others = (tokens.create(desk, desk.add(name=name, paused=True).id) for name in "ab")
    path = f"/v1/runs/{ask(grant)[1]['id']}"
    refusals = [
        (401, ask(grant, {}, token="wrong")),
        (401, ask(grant, {}, token=others.token)),
        (401, ask(grant, {}, Authorization="")),
        (401, ask(grant, path=path, token="é")),
        (404, ask(others, path=path)),
        (404, ask(grant, path="/v1/runs/" + "9" * 30)),
        (400, ask(grant, b'{"text": "\xff"}')),
        (400, ask(grant, {}, Idempotency_Key="k" * 2001)),
        (413, ask(grant, {"text": "é" * (128 * 1024 + 1)})),
        (413, ask(grant, Content_Length="10000000000")),
        (413, ask(grant, iter([b" " * 100_000] * 20))),
    ]
    assert [status for _, (status, _) in refusals] == [status for status, _ in refusals]
    assert len(desk.runs()) == 1


def test_a_token_is_not_stored_and_ends_when_it_is_replaced_or_revoked(desk):
    task, other = desk.add(paused=True), desk.add(name="other")
    tokens.create(desk, other.id)  # so that the port stays open
    old, new = (tokens.create(desk, task.id) for _ in range(2))
    assert (ask(old)[0], ask(new)[0]) == (401, 202)
    stored = b"".join(path.read_bytes() for path in desk.home.root.rglob("*") if path.is_file())
    assert new.token.encode() not in stored
    tokens.revoke(desk, task.id)
    assert ask(new)[0] == 401


def test_a_port_is_open_only_on_loopback_and_only_while_a_task_has_a_token(desk):
    task = desk.add()
    assert listening(desk) == []
    grant = tokens.create(desk, task.id)
    assert listening(desk) == [("127.0.0.1", urlsplit(grant.url).port)]
    desk.delete_tasks([task.id])
    wait_for(lambda: not listening(desk))


def test_any_other_body_is_the_input_as_it_was_sent(desk):
    task = desk.add(worktree=False, paused=True)
    grant = tokens.create(desk, task.id)
    alert = '{"status": "firing", "alerts": [{"labels": {"alertname": "磁盘"}}]}'
    for body in (alert, '{"text": "down", "level": 3}', '{"text": 5}', "[1]", "disk full\n", "[" * 9999):
        status, answer = ask(grant, body.encode())
        assert (status, desk.read(runs.input_of, answer["id"])) == (202, body)
    answer = ask(grant, "磁盘".encode("gbk"), Content_Type="text/plain; charset=gbk")[1]
    assert desk.read(runs.input_of, answer["id"]) == "磁盘"


def test_a_sender_that_sets_no_header_puts_the_token_in_the_address(desk):
    grant = tokens.create(desk, desk.add(worktree=False).id)
    path = f"/v1/runs/{ask(grant)[1]['id']}?token="
    statuses = [ask(grant, path=path + token, Authorization="")[0] for token in (grant.token, "wrong", "")]
    assert statuses == [200, 401, 401]


def test_a_flood_is_refused_and_accepted_runs_wait_out_a_pause(desk):
    task = desk.add(worktree=False, paused=True)
    grant = tokens.create(desk, task.id)
    assert ask(grant, {"text": "\0" * 256 * 1024}, Idempotency_Key="first")[0] == 202
    for _ in range(4):
        while (status := ask(grant)[0]) == 202:
            pass
        assert status == 429
        desk.advance(61)
    assert [run.state for run in desk.runs()] == ["queued"] * 100
    assert ask(grant, Idempotency_Key="first")[0] == 202
    for run in desk.runs()[1:]:
        desk.call("run.cancel", run_id=run.id)
    desk.resume_tasks([task.id])
    assert verdict(desk.finished(desk.runs()[0])) == "silent/clear"


def test_the_port_survives_a_restart_and_a_taken_one_is_an_item(desk):
    grant = tokens.create(desk, desk.add(worktree=False).id)
    port = urlsplit(grant.url).port
    desk.stop()
    with socket.create_server(("127.0.0.1", port)):
        desk.start()
        desk.tick()
        [item] = desk.inbox()
        assert (item.cause, item.count, str(port) in item.detail) == ("http_port", 1, True)
    desk.tick()
    assert ask(grant)[0] == 202
    assert desk.inbox()[0].recovered

    with socket.create_server(("127.0.0.1", 0)) as taken:
        free = taken.getsockname()[1]
        with pytest.raises(YodaError, match="in use"):
            tokens.listen(desk, str(free))
        assert ask(grant)[0] == 202
    tokens.listen(desk, f" localhost:{free} ")
    assert listening(desk) == [("127.0.0.1", free)]


def test_an_engine_that_needs_no_trigger_loads_none(stopped_desk):
    probe = """
import asyncio, sys
from yoda_desk.engine import core, service, storage
from yoda_desk.system import clock, paths
(home := paths.Home.find()).create()
async def main():
    core.Engine(storage.open_context(home, clock.Clock()))._tick()
asyncio.run(main())
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", probe], env=stopped_desk.env, text=True).split()
    assert "yoda_desk.engine.upkeep" in loaded
    assert [
        name for name in loaded if any(word in name for word in ("aiohttp", "github", "engine.triggers"))
    ] == []
