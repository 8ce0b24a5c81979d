"""Stands where the pipeline does, to test an agent by itself."""

from yoda_desk.agents.base import Answer, Job, Result
from yoda_desk.domain.permissions.calls import Place
from yoda_desk.domain.tasks.task import Task


class RecordingHost:
    """Gives `answers` in turn, then denies."""

    def __init__(self, job, answers=()):
        self.result = Result()
        self.allow = list(job.task.allow)
        self.answers = list(answers)
        self.messages, self.notes, self.asked = [], [], []
        self.calls, self.ended, self.denied, self.offers = {}, {}, {}, {}

    def message(self, text):
        self.messages.append(text)

    output = message

    def note(self, text):
        self.notes.append(text)

    def call_started(self, call_id, call):
        self.calls[call_id] = call

    def call_ended(self, call_id, ok, output):
        assert call_id in self.calls
        if call_id not in self.denied:
            self.ended[call_id] = (ok, output)

    def call_denied(self, call_id, offer, why, expected=False):
        assert call_id in self.calls
        self.denied.setdefault(call_id, list(offer.rules + offer.others))

    async def ask(self, call_id, call, offer):
        self.asked.append((call, list(offer.rules + offer.others)))
        self.offers[call_id] = offer
        answer = self.answers.pop(0) if self.answers else Answer(False, "Nobody is here to approve this.")
        if not answer.allowed:
            self.call_denied(call_id, offer, answer.message)
        self.allow += answer.rules
        return answer


def make_job(tmp_path, cwd, env, *, data="", resume=None, budget_usd=None, **keys):
    scratch, private = tmp_path / "scratch", tmp_path / "private"
    scratch.mkdir(exist_ok=True)
    private.mkdir(exist_ok=True)
    return Job(
        task=Task(name="test", workdir=str(cwd), **keys),
        place=Place(str(cwd), str(cwd), str(scratch), env["HOME"]),
        env=env,
        private=private,
        briefing="You run unattended. End with a report.",
        data=data,
        resume=resume,
        budget_usd=budget_usd,
    )
