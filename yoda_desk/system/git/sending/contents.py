"""What a push would publish: every commit, name and file version that the remote lacks."""

import os
import re
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from yoda_desk.domain.permissions.masking import Masker
from yoda_desk.system.git.command import Git, in_thread, readable

_BATCH_BYTES = 32 * 1024 * 1024
_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n"
)


@dataclass
class Contents:
    #: Every object, with the path that it was first met at. A commit has none.
    paths: dict[str, str] = field(default_factory=dict)
    #: The objects that hold a secret, and where that secret came from.
    exposed: dict[str, str] = field(default_factory=dict)
    #: The ids of the Git LFS objects that they point to.
    large_files: list[str] = field(default_factory=list)


async def inspect(git: Git, commit: str, known: str, masker: Masker) -> Contents:
    """All of `commit` that is not in `known`, which is an argument for `git rev-list --not`."""
    listed = await git("rev-list", "--objects", "--boundary", commit, "--not", known, "--")
    entries = re.findall(r"(?m)^(-?)([0-9a-f]{40,64})(?: (.*))?$", listed)
    contents = Contents({name: readable(path) for edge, name, path in entries if not edge})
    edges = [name for edge, name, _ in entries if edge]
    is_old: dict[str, bool] = {}
    async for batch in _read(git, contents.paths):
        for name, content in batch.items():
            if pointer := _POINTER.match(content):
                contents.large_files.append(pointer[1].decode())
                batch[name] += await _large_file(git, pointer[1].decode())
        for name, form, secret in await in_thread(_search, batch, masker):
            if form not in is_old:
                is_old[form] = await _is_in(git, edges, form, secret)
            if not is_old[form]:
                contents.exposed[name] = masker.sources[secret]
    return contents


def _search(batch: dict[str, bytes], masker: Masker) -> list[tuple[str, str, str]]:
    """Each object with a secret, the form that it has there, and the secret."""
    texts = ((name, content.decode(errors="surrogateescape")) for name, content in batch.items())
    return [(name, *found) for name, text in texts for found in masker.found_in(text).items()]


async def _read(git: Git, names: Mapping[str, str]) -> AsyncIterator[dict[str, bytes]]:
    """In batches, since a first push may carry a whole history."""
    if not names:
        return
    sizes = await git("cat-file", "--batch-check=%(objectsize)", stdin="\n".join(names) + "\n")
    batches: list[dict[str, int]] = [{}]
    room = _BATCH_BYTES
    for name, size in zip(names, map(int, sizes.split()), strict=True):
        if room < 0:
            batches.append({})
            room = _BATCH_BYTES
        batches[-1][name] = size
        room -= size
    for batch in batches:
        printed = os.fsencode(await git("cat-file", "--batch", stdin="\n".join(batch) + "\n"))
        found, end = {}, -1
        for name, size in batch.items():
            start = printed.index(b"\n", end + 1) + 1
            found[name] = printed[start : (end := start + size)]
        yield found


async def _large_file(git: Git, oid: str) -> bytes:
    """Empty if this clone does not have it, and so cannot send it."""
    common_dir = git.folder / await git("rev-parse", "--git-common-dir")
    storage = await git("config", "lfs.storage", ok=(0, 1)) or "lfs"
    path = Path(common_dir, storage, "objects", oid[:2], oid[2:4], oid)
    return await in_thread(path.read_bytes) if path.is_file() else b""


async def _is_in(git: Git, commits: list[str], *forms: str) -> bool:
    """A value that the repository has published already, such as a sample key, is not given away again."""
    lines = "\n".join(max(form.splitlines(), key=len) for form in forms)
    options = ("-F", "-l", "--no-textconv", "--no-recurse-submodules", "-f", "-")
    return bool(commits and await git("grep", *options, *commits, "--", stdin=lines, ok=(0, 1)))
