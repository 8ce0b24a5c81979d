"""The variables that a run's commands must get, whatever the user's settings of the agent set or filter."""

import os
import re
from collections.abc import Mapping

from yoda_desk.agents.base import Job
from yoda_desk.system.git.command import STAND_IN

#: The run's own, and those of the guards of git and of the trace.
_OURS = re.compile(r"YODA_\w+|GIT_(CONFIG|TRACE2)_\w+|PATH|BASH_ENV|ZDOTDIR|SHLVL")
#: The push guard is in GIT_CONFIG_PARAMETERS too, so these may be the user's.
_NUMBERED = re.compile(r"GIT_CONFIG_(COUNT|(KEY|VALUE)_\d+)")


def own_variables(job: Job, theirs: Mapping[str, str]) -> dict[str, str]:
    """`theirs` is what those settings set. Its PATH and BASH_ENV come after ours."""
    ours = {
        name: theirs.get(name, value) if _NUMBERED.fullmatch(name) else value
        for name, value in job.env.items()
        if _OURS.fullmatch(name) or (name == "TZ" and job.task.timezone)
    }
    if "PATH" in theirs:
        ours["PATH"] = os.pathsep.join(filter(None, (job.env.get(STAND_IN), theirs["PATH"])))
    return ours | ({"YODA_BASH_ENV": theirs["BASH_ENV"]} if "BASH_ENV" in theirs else {})
