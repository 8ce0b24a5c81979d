"""Child processes whose whole tree ends with them, and with us."""

import asyncio
import errno
import os
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from yoda_desk.domain.language import tr
from yoda_desk.system import guard
from yoda_desk.system.launch import is_frozen, own_command
from yoda_desk.system.sweep import MARKER_VARIABLE

CHUNK_BYTES = 64 * 1024
_STDERR_TAIL_BYTES = 16 * 1024
_PIPES = (subprocess.PIPE,) * 3


class Process:
    """A running program. Its standard error is read in the background, so that it never blocks."""

    def __init__(
        self, process: asyncio.subprocess.Process, on_stderr: Callable[[bytes], None] | None
    ) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.stdin, self.stdout = process.stdin, process.stdout
        self._process = process
        self._stderr_tail = b""
        self._listener_error: Exception | None = None
        self._stderr_reader = asyncio.create_task(self._read_stderr(process.stderr, on_stderr))

    @property
    def stderr(self) -> str:
        """The end of what it has printed on standard error."""
        return self._stderr_tail.decode(errors="replace").strip()

    async def wait(self) -> int:
        """The exit code, once the whole tree is gone; 128 + N after signal N. Read `stdout` first."""
        code = await self._process.wait()
        await asyncio.shield(self._stderr_reader)
        if self._listener_error:
            raise self._listener_error
        return code

    async def _read_stderr(
        self, stream: asyncio.StreamReader, listener: Callable[[bytes], None] | None
    ) -> None:
        while chunk := await stream.read(CHUNK_BYTES):
            self._stderr_tail = (self._stderr_tail + chunk)[-_STDERR_TAIL_BYTES:]
            if listener and not self._listener_error:
                try:
                    listener(chunk)
                except Exception as error:  # such as a full disk; reading must go on, or the child blocks
                    self._listener_error = error

    async def _settle(self) -> None:
        """Wait for the end of a tree that has been told to end. A cancellation waits for that too."""
        # A stranger may hold the pipes for ever, if the guard itself was killed.
        deadline = asyncio.get_running_loop().time() + 4 * guard.GRACE_SECONDS
        cancelled = None
        while True:
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        await self._drain()
                break
            except asyncio.CancelledError as error:
                cancelled = error
        self._stderr_reader.cancel()
        self._process._transport.close()  # type: ignore[attr-defined]
        if cancelled:
            raise cancelled

    async def _drain(self) -> None:
        with suppress(RuntimeError):  # a reader that is still at work drains it for us
            while await self.stdout.read(CHUNK_BYTES):
                pass
        await self._process.wait()
        await asyncio.wait([self._stderr_reader])


@asynccontextmanager
async def spawn(
    command: Sequence[str],
    *,
    cwd: str | Path,
    env: Mapping[str, str],
    on_stderr: Callable[[bytes], None] | None = None,
) -> AsyncIterator[Process]:
    """Run a program from `env`'s PATH; FileNotFoundError if it is not there.

    Everything that it starts is ended when it exits, when the block is left, and when we are killed.
    """
    cwd = Path(cwd).absolute()
    # Some agents work in $PWD rather than in their real working directory.
    child, let_go = await _start(resolve(command, cwd, env), cwd, {**env, "PWD": str(cwd)})
    process = Process(child, on_stderr)
    try:
        yield process
    finally:
        let_go()
        await process._settle()


async def run_with_files(command: list[str], cwd: str, env: Mapping[str, str], files: Sequence[int]) -> int:
    """The exit code of a program, named by its path, whose open files are its three streams and more."""
    if sys.platform == "win32":
        raise NotImplementedError
    child, let_go = await _start(command, cwd, {**env, "PWD": cwd}, files)
    try:
        return await child.wait()
    finally:
        let_go()
        await child.wait()


def resolve(command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[str]:
    """With its program's full path. A relative one, in the name or in PATH, starts from `cwd`."""
    program, *arguments = command
    if sys.platform == "win32":
        if path := programs.find(program, cwd, env):
            return programs.without_cmd(path, arguments, cwd, env)
    else:
        for folder in [""] if Path(program).name != program else os.get_exec_path(env):
            if found := shutil.which(str(cwd / folder / program)):
                return [found, *arguments]
    raise FileNotFoundError(errno.ENOENT, tr("Program not found"), program)


_Started = tuple[asyncio.subprocess.Process, Callable[[], None]]

if sys.platform == "win32":
    from yoda_desk.system.windows import programs
    from yoda_desk.system.windows.job import start_in_job as _start

else:

    def _guard_env(env: Mapping[str, str]) -> dict[str, str]:
        own = {guard.PREFIX + name: value for name, value in env.items()}
        if MARKER_VARIABLE in env:
            own[MARKER_VARIABLE] = env[MARKER_VARIABLE]  # vouches for the orphans that it adopts
        if "LD_LIBRARY_PATH" in os.environ:
            own["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]  # our Python may need it to start
        return own

    async def _start(
        command: list[str], cwd: str | Path, env: Mapping[str, str], files: Sequence[int] = _PIPES
    ) -> _Started:
        program = own_command("--guard") if is_frozen() else [sys.executable, "-I", "-S", guard.__file__]
        theirs, ours = os.pipe()
        try:
            child = await asyncio.create_subprocess_exec(
                *[*program, str(theirs), *command],
                cwd=cwd,
                env=_guard_env(env),
                stdin=files[0],
                stdout=files[1],
                stderr=files[2],
                pass_fds=[theirs, *files[3:]],
                start_new_session=True,
            )
            # Not before: asyncio kills the guard if it is cancelled above, which would orphan the command.
            os.write(ours, b"!")
        except BaseException:
            os.close(ours)
            raise
        finally:
            os.close(theirs)
        return child, lambda: os.close(ours)
