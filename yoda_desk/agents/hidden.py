"""Keeps from the model what `Read` denials cover, the user's sign-ins, and a credential in git's config.

A rule stops only a call that names the file, and the sandbox hides neither git's history nor anything from
the agents' file tools.
"""

import asyncio
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from yoda_desk.agents.base import Host, Job
from yoda_desk.agents.paths import mode_rules, real_path
from yoda_desk.domain.language import tr, tr_later
from yoda_desk.domain.permissions import rule_syntax, rules
from yoda_desk.domain.permissions.calls import Call, Offer, Place
from yoda_desk.domain.permissions.rule_syntax import FAMILY, escape_glob, is_within
from yoda_desk.domain.permissions.searches import searches
from yoda_desk.domain.sandbox import leaving
from yoda_desk.system.checkouts import checkout_around
from yoda_desk.system.git.command import STAND_IN
from yoda_desk.system.git.guards import settings
from yoda_desk.system.sandbox.layout import named_paths, sign_ins

WHY = tr_later(
    "A call that would show a hidden file, or a credential in git's config, is denied."
    " Search with `git grep`, or in a narrower folder."
)
#: The commands of git that may print an address or a header from its config.
_SHOWING_SETTINGS = (
    *(f"remote {text}" for text in ("-v*", "--verbose*", "show *", "get-url *")),
    *(f"config*{text}" for text in (" -l", " -l *", "list*", "regexp*", "url*", "header*", "token*")),
    *("ls-remote *--get-url*", "var -l", "submodule foreach *"),
)


async def found_for(job: Job) -> Job:
    """Before the agent starts. It then adds the denials in its own settings."""
    task, is_full = job.task, job.task.permission_mode == "full"
    deny = task.deny if is_full else (*task.deny, *await asyncio.to_thread(_sign_ins_in_reach, job))
    job = replace(job, task=structs.replace(task, deny=deny), hidden=[])
    await add(job, deny)
    if not is_full and (files := sorted(await settings.with_credentials(Path(job.place.cwd), job.env))):
        # A search tool that is sent into .git would find it too.
        files = [file.parent if file.parent.name == ".git" else file for file in files]
        files += [Path(job.env[STAND_IN]).parent] if STAND_IN in job.env else []  # it has copies of them
        job.hidden.extend(f"Read(/{escape_glob(real_path(job.place, str(file)))})" for file in files)
        job.hidden.extend(f"Bash(git {command})" for command in _SHOWING_SETTINGS)
    return job


def _sign_ins_in_reach(job: Job) -> list[str]:
    """Denials for those that a task may read without naming them, as one in the home folder may."""
    place, granted = job.place, [*mode_rules(job.task, job.place), *job.task.allow]
    named = named_paths(granted, "Read", place, ())
    paths = (
        rule_syntax.posix(str(path)) for path in sign_ins(Path(place.home), job.env) if os.path.lexists(path)
    )
    return [
        f"Read(/{escape_glob(path)})"
        for path in paths
        if rules.allows(granted, Call("Read", {"file_path": path}), place)
        and not any(is_within(one, path) for one in named)
    ]


async def add(job: Job, deny: Iterable[str]) -> None:
    new = [
        rule for rule in deny if FAMILY.get(rule_syntax.split(rule)[0]) == "Read" and rule not in job.hidden
    ]
    job.hidden.extend(new)
    if new:
        await settings.show_as_binary(Path(job.place.cwd), job.env, _as_gits_patterns(new, job.place))


async def denies(job: Job, host: Host, call_id: str, call: Call) -> bool:
    """It records the denial too."""
    if not job.hidden or not await asyncio.to_thread(_shows, job, host, call):
        return False
    # No rule could help, so there is nothing to tell the user. The task's own denials are judged as ever.
    host.call_denied(call_id, Offer(), tr(WHY), expected=not rules.touches(job.task.deny, call, job.place))
    return True


def _shows(job: Job, host: Host, call: Call) -> bool:
    place, real = job.place, partial(real_path, job.place)
    is_command = call.tool == "Bash"
    inside = (
        is_command and host.result.sandboxed and not leaving.leaves_whole(host.allow, call.subject, place)
    )
    # The sandbox takes a credential out of the repository's config, but not out of a submodule's copy.
    has_submodules = Path(place.root, ".gitmodules").exists()
    if (has_submodules or not inside) and any(
        rules.touches(job.hidden, call, place, how) for how in (str, real)
    ):
        return True
    folders = [
        folder
        for line, folder in (searches(call.subject, place, real) if is_command else ())
        if not inside or leaving.leave(host.allow, line, {}, place) is not None
    ]
    found = [
        path
        for path in named_paths(job.hidden, "Read", place, folders)
        if os.path.lexists(rule_syntax.native(path))
    ]
    return any(is_within(real(path), folder) for path in found for folder in folders)


def _as_gits_patterns(denials: Iterable[str], place: Place) -> Iterator[str]:
    top = escape_glob(rule_syntax.posix(str(checkout_around(Path(place.root)) or place.root)))
    for _, content in (rule_syntax.split(rules.fill(rule, place)) for rule in denials):
        pattern = rule_syntax.absolute_pattern(content or "//**", place)
        if pattern.startswith("/**") or is_within(pattern, top):
            yield pattern.removeprefix(top)
