"""Runs the shell commands of one run: in the sandbox, but for the programs that a rule lets out."""

import asyncio
import os
import re
import shlex
import socket
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from subprocess import DEVNULL

from yoda_desk.domain.permissions import rules
from yoda_desk.domain.permissions.calls import Call, Place
from yoda_desk.domain.permissions.rule_syntax import is_within
from yoda_desk.domain.sandbox import leaving
from yoda_desk.domain.sandbox.policy import Network, Policy, environment, network_outside, policy_of
from yoda_desk.domain.sandbox.stopping import Ending
from yoda_desk.domain.tasks.task import Task
from yoda_desk.system.launch import write_program
from yoda_desk.system.processes import CHUNK_BYTES, run_with_files
from yoda_desk.system.sandbox import bubblewrap, proxy, requests
from yoda_desk.system.sandbox.git_copy import GitCopy, guard_mounts, without_credentials
from yoda_desk.system.sandbox.layout import find_layout, git_settings, worktree_data
from yoda_desk.system.sandbox.requests import Request

_KEPT_OUTPUT_BYTES = 16 * 1024
_RESCUE_SECONDS = 30


@dataclass
class Outings:
    """When programs ran outside, and so which changes in the workspace may be theirs."""

    spans: list[tuple[int, int]] = field(default_factory=list)
    #: The inodes of the files that a command in the sandbox redirected their output to.
    redirects: set[int] = field(default_factory=set)

    def explain(self, path: Path) -> bool:
        # A file that was deleted has left its mark on its folder.
        status = next(one for one in (path, *path.parents) if os.path.lexists(one)).lstat()
        return status.st_ino not in self.redirects and any(
            start <= status.st_ctime_ns <= stop for start, stop in self.spans
        )


@dataclass
class _Command:
    number: str
    #: The agent's own variables, and those that the sandbox has of them.
    env: dict[str, str]
    inner_env: dict[str, str]
    #: What ends with the command.
    held: AsyncExitStack
    cut_off: bool = False


class Runner:
    def __init__(self, task: Task, place: Place, folder: Path, allow: Callable[[], Sequence[str]]) -> None:
        """`folder` is for our own files. `allow` gives the rules, which a person may add to."""
        self._task, self._place, self._allow = task, place, allow
        self._folder, self._temporary, self._socket = folder, folder / "tmp", folder / "inside"
        self.bwrap, self.bash = bubblewrap.program("bwrap") or "bwrap", bubblewrap.program("bash") or "bash"
        self._detours, self._git_view = folder / "detours", folder / "original"
        #: Programs that an agent lends to its commands. They come last on PATH.
        self.lent = folder / "lent"
        #: An agent adds to these before its first command.
        self.readable: list[str] = [
            *map(str, (self._socket, self._detours, self._git_view, self.lent)),
            *requests.client_files(),
        ]
        self.deny: list[str] = list(task.deny)
        self.outings = Outings()
        self._commands: dict[str, _Command] = {}
        self._numbers = count()
        #: The newest is in use. Each has the variables of its first command.
        self._git_copies: list[tuple[GitCopy, dict[str, str]]] = []
        self._copying = asyncio.Lock()
        self._git_data: Path | None = None
        self._git_settings: Path | None = None
        self._made: asyncio.Future[tuple[Policy, list[str]]] | None = None

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        self._temporary.mkdir()
        self._detours.mkdir()
        self._git_view.mkdir()
        try:
            async with requests.serve(self._socket, self._from_inside):
                yield
        finally:
            await self._rescue()

    async def run(self, text: str, request: Request, *, outside: bool) -> Ending:
        """`request` gives the folder, the variables, the input, and the pipe for the output."""
        # The agent found our stand-in for its shell on PATH. A command needs the real one.
        path = [
            one for one in request.env.get("PATH", "").split(":") if not is_within(one, str(self._folder))
        ]
        env = request.env | {"PATH": ":".join([*path, str(self.lent)]), "SHELL": self.bash}
        (stdin, sink), (source, printed) = request.files, os.pipe()
        passing = asyncio.create_task(_pass_on(source, sink))
        async with AsyncExitStack() as held:
            held.callback(os.close, source)
            held.push_async_callback(requests.end, passing)
            inner_env = environment(self._task, env, self._place.scratch)
            command = _Command(str(next(self._numbers)), env, inner_env, held)
            self._commands[command.number] = command
            try:
                start = self._outside if outside else self._inside
                code = await start(command, [self.bash, "-c", text], request.cwd, (stdin, printed, printed))
            finally:
                del self._commands[command.number]
                os.close(printed)
            return Ending(code, await passing, command.cut_off)

    async def _inside(self, command: _Command, arguments: list[str], cwd: str, files: Sequence[int]) -> int:
        self._made = self._made or asyncio.ensure_future(asyncio.to_thread(self._make, command.env))
        policy, mounts = await asyncio.shield(self._made)
        programs = leaving.candidates(self._allow(), arguments[-1], self._place)
        if self._git_data and self._needs_git_copy(arguments[-1], programs):
            mounts = [*mounts, *(await self._git_copy(self._git_data, command)).mounts]
        if programs:
            command.inner_env["BASH_ENV"] = self._write_detours(command, programs)
        if policy.network and policy.network is not True:
            command.inner_env |= proxy.variables(policy.network)
        return await self._confined(command, mounts, policy.network, arguments, cwd, command.inner_env, files)

    def _write_detours(self, command: _Command, programs: Sequence[str]) -> str:
        """A file for bash to read first, after which it asks us about these programs. Its children don't."""
        (folder := self._detours / command.number).mkdir()
        leave = shlex.join([*requests.client_command(self._socket), "leave", command.number])
        names = shlex.quote(f"{folder}/names:")
        # Only xargs may find them on PATH, since it runs the model's own words.
        xargs = write_program(folder / "xargs", f'PATH={names}$PATH exec "$(command -v xargs)" "$@"\n')
        lines = [f"hash -p {shlex.quote(str(xargs))} xargs"]
        for name in programs:
            if "/" in name:
                # Only a function can take the place of a path. A trace knows `env` for a launcher.
                launcher = write_program(folder / "paths" / "env", f'exec {leave} "$@"\n')
                lines.append(f'function {name} {{ {shlex.quote(str(launcher))} {name} "$@"; }}')
            else:
                script = f'PATH=${{PATH#{names}}} exec {leave} {name} "$@"\n'
                detour = write_program(folder / "names" / name, script)
                lines.append(f"hash -p {shlex.quote(str(detour))} {name}")
        earlier = command.inner_env.get("BASH_ENV")
        lines.append(f'BASH_ENV={shlex.quote(earlier)}; . "$BASH_ENV"' if earlier else "unset BASH_ENV")
        (file := folder / "detours.bash").write_text("\n".join(lines), encoding="utf-8")
        return str(file)

    def _make(self, env: Mapping[str, str]) -> tuple[Policy, list[str]]:
        layout, links = find_layout(self._task, self._place, env, self.readable, self.deny)
        policy = policy_of(self._task, layout)
        if self._task.worktree and (data := worktree_data(self._place)):
            common = str(data.resolve().parents[1])
            # A copy would show what the policy hides.
            if {how for path, how in policy.paths.items() if is_within(path, common)} == {"read"}:
                self._git_data = data.resolve()
        mounts = bubblewrap.arguments(policy, links, self._temporary)
        if (settings := git_settings(self._place)) and policy.access(str(settings)) in ("read", "write"):
            self._git_settings = without_credentials(settings, self._folder / "git-settings")
            mounts += ["--ro-bind", str(self._git_settings), str(settings)] if self._git_settings else []
        return policy, [*mounts, *guard_mounts(env, self._folder / "guard")]

    def _needs_git_copy(self, text: str, leaving_programs: Sequence[str]) -> bool:
        # A git that may leave must find what the git inside has done, so then neither works on a copy.
        if leaving.lets_git_out(self._allow(), self._place):
            return False
        # In `gh pr checkout 7 && git log`, only the original shows what the first has done.
        has_work = any(copy.has_objects for copy, _ in self._git_copies)
        return has_work or set(leaving_programs) <= {"git", "timeout"} or leaving.writes_with_git(text)

    async def _git_copy(self, data: Path, command: _Command) -> GitCopy:
        async with self._copying:
            if not self._git_copies or self._git_copies[-1][0].is_outdated:
                folder = self._folder / f"git-{command.number}"
                copy = await asyncio.to_thread(GitCopy.make, data, folder, self._git_view, self._git_settings)
                self._git_copies.append((copy, dict(command.inner_env)))
        return self._git_copies[-1][0]

    async def _rescue(self) -> None:
        for copy, env in reversed(self._git_copies):
            if self._made and copy.has_objects:
                line = [self.bwrap, *self._made.result()[1], *copy.mounts, "--chdir", self._place.root]
                with suppress(TimeoutError):
                    async with asyncio.timeout(_RESCUE_SECONDS):
                        await bubblewrap.run([*line, self.bash, *copy.rescue], "/", env, (DEVNULL,) * 3)

    async def _outside(
        self, command: _Command, arguments: list[str], cwd: str, files: Sequence[int], **more: str
    ) -> int:
        network, env = network_outside(self._task), command.env | {"TMPDIR": self._place.scratch} | more
        self.outings.redirects.update(os.fstat(file).st_ino for file in files)
        began = time.time_ns()
        try:
            if network is True:
                return await run_with_files(
                    ["/bin/sh", "-c", 'exec "$@"', "bash", *arguments], cwd, env, files
                )
            env |= proxy.variables(network) if network else {}
            return await self._confined(
                command, bubblewrap.WITHOUT_NETWORK, network, arguments, cwd, env, files
            )
        finally:
            self.outings.spans.append((began, time.time_ns()))

    async def _confined(
        self,
        command: _Command,
        options: Sequence[str],
        network: Network,
        arguments: list[str],
        cwd: str,
        env: Mapping[str, str],
        files: Sequence[int],
    ) -> int:
        with tempfile.TemporaryFile(dir=self._folder) as counters:
            # The network is the command's own, so its counters show what this command tried.
            script = f'"$@"; code=$?; /bin/cat /proc/net/snmp >/dev/fd/{counters.fileno()}; exit $code'
            if network and network is not True:
                listen = [*requests.client_command(self._socket), "proxy", command.number, str(proxy.PORT)]
                script = f"{shlex.join(listen)} || exit; {script}"
            line = [self.bwrap, *options, "--chdir", cwd, "/bin/sh", "-c", script, "bash", *arguments]
            # Outside, no namespace of its own would end what a program leaves running.
            run = run_with_files if options is bubblewrap.WITHOUT_NETWORK else bubblewrap.run
            code = await run(line, cwd, env, (*files, counters.fileno()))
            if network is not True:
                command.cut_off |= bubblewrap.was_cut_off(counters.read(CHUNK_BYTES).decode(errors="replace"))
        return code

    async def _from_inside(self, request: Request) -> int | None:
        match request.arguments, request.files:
            case ["leave", number, *arguments], [_, _, _] if number in self._commands:
                return await self._let_out(self._commands[number], arguments, request)
            case ["proxy", number, _], [file] if number in self._commands:
                await self._open_proxy(self._commands[number], socket.socket(fileno=os.dup(file)))
                return 0
        return 126

    async def _let_out(self, command: _Command, arguments: list[str], request: Request) -> int | None:
        changed = {name: value for name, value in request.env.items() if command.inner_env.get(name) != value}
        taken = leaving.leave(self._allow(), arguments, changed, self._place)
        # The command's text was checked, but a variable or a script may have hidden the program.
        denied = rules.touches(self.deny, Call("Bash", {"command": shlex.join(arguments)}), self._place)
        cwd = str(self._temporary) if request.cwd == "/tmp" else self._from_outside(request.cwd)
        folders = (self._place.root, self._place.scratch, str(self._temporary), *self._task.also_read)
        known = any(
            is_within(os.path.realpath(cwd), os.path.realpath(self._expanded(one))) for one in folders
        )
        if taken is None or denied or not known or not Path(cwd).is_dir():
            return None
        return await self._outside(
            command, list(map(self._from_outside, arguments)), cwd, request.files, **taken
        )

    def _expanded(self, folder: str) -> Path:
        return Path(self._place.cwd, re.sub(r"^~(?=/|$)", lambda _: self._place.home, folder))

    def _from_outside(self, argument: str) -> str:
        """The sandbox has a /tmp of its own, and `curl -o /tmp/page` is meant for that one."""
        found = re.fullmatch(r"(-[\w-]+=|@|)/tmp/([^/]+)(.*)", argument, re.DOTALL)
        if not found or Path("/tmp", found[2]).is_dir():
            return argument
        return f"{found[1]}{self._temporary}/{found[2]}{found[3]}"

    async def _open_proxy(self, command: _Command, listener: socket.socket) -> None:
        def refused() -> None:
            command.cut_off = True

        hosts = self._task.network if isinstance(self._task.network, tuple) else ()
        command.held.enter_context(listener)
        await command.held.enter_async_context(
            requests.accepting(
                listener, lambda connection: proxy.relay(connection, hosts, command.env, refused)
            )
        )


async def _pass_on(source: int, sink: int) -> str:
    """Copies one pipe to the other, and gives the end of what went through."""
    kept = b""
    while True:
        await requests.ready(source)
        if not (chunk := os.read(source, CHUNK_BYTES)):
            return kept.decode(errors="replace")
        kept = (kept + chunk)[-_KEPT_OUTPUT_BYTES:]
        await write(sink, chunk)


async def write(pipe: int, data: bytes) -> None:
    os.set_blocking(pipe, False)
    while data:
        try:
            data = data[os.write(pipe, data) :]
        except BlockingIOError:
            await requests.ready(pipe, to_write=True)
        except BrokenPipeError:
            return
