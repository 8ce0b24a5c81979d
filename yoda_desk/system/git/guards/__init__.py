"""What stands between a run's own git commands and the user's repository."""

from pathlib import Path

from yoda_desk.system.git.command import Env, GitError, in_thread
from yoda_desk.system.git.guards import stand_in
from yoda_desk.system.git.guards.push_guard import push_guard
from yoda_desk.system.git.repository import Repository


async def guards(folder: Path, guard_dir: Path, env: Env, *, may_push: bool = False) -> dict[str, str]:
    """The variables to add to a run's environment. `guard_dir` is the run's own, and must last as long."""
    try:
        repository = await Repository.at(folder, env)
    except GitError:
        return {}
    guard_dir = guard_dir.absolute()
    guard_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    pushing = {} if may_push else await push_guard(repository, guard_dir, env)
    return pushing | await in_thread(stand_in.install, repository.common_dir, guard_dir, env)
