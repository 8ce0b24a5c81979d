"""What a run has spent, as the CLI counts it. Its own budget would stop a run for made-up prices."""

import time

from yoda_desk.agents.base import Host, Job
from yoda_desk.agents.claude.about import is_subscription
from yoda_desk.agents.claude.channel import Channel
from yoda_desk.agents.claude.messages import Hello, Usage, UsageSoFar, totals
from yoda_desk.agents.meter import Meter

#: With a subscription, the CLI answers only after it has asked Anthropic about the plan's limits.
_SUBSCRIPTION_SECONDS = 60


class Spending:
    def __init__(self, meter: Meter, channel: Channel, pause: float) -> None:
        self.meter, self._channel, self._pause = meter, channel, pause
        self._asked_at = time.monotonic()
        #: How often it was to be asked since its last answer.
        self._wanted = 0

    @classmethod
    async def of(cls, job: Job, host: Host, channel: Channel, hello: Hello) -> "Spending":
        earlier: dict[str, Usage] = {}
        if job.resume:
            earlier = (await channel.query("get_usage", UsageSoFar, skip_behaviors=True)).session.model_usage
        pause = _SUBSCRIPTION_SECONDS if is_subscription(hello.account) else 0
        return cls(Meter(job, host, *totals(earlier)), channel, pause)

    def ask(self) -> None:
        """The answer comes among the events. Until then, further questions wait, and become one."""
        if self._wanted:
            self._wanted += 1
        elif time.monotonic() - self._asked_at >= self._pause:
            self._asked_at, self._wanted = time.monotonic(), 1
            # Otherwise it would read all of the week's conversations.
            self._channel.tell("get_usage", skip_behaviors=True)

    def answered(self) -> None:
        again, self._wanted = self._wanted > 1, 0
        if again:
            self.ask()

    def count(self, usage: dict[str, Usage] | None) -> None:
        if usage is not None:
            self.meter.count(*totals(usage))
