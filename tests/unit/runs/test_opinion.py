"""What a checker may be, what it is told, and what its answer means."""

from zoneinfo import ZoneInfo

import pytest

from yoda_desk.domain.errors import InputError, YodaError
from yoda_desk.domain.runs.opinion import answer_of
from yoda_desk.domain.runs.run import Fault
from yoda_desk.domain.tasks.validation import parse_task
from yoda_desk.engine.run import briefing

CLEAR = {"status": "clear", "summary": "Checked.", "findings": []}
OBJECTION = {"key": "x", "title": "It read one file of forty.", "severity": "warning", "detail": ""}


@pytest.mark.parametrize(
    ("fault", "report", "told"),
    [
        (Fault("agent_error", "It is down."), CLEAR, "It is down."),
        (None, None, "without a report"),
        (None, {"status": "fine"}, "status"),
        (None, CLEAR | {"status": "could_not_check", "summary": "No access."}, "No access."),
        (None, CLEAR | {"status": "could_not_check", "summary": " "}, "could not tell"),
    ],
)
def test_a_checker_that_did_not_check_gives_no_opinion(fault, report, told):
    with pytest.raises(YodaError, match=told):
        answer_of(fault, report)


def test_an_objection_counts_although_the_checker_could_not_check_the_rest():
    assert answer_of(None, CLEAR | {"status": "could_not_check", "findings": [OBJECTION]}).findings


def test_a_checker_that_writes_english_is_told_no_language():
    assert "titles and details in" not in briefing.for_checker()


@pytest.mark.parametrize(
    ("keys", "key"),
    [
        ({"agent": "claude", "checker_model": "haiku"}, "checker_model"),
        ({"agent": "claude", "checker": "command"}, "checker"),
        ({"agent": "command", "checker": "claude"}, "checker"),
    ],
)
def test_a_checker_that_could_do_nothing_is_refused(keys, key):
    with pytest.raises(InputError, match=key):
        parse_task({"name": "task", "instructions": "-", "workdir": "/app"} | keys, 0, ZoneInfo("UTC"))
