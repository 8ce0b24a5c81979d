"""Writing a task's workflow into its repository."""

import asyncio
import re
from pathlib import Path

from msgspec.structs import replace

from yoda_desk.domain.cloud import job as cloud_job
from yoda_desk.domain.cloud import notices as cloud_notices
from yoda_desk.domain.cloud.link import FORMAT, Job, Link
from yoda_desk.domain.errors import InputError, NeedsConsent, YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.engine.cloud import accounting, endpoints
from yoda_desk.engine.cloud.collecting import collect
from yoda_desk.engine.cloud.source import own_source, parse_source
from yoda_desk.engine.context import Context
from yoda_desk.engine.inbox import items as inbox
from yoda_desk.engine.run.environment import task_environment
from yoda_desk.engine.scheduling import scheduler
from yoda_desk.engine.tasks import models
from yoda_desk.exchange import workflow_file
from yoda_desk.exchange.github import GitHubError
from yoda_desk.exchange.github_access import API_VARIABLE, locate, main_remote
from yoda_desk.store import cloud, tasks
from yoda_desk.store.database import transaction
from yoda_desk.system.git.command import Env, GitError, readable
from yoda_desk.system.git.repository import Repository, named_base

_WORKFLOWS, _WHEELS = ".github/workflows", ".github/yoda-desk"


async def export(
    context: Context,
    record: TaskRecord,
    source: str | None,
    repository: str | None,
    public: bool,
    accept_env: bool,
) -> Link:
    """With the task's lock held."""
    task, old = record.task, cloud.get(context.db, record.id)
    values = cloud_job.portable(task, context.zone_of(task))
    env = await task_environment(task.env)
    try:
        clone = await Repository.at(Path(task.folders[0]), env)
    except GitError as error:
        raise InputError.in_fields(
            {"workdir": tr("a workflow needs a git repository. {error}").format(error=error)}
        ) from None
    known = old.repository if old and old.stage != "off" and old.workdir == task.folders[0] else None
    api_url, repository = await _located(clone, repository, known, env)
    if old and (old.api_url, old.repository.lower()) != (api_url, repository.lower()):
        if old.stage != "off":
            raise InputError(
                tr("It has a workflow in {repository}. Stop that first (`yoda-desk cloud stop`).").format(
                    repository=old.repository
                )
            )
        old = None
    job = Job(
        format=FORMAT,
        task=values,
        folder=readable(clone.prefix),
        branch=await _branch(clone, task.base),
        expires_at=scheduler.expiry_of(context, record),
        public=public,
    )
    source = source or (old.source if old else None)
    wanted, files = parse_source(source) if source else await own_source(env), {}
    if isinstance(wanted, Path):
        files[f"{_WHEELS}/{wanted.name}"] = await asyncio.to_thread(wanted.read_bytes)
    slug = "-".join([*re.findall("[a-z0-9]+", task.name.lower()[:40]), record.id])
    link = Link(
        task_id=record.id,
        name=task.name,
        workdir=task.folders[0],
        version=cloud_job.version_of(task),
        job=job,
        api_url=api_url,
        repository=repository,
        file=old.file if old else f"yoda-desk-{slug}.yml",
        source=source,
        secrets=workflow_file.secrets_needed(job),
        minutes=cloud_job.job_minutes(task),
        exported_at=context.now(),
        accounted_until=context.now(),
    )
    agent = await models.describe(task.agent, task.env, task.folders[0])
    endpoints.check_carried(task, agent, env)
    if not accept_env:
        _ask_about(task.env, old)
    for_pip = f"./{_WHEELS}/{wanted.name}" if isinstance(wanted, Path) else wanted
    text = workflow_file.write_workflow(link, for_pip, agent.version)
    files = {f"{_WORKFLOWS}/{link.file}": text.encode(), **files}
    await asyncio.to_thread(_write, clone.git.folder, files)
    return await _in_place_of(context, old, replace(link, files=tuple(files)))


def _ask_about(env: Env, old: Link | None) -> None:
    """No rule tells every secret by its looks, so a person reads each value that is new to the workflow."""
    accepted = old.job.task.get("env", {}) if old else {}
    if lines := [f"  {name}={value}" for name, value in env.items() if accepted.get(name) != value]:
        reason = tr(
            "Whoever can read the repository will see these values. Move any secret to `secrets`.\n{values}"
        )
        raise NeedsConsent("accept-env", "env", reason.format(values="\n".join(lines)))


async def _located(clone: Repository, typed: str | None, known: str | None, env: Env) -> tuple[str, str]:
    def named(name: str) -> tuple[str, str]:
        is_short = re.fullmatch(r"[\w.-]+/[\w.-]+", name)
        return locate(f"https://github.com/{name}" if is_short else name, env.get(API_VARIABLE, ""))

    try:
        if typed or known:
            return named(typed or known or "")
        remote = await clone.git("remote", "get-url", "--", await main_remote(clone))
        return locate(remote, env.get(API_VARIABLE, ""))
    except GitHubError as error:
        problem = (
            tr("must be OWNER/NAME") if typed else tr("{error} Or name it, as OWNER/NAME").format(error=error)
        )
        raise InputError.in_fields({"repository": problem}) from None


async def _branch(clone: Repository, base: str | None) -> str | None:
    remotes = await clone.remotes()
    if base is None:
        return None
    name = await named_base(clone.git, base, remotes)
    if not remotes or name.remote != remotes[0]:
        raise InputError.in_fields({"base": tr("on GitHub, it must be a pushed branch, such as origin/main")})
    return None if name.name == "HEAD" else name.name


def _write(top: Path, files: dict[str, bytes]) -> None:
    """The first is the workflow. It takes the place only of one that we wrote."""
    paths = [top / name for name in files]
    try:
        if paths[0].exists() and workflow_file.HEADER.strip().encode() not in paths[0].read_bytes():
            raise InputError(
                tr("{paths} was not written by Yoda Desk, and is left as it is. Move it away.").format(
                    paths=paths[0]
                )
            )
        for path, content in reversed([*zip(paths, files.values(), strict=True)]):
            path.parent.mkdir(parents=True, exist_ok=True)
            (new := path.with_suffix(".new")).write_bytes(content)
            new.replace(path)
    except OSError as error:
        raise YodaError(tr("The workflow cannot be written: {error}.").format(error=error)) from None


async def _in_place_of(context: Context, old: Link | None, link: Link) -> Link:
    if not old:
        return _entered(context, link)
    retimed = old.stage == "leaving" or any(
        old.job.task[key] != link.job.task[key] for key in ("schedule", "timezone")
    )
    if retimed:  # the old schedule's times are settled before the new one's count
        old = await collect(context, old)
    with transaction(context.db):
        if retimed and old.stage != "off":
            accounting.skip_until(context, old, context.now(), accounting.UNHEARD)
        kept = ("collected_until", "checked_at", "result_at", "switched_off", "held")
        link = replace(link, **{name: getattr(old, name) for name in kept})
        inbox.end(context, cloud_notices.STALE, task_id=link.task_id)
        if old.stage not in ("waiting", "cloud"):
            return _entered(context, link)
        accounted_until = (link if retimed else old).accounted_until
        return cloud.save(context.db, replace(link, stage=old.stage, accounted_until=accounted_until))


def _entered(context: Context, link: Link) -> Link:
    with transaction(context.db):
        record = tasks.with_id(context.db, link.task_id)
        return cloud.save(context.db, accounting.enter(context, record, link))
