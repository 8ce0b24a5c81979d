import asyncio
import os
import subprocess
import sys
import uuid

import psutil
import pytest

from tests.support.machine import PROJECT, wait_for
from yoda_desk.system.jsonrpc import read_lines
from yoda_desk.system.processes import spawn
from yoda_desk.system.sweep import MARKER_VARIABLE, marker_of, sweep

ENV = {"PATH": os.defpath}
#: Five ways to get away from a parent; all hold its output. It prints their pids on one line.
ESCAPES = """
sleep 300 & a=$!
nohup sleep 300 & b=$!
setsid sleep 300 & c=$!
d=$(setsid sleep 300 >&2 & echo $!)
e=$(env -i setsid /bin/sleep 300 >&2 & echo $!)
echo $a $b $c $d $e
"""


async def all_lines(stream, **limit):
    return [line async for lines in read_lines(stream, **limit) for line in lines]


def shell(script, cwd, **options):
    return spawn(["sh", "-c", script], cwd=cwd, env=options.pop("env", ENV), **options)


def processes_in(line):
    return [psutil.Process(int(pid)) for pid in line.split()]


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def working_in(folder):
    return [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(folder)]


async def test_input_output_errors_and_the_exit_code_pass_through(tmp_path):
    heard = []
    async with shell("cat; echo oops >&2; exit 3", tmp_path, on_stderr=heard.append) as process:
        process.stdin.write(b"one\ntwo")
        process.stdin.close()
        assert await all_lines(process.stdout) == [b"one", b"two"]
        assert (await process.wait(), process.stderr, heard) == (3, "oops", [b"oops\n"])


async def test_the_child_gets_exactly_its_environment(tmp_path):
    env = ENV | {"LANG": "C", "ODD": "中\udcff\n", "PYTHONHOME": "/nowhere"}
    async with spawn(["env", "-0"], cwd=tmp_path, env=env) as process:
        entries = os.fsdecode(await process.stdout.read()).split("\0")[:-1]
    assert dict(entry.split("=", 1) for entry in entries) == env | {"PWD": str(tmp_path)}


@pytest.mark.parametrize(("name", "code"), [("KILL", 137), ("PIPE", 141), ("XFSZ", 153)])
async def test_a_signal_ends_the_child_and_shows_in_its_code(tmp_path, name, code):
    async with shell(f"ulimit -c 0; kill -{name} $$", tmp_path) as process:
        assert await process.wait() == code


async def test_a_relative_program_is_looked_for_in_the_childs_folder(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/tool").write_text("#!/bin/sh\nexit 7\n")
    (tmp_path / "bin/tool").chmod(0o755)
    for program in ("./bin/tool", "tool"):
        async with spawn([program], cwd=tmp_path, env={"PATH": "bin"}) as process:
            assert await process.wait() == 7
    with pytest.raises(FileNotFoundError, match="tool"):
        async with spawn(["tool"], cwd=tmp_path, env=ENV):
            pass


@pytest.mark.parametrize("ending", ["exit", "leave"])
async def test_no_descendant_outlives_the_child_or_the_block(tmp_path, ending):
    async with shell(ESCAPES + "read _; exit 0", tmp_path) as process:
        escaped = processes_in(await process.stdout.readline())
        assert sum(map(alive, escaped)) == 5
        if ending == "exit":
            process.stdin.close()
            assert await process.stdout.read() == b""
            assert await process.wait() == 0
            assert not any(map(alive, escaped))
    assert not any(map(alive, escaped))


async def test_a_child_may_tidy_up_when_it_is_told_to_end(tmp_path):
    async with shell("trap 'echo tidy > note; exit' TERM; sleep 300 & echo ready; wait", tmp_path) as process:
        await process.stdout.readline()
    assert (tmp_path / "note").read_text() == "tidy\n"


async def test_a_child_that_ignores_sigterm_is_gone_when_a_task_cancelled_twice_ends(tmp_path):
    started = asyncio.get_running_loop().create_future()

    async def run():
        async with shell("trap '' TERM; " + ESCAPES + "sleep 300", tmp_path) as process:
            started.set_result(processes_in(await process.stdout.readline()))
            await process.wait()

    task = asyncio.create_task(run())
    escaped = await started
    for _ in range(2):
        task.cancel()
        await asyncio.sleep(0.05)
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not any(map(alive, escaped))


async def test_cancelling_at_any_step_of_the_start_leaves_no_process_or_descriptor(tmp_path):
    async def run():
        async with shell("setsid sleep 300 & sleep 300", tmp_path) as process:
            await process.wait()

    before = psutil.Process().num_fds()
    for steps in range(10):
        task = asyncio.create_task(run())
        for _ in range(steps):
            await asyncio.sleep(0)
        # A busy loop gives the guard time to get ahead.
        subprocess.run(["sleep", "0.05"], check=True)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
    with pytest.raises(FileNotFoundError):
        async with shell("true", tmp_path / "missing"):
            pass
    await asyncio.sleep(0)
    assert working_in(tmp_path) == []
    assert psutil.Process().num_fds() <= before


async def test_a_flood_that_nobody_reads_does_not_hold_up_the_end(tmp_path):
    async with shell("head -c 3000000 /dev/zero >&2; echo ready; yes", tmp_path) as process:
        await process.stdout.readline()
        process.stdin.write(bytes(1_000_000))
        await asyncio.sleep(0.1)
    assert await process.wait() == 143
    assert len(process.stderr) < 20_000


async def test_a_listener_that_fails_does_not_block_the_child(tmp_path):
    def full(chunk):
        raise OSError("No space left")

    async with shell("head -c 3000000 /dev/zero >&2", tmp_path, on_stderr=full) as process:
        with pytest.raises(OSError, match="No space"):
            await process.wait()


async def test_long_lines_arrive_whole_and_over_long_ones_not_at_all():
    stream, long = asyncio.StreamReader(), b"x" * 3_000_000
    stream.feed_data(b"\n".join([b"a", long, long + b"y", b"", b"b"]))
    stream.feed_eof()
    assert await all_lines(stream, limit=len(long)) == [b"a", long, b"", b"b"]


def supervisor(folder, marker):
    script = f"""
import asyncio, os
from yoda_desk.system.processes import spawn
async def main():
    env = {ENV | {MARKER_VARIABLE: marker}!r}
    async with spawn(["sh", "-c", {ESCAPES + "sleep 300"!r}], cwd={str(folder)!r}, env=env) as process:
        os.write(1, await process.stdout.readline())
        await asyncio.sleep(300)
asyncio.run(main())
"""
    return subprocess.Popen([sys.executable, "-c", script], cwd=PROJECT, stdout=subprocess.PIPE)


def test_the_tree_ends_when_its_supervisor_is_killed(tmp_path):
    with supervisor(tmp_path, "unused") as engine:
        assert len(processes_in(engine.stdout.readline())) == 5
        engine.kill()
    wait_for(lambda: not working_in(tmp_path))


def test_a_sweep_ends_the_marked_tree_and_nothing_else(tmp_path, monkeypatch):
    prefix = uuid.uuid4().hex
    monkeypatch.setenv(MARKER_VARIABLE, f"other-{prefix}")
    with supervisor(tmp_path, f"{prefix}:7") as engine:
        try:
            escaped = processes_in(engine.stdout.readline())
            assert {marker_of(process.pid) for process in escaped} == {f"{prefix}:7"}
            assert sweep(f"{prefix}:8") == 0
            assert sweep(prefix) >= 7
            assert working_in(tmp_path) == []
            assert engine.poll() is None
        finally:
            engine.kill()
    assert marker_of(engine.pid) is None


def test_a_sweep_spares_the_sweeper():
    marker = uuid.uuid4().hex
    script = f"from yoda_desk.system.sweep import sweep; print(sweep({marker!r}))"
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=PROJECT, env={MARKER_VARIABLE: marker}
    )
    assert output == b"0\n"


async def test_a_frozen_app_starts_the_guard_through_itself(tmp_path, monkeypatch):
    bundle = tmp_path / "yoda-desk"
    bundle.write_text(
        f'#!/bin/sh\n[ "$1" = --guard ] || exit 9; shift; export LD_LIBRARY_PATH=/bundle\n'
        f'exec "{sys.executable}" -I "{PROJECT}/yoda_desk/system/guard.py" "$@"\n'
    )
    bundle.chmod(0o755)
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", str(bundle))
    async with shell('echo "[$LD_LIBRARY_PATH]"', tmp_path) as process:
        assert await process.stdout.read() == b"[]\n"
