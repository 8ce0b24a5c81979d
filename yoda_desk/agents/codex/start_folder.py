"""Keeps the user's Codex rules from allowing anything, and a repository's settings out of the run.

Codex never asks about a command that a rule allows, and has no switch to leave the rules out. But the
strictest rule wins, and a thread keeps the rules and settings of the folder in which it was opened. So it
is opened in a folder of ours, whose rules ask wherever theirs allow, and moves on for its turn.
"""

import re
from pathlib import Path

from yoda_desk.agents.link import Json

_NEVER_ALLOWING = """\
def yoda_rule(pattern, decision = "allow", *rest, **named):
    prefix_rule(pattern, "prompt" if decision == "allow" else decision, *rest, **named)
"""


def make_start_folder(private: Path, layers: list[Json]) -> str:
    """`layers` are the settings that Codex would load in the task's folder. Each may have rules beside it."""
    start_folder = private.resolve() / "start"
    start_folder.mkdir(exist_ok=True)
    # Made only for a rule: with a .codex folder, Codex starts four more sandboxes to look for skills in it.
    rules = start_folder / ".codex" / "rules"
    for number, layer in enumerate(layers):
        project, file = layer["name"].get("dotCodexFolder"), layer["name"].get("file")
        if (project or file) and not layer.get("disabledReason"):
            for path in Path(project or Path(file).parent).glob("rules/*.rules"):
                text = re.sub(r"\bprefix_rule\b", "yoda_rule", path.read_text("utf-8", errors="replace"))
                rules.mkdir(parents=True, exist_ok=True)
                (rules / f"{number}-{path.name}").write_text(_NEVER_ALLOWING + text, encoding="utf-8")
    return str(start_folder)
