"""What the inbox is told about a task on GitHub."""

from zoneinfo import ZoneInfo

from msgspec.structs import replace

from yoda_desk.domain.cloud.link import Link
from yoda_desk.domain.inbox.causes import NoticeCause
from yoda_desk.domain.inbox.item import Sighting
from yoda_desk.domain.inbox.notices import moment, notice
from yoda_desk.domain.language import tr, tr_later

PROBLEM: NoticeCause = "cloud_problem"
SILENT: NoticeCause = "cloud_silent"
STALE: NoticeCause = "cloud_stale"
BRAKED: NoticeCause = "cloud_braked"
_WAY_BACK = tr_later("To run it here again, use the task's Cloud tab, or `yoda-desk cloud stop`.")
_STATES = {
    "active": tr_later("GitHub started no run for it. It drops scheduled runs when it is busy."),
    "deleted": tr_later("The workflow is not on the repository's default branch."),
    "disabled_inactivity": tr_later(
        "GitHub disabled the workflow after 60 days without activity in the repository."
    ),
}


def _about(link: Link, cause: NoticeCause, title: str, detail: str) -> Sighting:
    told = notice(cause, title, detail, task_id=link.task_id)
    label = tr("The workflow on GitHub")
    return replace(told, detail=f"{told.detail}\n\n[{label}]({link.page})")


def why_no_run(state: str) -> str:
    return tr(_STATES[state]) if state in _STATES else tr("The workflow is disabled on GitHub.")


def problem(link: Link) -> Sighting:
    if link.held or link.stage in ("leaving", "off"):
        cure = tr(
            "If its workflow is still enabled, disable it on its page, or it goes on running and spending."
        )
        return _about(
            link,
            PROBLEM,
            tr("{name} may still be running on GitHub").format(name=link.name),
            f"{link.problem}\n{cure}",
        )
    meanwhile = tr("Nothing says how its runs there go. {way_back}").format(way_back=tr(_WAY_BACK))
    if link.stage == "waiting":
        meanwhile = tr("Its due times wait, since GitHub may be running them. {way_back}").format(
            way_back=tr(_WAY_BACK)
        )
    title = tr("The results of {name} cannot be collected from GitHub").format(name=link.name)
    return _about(link, PROBLEM, title, f"{link.problem}\n{meanwhile}")


def silent(link: Link, state: str, due_at: float | None, zone: ZoneInfo) -> Sighting:
    due = tr("It was due on {time}.").format(time=moment(due_at, zone)) + " " if due_at else ""
    why = due + why_no_run(state)
    if link.stage == "waiting":
        detail = tr("{why}\nIt goes on running here until GitHub has the workflow.").format(why=why)
        return _about(link, SILENT, tr("{name} has not run on GitHub yet").format(name=link.name), detail)
    detail = tr("{why}\nIt does not run here either. {way_back}").format(why=why, way_back=tr(_WAY_BACK))
    return _about(
        link, SILENT, tr("No results of {name} are coming from GitHub").format(name=link.name), detail
    )


def stale(link: Link, edited: bool) -> Sighting:
    cure = tr("Commit and push .github/workflows/{file}.").format(file=link.file)
    if edited:
        cure = tr("The task was edited after its export. Export it again, then commit and push the workflow.")
    return _about(link, STALE, tr("GitHub runs an older version of {name}").format(name=link.name), cure)


def braked(link: Link) -> Sighting:
    cure = tr(
        "No agent starts there until a “Run workflow” on its page goes well, or you export a mended task."
    )
    return _about(
        link, BRAKED, tr("{name} kept failing on GitHub, and is paused").format(name=link.name), cure
    )
