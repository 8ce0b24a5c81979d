"""Which tasks can run on GitHub Actions, and in what form."""

import re
from collections.abc import Iterator
from math import ceil
from typing import Any
from zoneinfo import ZoneInfo

from yoda_desk.domain.cloud.link import Job, digest_of
from yoda_desk.domain.duration import DAY, HOUR, MINUTE, parse_duration
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions.credentials import credentials_in_text, is_credential
from yoda_desk.domain.schedules.cron import parse_cron, shortest_gap
from yoda_desk.domain.schedules.schedule import Schedule, parse_schedule, parse_zone
from yoda_desk.domain.tasks.key_table import KEYS
from yoda_desk.domain.tasks.task import Task
from yoda_desk.domain.tasks.validation import task_values

#: How long a run waits out passing faults. Each minute of it is billed.
PATIENCE = 7 * MINUTE
_SETUP_MINUTES = 15
_MOST_MINUTES = 360
_SHORTEST_GAP = 5 * MINUTE
#: GitHub is busiest, and drops the most runs, on the hour.
_QUIET_MINUTE = 17
#: Versions that are already in workflows count these keys even when they are not set.
_ALWAYS_IN_VERSION = """name instructions agent model permission_mode allow deny network env secrets
    agent_secrets until only_if_changed gate setup verify must_run expect_changes surface timeout retries
    pause_after_failures budget_per_run budget_per_day max_runs_per_day workdir base schedule timezone expires
    each thread pull_request github copy_files also_read mcp_servers"""
_API_KEYS = {"claude": "ANTHROPIC_API_KEY", "gemini": "GEMINI_API_KEY"}


def version_of(task: Task) -> str:
    """It changes when the task must be exported again."""
    exported = {key: value for key, value in task_values(task).items() if KEYS[key].cloud != "stays"}
    return digest_of(dict.fromkeys(_ALWAYS_IN_VERSION.split()) | exported)


def _secrets_among(values: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The key that holds each, and the name of its variable or else how it begins."""
    for key, value in values.items():
        if key == "env":
            yield from ((key, name) for name, text in value.items() if is_credential(name, text))
        else:
            for text in value if isinstance(value, list | tuple) else [value]:
                yield from ((key, f"{found[:8]}…") for found in credentials_in_text(str(text)))


def portable(task: Task, zone: ZoneInfo) -> dict[str, Any]:
    """The task's keys for a runner. InputError has every key that keeps it from going there."""
    values = task_values(task)
    problems = {
        key: tr("cannot run on GitHub: {why}").format(why=why())
        for key in values
        if callable(why := KEYS[key].cloud)
    }
    if task.agent == "reminder":
        problems["agent"] = tr("a reminder has nothing to run on GitHub")
    elif task.agent == "opencode" and not task.agent_secrets:
        problems["agent_secrets"] = tr("name the API key of OpenCode's provider: a runner is not signed in")
    if task.checker not in (None, task.agent):
        problems["checker"] = tr("a runner has only the task's own agent, so choose that as the checker")
    if len(task.folders) > 1:
        problems["workdir"] = tr("a workflow runs in one folder. Make a task for each")
    kept = {key: value for key, value in values.items() if KEYS[key].cloud == "carried"}
    for holder, secret in _secrets_among(kept):
        problem = tr("{name} looks like a secret, and would be committed. Move it to `secrets`")
        problems.setdefault(holder, problem.format(name=secret))
    if job_minutes(task) > _MOST_MINUTES:
        problems["timeout"] = tr(
            "with its retries and the set-up, this passes GitHub's limit of 6 hours a job"
        )
    try:
        kept |= github_schedule(parse_schedule(task.schedule), zone)
    except InputError as error:
        problems["schedule"] = str(error)
    if problems:
        raise InputError.in_fields(problems)
    if (key := _API_KEYS.get(task.agent)) and not any(_signs_in(name) for name in task.agent_secrets):
        kept["agent_secrets"] = [*task.agent_secrets, key]
    return kept


def _signs_in(secret: str) -> bool:
    return secret in (*_API_KEYS.values(), "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


def job_minutes(task: Task) -> int:
    return ceil((parse_duration(task.timeout) * (task.retries + 1) + PATIENCE) / MINUTE) + _SETUP_MINUTES


def repository_secret(name: str) -> str:
    """GitHub keeps names that start with GITHUB_ for itself, and knows no lower case."""
    return re.sub("^GITHUB_", "YODA_GITHUB_", name.upper())


def github_schedule(schedule: Schedule, zone: ZoneInfo) -> dict[str, str]:
    """The keys `schedule` and `timezone`, in the plain POSIX cron that GitHub takes."""
    try:
        parse_zone(zone.key)
    except InputError:
        raise InputError(tr("this machine's time zone has no name. Give the task a `timezone`")) from None
    if schedule.kind == "manual":
        return {"schedule": "manual", "timezone": zone.key}
    if schedule.kind not in ("cron", "interval"):
        raise InputError(tr("GitHub only repeats a fixed schedule, so no one-off and no adaptive one"))
    if (schedule.every or shortest_gap(parse_cron(schedule.line), ZoneInfo("UTC"))) < _SHORTEST_GAP:
        raise InputError(tr("GitHub runs a workflow every 5 minutes at most"))
    if schedule.every:
        return {"schedule": _interval_line(schedule.every), "timezone": "UTC"}
    return {"schedule": _posix_line(schedule.line), "timezone": zone.key}


def is_retimed(job: Job, task: Task) -> bool:
    """Whether the task's due times are no longer those that were exported."""
    try:
        zone = parse_zone(task.timezone or job.task["timezone"])
        return not github_schedule(parse_schedule(task.schedule), zone).items() <= job.task.items()
    except InputError:
        return True


def _interval_line(every: int) -> str:
    if every % MINUTE == 0 and HOUR % every == 0:
        step = every // MINUTE
        return f"{_field(range(_QUIET_MINUTE % step, 60, step), 60)} * * * *"
    if every % HOUR == 0 and DAY % every == 0:
        return f"{_QUIET_MINUTE} {_field(range(0, 24, every // HOUR), 24)} * * *"
    raise InputError(
        tr("GitHub has only cron, so an interval must divide an hour, or be whole hours that divide a day")
    )


def _posix_line(line: str) -> str:
    cron = parse_cron(line)
    patterns = [pattern.split() for pattern in cron.days]
    if any(re.search("[l#]", " ".join(fields)) or "*" not in fields[::2] for fields in patterns):
        raise InputError(
            tr('GitHub\'s cron has no "last", no "first Monday", and no day that must match twice')
        )
    # Of two patterns, one names days of the month and the other weekdays. POSIX runs on either.
    day, month, weekday = patterns[0][0], patterns[0][1], patterns[-1][2]
    minutes, hours = {at % HOUR // MINUTE for at in cron.times}, {at // HOUR for at in cron.times}
    return f"{_field(sorted(minutes), 60)} {_field(sorted(hours), 24)} {day} {month} {weekday}"


def _field(values: range | list[int], size: int) -> str:
    return "*" if len(values) == size else ",".join(map(str, values))
