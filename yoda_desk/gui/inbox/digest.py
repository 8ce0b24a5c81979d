"""What happened since the user last looked."""

from PySide6.QtCore import QEvent

from yoda_desk.domain.duration import DAY, HOUR
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.text import cost
from yoda_desk.domain.views import Digest
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.widgets import Card, Label, hint
from yoda_desk.gui.kit.words import dotted, when
from yoda_desk.gui.memory import recall, remember
from yoda_desk.store import overview, totals

#: A shorter time away is part of the same look.
_AWAY_SECONDS = HOUR


def _headline(digest: Digest, others: int) -> str:
    """`others` are the runs that no timer started, such as those of Run now."""
    if not digest.due:
        unscheduled = trn("{n} run, not scheduled", "{n} runs, none scheduled", others)
        return unscheduled if others else tr("Nothing was due")
    due = trn("{ran} of {n} due run ran", "{ran} of {n} due runs ran", digest.due).format(
        ran=f"{digest.ran:,}"
    )
    return trn("{due}, and {n} other", "{due}, and {n} others", others).format(due=due) if others else due


class DigestCard(Card):
    def __init__(self, session: Session) -> None:
        self.period, self.headline, self.counts = hint(" "), Label(" ", bold=True, wrap=True), hint(" ")
        super().__init__(self.period, self.headline, self.counts, spacing=2)
        self.body.setContentsMargins(12, 9, 8, 9)
        self._session = session
        self._since: float | None = None
        #: When the user last left the inbox. None while they are at it.
        self._left_at: float | None = None
        self._refresher = Refresher(self, session, self._load)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.WindowDeactivate, QEvent.Type.Hide):
            if self._since is not None and self._left_at is None:
                self._left_at = self._session.now()
                remember(self._session.desk.home, "last-look", [self._since, self._left_at])
        elif event.type() == QEvent.Type.WindowActivate:
            self._refresher.request()
        return super().event(event)

    async def _load(self) -> None:
        now = self._session.now()
        if self._since is None:
            match await recall(self._session.desk.home, "last-look"):
                case [float(since), float(left_at)] if since <= left_at <= now:
                    self._since, self._left_at = since, left_at
                case _:
                    self._since = now - DAY
        if self._left_at is not None:
            if now - self._left_at > _AWAY_SECONDS:
                self._since = self._left_at
            if self.isActiveWindow() and self.isVisible():
                self._left_at = None
        start = self._since
        found = await self._session.read(lambda db: (totals.digest(db, start), overview.period(db, start)))
        self._show(*found, now)

    def _show(self, digest: Digest, period: overview.Period, now: float) -> None:
        since = when(period.since, now)
        self.period.setText(dotted(tr("Since {time}").format(time=since), cost(digest.cost_usd)))
        self.headline.setText(_headline(digest, max(period.started - digest.ran, 0)))
        counts = {
            tr("{count} still to run"): digest.to_run,
            tr("{count} silent"): digest.silent,
            tr("{count} with findings"): digest.findings,
            tr("{count} failed"): digest.failed,
            tr("{count} cancelled"): period.cancelled,
            tr("{count} skipped"): max(digest.due - digest.ran - period.due_and_queued, 0),
        }
        parts = [
            text.format(count=f"{count:,}").replace(" ", "\u00a0") for text, count in counts.items() if count
        ]
        self.counts.setText(dotted(*parts) or tr("No runs"))
