"""What the files of a checkout say about running its project in a worktree."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from yoda_desk.domain.language import tr
from yoda_desk.domain.tasks.project_setup import TELLING_FILES, ProjectSetup, propose
from yoda_desk.system.git.command import Env, Git, GitError

_OF_AN_ENVIRONMENT = ("/pyvenv.cfg", "/conda-meta/history")


async def proposed_setup(folder: Path, env: Env) -> ProjectSetup | None:
    """Goes by tracked files, since a worktree has no others."""
    patterns = [f":(glob){start}{name}" for name in TELLING_FILES for start in ("", "*/")]
    try:
        files = set(await Git(folder, env).fields("ls-files", "-z", "--", *patterns))
    except GitError:
        return None
    return propose(files, lambda name: _text_of(folder / name))


def _text_of(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", "replace")
    except OSError:
        return ""


async def named_to_copy(git: Git, patterns: Sequence[str]) -> list[str]:
    """The ignored files that `copy_files` names in git's folder, as paths from the top of the checkout."""
    if not patterns:
        return []
    globs = [f":(glob){pattern.rstrip('/')}{inside}" for pattern in patterns for inside in ("", "/**")]
    try:
        listing = ["ls-files", "-z", "--others", "--ignored", "--full-name", "--exclude-standard"]
        return await git.fields(*listing, "--", *globs)
    except GitError as error:
        problem = tr("copy_files must name files inside the repository. {error}")
        raise GitError(problem.format(error=error)) from error


def refuse_environments(paths: Iterable[str]) -> None:
    if found := virtual_environments(paths):
        problem = tr(
            "{path} is a virtual environment. A copy would still run the code of your checkout, so take it "
            "out of copy_files, make it in setup, and name it in keep_files."
        )
        raise VirtualEnvironment(problem.format(path=min(found)))


class VirtualEnvironment(GitError):
    """Its scripts and editable installs hold the checkout's path, so tests would pass on the wrong code."""


def virtual_environments(paths: Iterable[str]) -> set[str]:
    return {path.removesuffix(end) for path in paths for end in _OF_AN_ENVIRONMENT if path.endswith(end)}
