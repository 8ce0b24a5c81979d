"""The user's own shell scripts: gates, queues, checks, actions and the `command` agent."""

import asyncio
import codecs
import re
import sys
import zlib
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.script_failures import hidden_failure
from yoda_desk.domain.text import first_line
from yoda_desk.system.processes import CHUNK_BYTES, resolve, spawn
from yoda_desk.system.shell_trace import Trace

if sys.platform == "win32":
    from yoda_desk.system.windows import programs

FLOOD_BYTES = 64 * 1024 * 1024
#: Is given the name of a stream, and its next text.
Listener = Callable[[str, str], None]
_INSIDE_A_CHARACTER = bytes(range(0x80, 0xC0))
_BRACE_LINE = re.compile(r"[\r\n]\{")
_NOT_FOUND = re.compile(r"^.*: (line )?\d+: .*: (command )?not found$", re.MULTILINE)


@dataclass(frozen=True)
class Ran:
    #: What went wrong: "The gate exited with code 1." None if nothing did.
    problem: str | None
    stdout: str = ""
    stderr: str = ""
    #: Of all that it printed, where `stdout` holds only the end.
    checksum: int | None = None

    def last_words(self, mask: Callable[[str], str]) -> str:
        """Masked before it is cut, or half a secret could show."""
        ends = (mask(text[-100_000:])[-4000:].strip() for text in (self.stdout, self.stderr))
        return "\n".join(filter(None, ends))


async def run_script(
    name: str,
    text: str,
    *,
    cwd: str | Path,
    env: Mapping[str, str],
    private: Path,
    listener: Listener = lambda stream, text: None,
    stdin: bytes = b"",
    keep_last: int | None = None,
    silence_counts: bool = False,
) -> Ran:
    """Run it with `sh`, or with what its first line names. With `keep_last`, no flood is too much.

    `silence_counts`: printing nothing means "all is well", so it must not follow a failed command.
    """
    shell = text.partition("\n")[0][2:].split() if text.startswith("#!") else []
    shell, trace, path = shell or ["sh"], Trace(private), private / name
    title, decode_error = _title(name), _decoder()

    def on_stderr(chunk: bytes) -> None:
        listener("stderr", decode_error(chunk).replace(path.as_posix(), name))

    try:
        shell, env = interpreter(shell, Path(cwd), env)
        if traced := silence_counts and trace.start_script(shell, text, env):
            shell, env = traced[0], {**env, **traced[1]}
        command, path = _written(shell, path, text, Path(cwd), env)
        async with spawn(command, cwd=cwd, env=env, on_stderr=on_stderr) as process:
            process.stdin.write(stdin)
            process.stdin.close()
            stdout, checksum = await _read(process.stdout, listener, keep_last)
            if checksum is not None and keep_last is None:
                return Ran(
                    tr("{script} printed more than the limit of 64 MB.").format(script=title),
                    stderr=process.stderr,
                )
            code = await process.wait()
    except OSError as error:
        return Ran(
            tr("{script} could not be started: {error} ({file}).").format(
                script=title, error=error.strerror, file=error.filename
            )
        )
    stderr = process.stderr.replace(path.as_posix(), name)
    problem = None
    if code:
        problem = tr("{script} exited with code {code}.").format(script=title, code=code)
        problem = f"{problem} {_hint(code, text, stderr)}".strip()
    if silence_counts and not problem and (not stdout or stdout.isspace()):  # strip would copy megabytes
        if traced:
            problem = await asyncio.to_thread(_hidden_problem, title, text, trace, stderr)
        elif _NOT_FOUND.search(stderr) or f"{path.as_posix()}: " in process.stderr:
            problem = tr("{script} printed nothing, after one of its commands could not be run.").format(
                script=title
            )
    return Ran(problem, stdout, stderr, checksum)


def interpreter(line: list[str], cwd: Path, env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """What the words of a `#!` line mean on this system, and the environment in which to start them."""
    if sys.platform == "win32":
        line, needed = programs.interpreter(line, cwd, env)
        return line, {**env, **needed}
    return line, dict(env)


def _written(
    shell: list[str], path: Path, text: str, cwd: Path, env: Mapping[str, str]
) -> tuple[list[str], Path]:
    """The command that runs the script, and the file that holds it."""
    if sys.platform == "win32":
        command, path = programs.write_script(shell, path, text)
        return programs.in_utf8(resolve(command, cwd, env)), path
    path.write_text(text, encoding="utf-8")
    return [*shell, str(path)], path


def _hidden_problem(title: str, script: str, trace: Trace, stderr: str) -> str | None:
    if not (failure := hidden_failure(script, trace.read(), stderr)):
        return None
    command, code = failure
    if code >= 400:  # no exit code is that high
        problem = tr(
            "{script} printed nothing after `curl` got an error page, with status {status}."
            " If that is fine, write `{{ curl -f … || true; }}` in its place."
        )
        return problem.format(script=title, status=code)
    problem = tr(
        "{script} printed nothing after `{command}` failed with code {code}."
        " If that is fine, write `{{ COMMAND || true; }}` in its place."
    )
    problem = problem.format(script=title, command=first_line(command, 120), code=code)
    return f"{problem} {_hint(code, '', stderr)}".strip()


def _title(name: str) -> str:
    return {
        "each": tr("The queue's script"),
        "gate": tr("The gate"),
        "setup": tr("The set-up"),
        "verify": tr("The check"),
        "action": tr("The action"),
    }.get(name, tr("The script"))


def _decoder() -> Callable[..., str]:
    return codecs.getincrementaldecoder("utf-8-sig")("replace").decode


async def _read(
    stream: asyncio.StreamReader, listener: Listener, keep_last: int | None
) -> tuple[str, int | None]:
    """What is kept of it, and a checksum if that is not all."""
    # As UTF-8, with its length: as text, one wide character would double the memory of a whole part.
    decode, kept = _decoder(), deque[tuple[bytes, int]]()
    size = checksum = 0
    cut, last = False, "\n"
    # A line that starts with a brace may start a report, which is of no use without its start.
    since_brace: int | None = None
    while chunk := await stream.read(CHUNK_BYTES):
        listener("stdout", text := decode(chunk))
        kept.append((chunk, len(text)))
        size, checksum = size + len(text), zlib.crc32(chunk, checksum)
        if keep_last is None and size > FLOOD_BYTES:
            return "", checksum
        if since_brace is not None:
            since_brace += len(text)
        if "{" in text and (_BRACE_LINE.match(last + text[0]) or _BRACE_LINE.search(text)):
            since_brace = len(text)
        last = text[-1:] or last
        wanted = since_brace if since_brace and since_brace <= FLOOD_BYTES else 0
        while keep_last and size - kept[0][1] >= max(keep_last, wanted):
            size -= kept.popleft()[1]
            cut = True
    whole, decode = "", _decoder()
    if cut:
        kept[0] = kept[0][0].lstrip(_INSIDE_A_CHARACTER), 0
    while kept:
        whole += decode(kept.popleft()[0])  # grows in place, where a join would need a third copy
    return whole + decode(b"", True), checksum if cut else None


def _hint(code: int, script: str, stderr: str) -> str:
    if code == 1 and not stderr and re.search(r"\b([ef]?grep|rg)\b", script):
        return tr("`grep` exits with 1 when it finds nothing; if that is fine, write `grep … || [ $? = 1 ]`.")
    if code == 126:
        return tr("A file that it runs may need `chmod +x`.")
    if code == 127:
        return tr(
            "A program or file that it names was not found. In a worktree, a script must be in the "
            "base commit or in copy_files; and a script saved with Windows line ends does not start."
        )
    return ""
