"""From the findings of a report to items."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from yoda_desk.domain.inbox import fixes, matching, merging, triage
from yoda_desk.domain.inbox.item import Item, keep_first_text, recover, see
from yoda_desk.domain.inbox.matching import Match
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.report import OVERFLOW_KEY, Finding, Report, severity_rank
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.tasks.task import Task
from yoda_desk.engine.context import Context
from yoda_desk.engine.inbox import changes
from yoda_desk.engine.inbox import items as inbox
from yoda_desk.store import items

#: Of the items that went missing, this many are compared with each new finding.
_MOST_MISSING = 30


def file(context: Context, run: Run, task: Task) -> list[Item]:
    """File all that the run found or changed, whatever its outcome. Returns the reported findings' items."""
    db, report = context.db, run.evidence.report
    news_before, filing = items.latest_news(db), _Filing(context, run, task)
    # A cancelled run shows only its changes.
    reported = filing.file(report) if report and run.outcome != "cancelled" else []
    if run.evidence.changes:
        changes.file(context, run, filing.mended, filing.mended_items)
    for sighting in triage.own_findings(run, task):
        inbox.file(context, sighting)
    # A task that must always show has one item a run, unless new items say all that there is to say.
    untold = filing.repeats or items.latest_news(db) == news_before
    if filing.always and untold and (run.outcome == "findings" or filing.repeats):
        inbox.file(context, triage.report_of(run, filing.repeats))
    return reported


class _Filing:
    def __init__(self, context: Context, run: Run, task: Task) -> None:
        self._db, self._now, self._run, self._task = context.db, context.now(), run, task
        self._place = run.task_id, run.workdir, run.subject
        #: A script spells a key the same each time, so two spellings are two things.
        self._spelling = matching.folded if task.uses_model else str
        self.always = task.surface == "always" and not run.item_id and task.agent != "reminder"
        #: With `always`: the findings under known keys, whose text goes to the run's own item.
        self.repeats: list[Finding] = []
        #: What the run's changes mend, and the items that some of that has. It is told with the changes.
        self.mended: list[Finding] = []
        self.mended_items: list[Item] = []

    @cached_property
    def _ids_by_spelling(self) -> dict[str, int]:
        """Where several stored keys differ only in spelling, the oldest counts."""
        stored = items.reported_keys(self._db, *self._place)
        return {self._spelling(key): item_id for item_id, key in reversed(stored)}

    def _find(self, key: str) -> Item | None:
        if (item := items.finding(self._db, *self._place, key)) or not self._task.uses_model:
            return item
        item_id = self._ids_by_spelling.get(self._spelling(key))
        return items.get(self._db, item_id) if item_id else None

    def _differs(self, found: Finding, item: Item) -> bool:
        """A script's key is exact, a fix speaks of its own item, and with `always` each text shows anyway."""
        is_free_text = self._task.uses_model and not (self.always or kind_of(self._run).is_fix)
        return is_free_text and matching.is_another_problem(found, item)

    def _matches(self, report: Report) -> list[Match]:
        within = report.listed
        matches = matching.matched([*within, *report.rest], self._find, self._spelling, self._differs)
        if not report.rest:
            return matches
        own, past = matches[: len(within)], matches[len(within) :]
        stored = items.reported_keys(self._db, *self._place)
        lists = [items.get(self._db, item_id) for item_id, key in stored if key.startswith(OVERFLOW_KEY)]
        return own + matching.past_the_limit(own, past, lists, self._spelling)

    def file(self, report: Report) -> list[Item]:
        matches = self._without_mended(report)
        by_item: dict[int, list[Match]] = defaultdict(list)
        for match in matches:
            if match.item:
                by_item[match.item.merged_into or match.item.id].append(match)
        resolved = {item.merged_into or item.id for item in filter(None, map(self._find, report.resolved))}
        new = [found for found, item in matches if not item]
        mended = {item.id for item in self.mended_items}
        missing = self._missing({*by_item, *resolved, *mended}) if new else []
        filed = [self._see_again(item_id, seen) for item_id, seen in by_item.items()]
        for found in new:
            item = see(None, triage.reported(self._run, self._task, found), self._now)
            filed.append(self._save(replace(item, maybe=matching.likeliest(found, missing))))
        if self._run.good and kind_of(self._run).is_routine and not triage.disputes(self._run):
            for item in (items.get(self._db, item_id) for item_id in resolved - by_item.keys() - mended):
                if item.cause == "reported" and not item.recovered:
                    items.save(self._db, recover(item))
        return filed

    def _without_mended(self, report: Report) -> list[Match]:
        run, left = self._run, list[Match]()
        if not (changed := run.evidence.changes):
            return self._matches(report)
        for match in self._matches(report):
            is_asked = kind_of(run).is_fix and match.item and match.item.id == run.item_id
            if not (is_asked or fixes.is_mended(match.finding, report)):
                left.append(match)
                continue
            self.mended.append(match.finding)
            if match.item:
                self.mended_items.append(items.head(self._db, match.item.id))
        # What is mended only on a branch has not recovered.
        resolved = filter(None, map(self._find, report.resolved)) if changed.branch else ()
        self.mended_items += [
            items.head(self._db, one.id) for one in resolved if fixes.is_about(one, changed)
        ]
        return left

    def _missing(self, accounted_for: set[int]) -> list[Item]:
        """What the previous run reported, and this one neither reports nor resolves."""
        if not (self._task.uses_model and kind_of(self._run).is_routine):
            return []
        held = items.still_reported(self._db, *self._place, len(accounted_for) + _MOST_MISSING)
        return [item for item in held if item.id not in accounted_for and not self._is_briefing(item)]

    def _is_briefing(self, *told: Item | Finding) -> bool:
        """It tells of one run, and is no problem that lasts."""
        return self.always and all(one.severity == "info" for one in told)

    def _see_again(self, item_id: int, matches: Sequence[Match]) -> Item:
        """An item counts once a run, however many of its merged keys were reported."""
        for found, part in matches:
            if part and part.merged_into:
                self._save(replace(merging.joined(self._seen(part, found), item_id), news=part.news))
        own = next((item for _, item in matches if item and item.id == item_id), None)
        before = own or items.get(self._db, item_id)
        found, _ = max(matches, key=lambda one: (severity_rank(one.finding.severity), one.item is own))
        after = self._seen(before, found)
        if self.always and (after.news is not None or self._is_briefing(before, found)):
            self.repeats += [match.finding for match in matches]
            if self._is_briefing(before, found):
                return before
            after = replace(after, title=before.title, detail=before.detail, latest=before.latest)
        return self._save(after)

    def _seen(self, before: Item, found: Finding) -> Item:
        sighting = triage.reported(self._run, self._task, replace(found, key=before.key))
        after = see(before, sighting, self._now)
        return keep_first_text(before, after) if self._task.uses_model else after

    def _save(self, item: Item) -> Item:
        item = items.save(self._db, item)
        items.link(self._db, item.id, self._run.id)
        return item
