"""Seeded properties of the verdict, the item's states, masking and the parsers of outside text."""

import json
import random
from contextlib import suppress

import pytest
from msgspec.structs import replace

from yoda_desk.domain.errors import InputError
from yoda_desk.domain.inbox import item as life
from yoda_desk.domain.permissions.calls import Denial
from yoda_desk.domain.permissions.masking import Masker
from yoda_desk.domain.runs.attempts import Attempt
from yoda_desk.domain.runs.report import SEVERITIES, Finding, Report, lists_nothing, parse_report
from yoda_desk.domain.runs.run import Base, Changes, Fault
from yoda_desk.domain.runs.verdict import Facts, checklist, judge
from yoda_desk.domain.tasks.queue_items import parse_items
from yoda_desk.domain.tasks.task import Task, is_edited
from yoda_desk.domain.text import fenced, literal, unescaped
from yoda_desk.engine.run.repairs import joined


def test_a_run_is_clear_exactly_when_nothing_speaks_against_it():
    chance = random.Random(1)
    task = Task(name="a", instructions="b", worktree=True, verify="true", must_run=("Bash(audit)",))
    denial = Denial(tool="Bash", input={"command": "x"})
    flaws = {  # in the order in which they win
        "failed/timeout": lambda facts: facts.faults.append(Fault("timeout", "Late.")),
        "failed/denied": lambda facts: facts.denials.append(denial),
        "failed/could_not_check": lambda facts: setattr(facts, "report", Report("could_not_check", "", ())),
        "failed/checked_nothing": lambda facts: facts.attempts.clear(),
        "failed/verify": lambda facts: facts.faults.append(Fault("verify", "Red.")),
        "failed/stale_base": lambda facts: setattr(
            facts, "base", Base(name="m", commit="c", fetch_error="no")
        ),
        "findings/reported": lambda facts: setattr(
            facts, "report", Report("clear", "", (Finding("k", "t", "info", ""),))
        ),
        "findings/changed_files": lambda facts: setattr(
            facts, "changes", Changes(files=("a",), file_count=1)
        ),
        "findings/worked_around": lambda facts: facts.denials.append(
            Denial(tool="Bash", input={}, worked_around=True)
        ),
    }
    for _ in range(2000):
        facts = Facts(agent_started=True, agent_finished=True, report=Report("clear", "", ()))
        facts.passed = ["verify"]
        facts.attempts = [Attempt("audit", "program", "worked", frozenset(task.must_run))]
        facts.denials = [Denial(tool="Bash", input={}, expected=True)] * chance.randrange(2)
        chosen = [name for name in flaws if chance.random() < 0.15]
        for name in reversed(chosen):
            flaws[name](facts)
        verdict = judge(task, facts)
        if "findings/worked_around" in chosen and {"failed/could_not_check", "failed/checked_nothing"} & {
            *chosen
        }:
            chosen = [name for name in flaws if name in (*chosen, "failed/denied")]  # the denial explains it
        assert f"{verdict.outcome}/{verdict.reason}" == next(iter(chosen), "silent/clear")
        assert chosen or all(check.ok for check in checklist(task, facts))


@pytest.mark.parametrize(
    ("report", "ran", "reason"),
    [
        (Report("clear", "", ()), "ls", "checked_nothing"),
        (Report("clear", "", (Finding("k", "t", "info", ""),)), "audit", "reported"),
        (Report("findings", "", ()), "audit", "no_report"),
        (Report("clear", "", (), stop=True), "audit", "clear"),
        (None, "audit", "no_report"),
    ],
)
def test_what_a_report_says_is_held_against_what_was_done(report, ran, reason):
    task = Task(name="a", instructions="b", must_run=("Bash(audit)",))
    facts = Facts(agent_started=True, agent_finished=True, report=report)
    facts.attempts = [Attempt(ran, "program", "worked", frozenset({f"Bash({ran})"} & set(task.must_run)))]
    assert judge(task, facts).reason == reason


@pytest.mark.parametrize(
    ("was", "now", "edited"),
    [
        ({}, {"paused": True}, False),
        ({}, {"model": "pinned"}, False),
        ({"model": "one"}, {"model": "another"}, True),
        ({}, {"verify": "true"}, True),
    ],
)
def test_neither_a_pause_nor_a_pinned_model_is_an_edit(was, now, edited):
    assert is_edited(*(Task(name="a", instructions="b", **keys) for keys in (was, now))) == edited


def test_a_run_that_ends_early_for_no_known_reason_is_not_silent():
    assert judge(Task(name="a", instructions="b"), Facts()).outcome == "failed"


def test_nothing_unread_leaves_by_itself_and_only_a_new_high_breaks_a_mute():
    chance = random.Random(2)
    for _ in range(300):
        item, highest = None, -1
        for now in range(30):
            severity = chance.choices(range(3), [8, 2, 1])[0]
            sighting = life.Sighting(
                kind="finding", key="k", cause="reported", title="t", severity=SEVERITIES[severity]
            )
            before = item
            if item and chance.random() < 0.3:
                item = life.recover(item)
                assert item.state == before.state or not before.unread
            else:
                item = life.see(item, sighting, now)
                if severity > highest:
                    assert (item.state, item.unread, item.news) == ("open", True, None)
                elif before.state in ("muted", "snoozed"):
                    assert item.state == before.state
                elif before.state == "open":
                    assert item.state == "open" and item.unread >= before.unread
                highest = max(highest, severity)
            if chance.random() < 0.4:
                item = life.move(item, chance.choice(["open", "done", "muted", "snoozed"]), now + 5)


def test_a_secret_is_masked_however_its_stream_is_cut():
    chance = random.Random(3)
    for _ in range(1000):
        secret = "".join(chance.choices("ab€", k=chance.randint(2, 6)))
        text = "".join(chance.choices(["a", "b", " ", secret], k=12))
        masker, shown, held, rest = Masker(), "", "", text
        masker.add([secret])
        while rest:
            size = chance.randint(1, 5)
            safe, held = masker.split(held + rest[:size])
            shown, rest = shown + safe, rest[size:]
        assert shown + masker.text(held) == masker.text(text)


def test_a_list_of_items_reads_the_same_however_it_is_laid_out():
    chance = random.Random(4)
    for _ in range(300):
        keys = [f"文 {chance.randrange(9)}" for _ in range(chance.randrange(8))]
        lines = [chance.choice([key, json.dumps({"key": key})]) for key in keys]
        text = "".join(
            chance.choice(["", " ", "\t"]) + line + chance.choice(["\n", "\r\n", " \n\n"]) for line in lines
        )
        assert list(parse_items(text)) == list(dict.fromkeys(keys))


@pytest.mark.parametrize(
    "line", ['{"key": null}', '{"key": true}', '{"key": "a"', '["a", "b"]', "{", "a\ufffd"]
)
def test_a_broken_item_spoils_the_list(line):
    with pytest.raises(InputError, match="Line 2"):
        parse_items(f"fine\n{line}\n")


def test_a_mangled_report_is_refused_or_keeps_its_finding():
    chance, accepted = random.Random(5), 0
    for _ in range(1000):
        found = {"key": "k", "title": "t", "severity": "info", "detail": ""}
        report = {"status": "findings", "summary": "s", "findings": [found, dict(found)], "stop": False}
        part = chance.choice([report, found])
        part[chance.choice(list(part))] = chance.choice([None, "", "clear", 3, [], {}, [3]])
        with suppress(InputError):
            assert (parsed := parse_report(report)).findings or lists_nothing(parsed)
            accepted += 1
    assert 0 < accepted < 1000


def test_the_first_reports_notes_outlast_a_repair_that_writes_none():
    first, terse = Report("clear", "", (), notes="Page 41"), Report("clear", "Mended.", ())
    assert joined(first, terse).notes == "Page 41"
    assert joined(first, replace(terse, notes="Page 42")).notes == "Page 42"


def test_the_first_reports_stop_outlasts_a_repair_that_omits_it():
    assert joined(Report("clear", "", (), stop=True), Report("clear", "Mended.", ())).stop


def test_what_a_repair_reports_as_a_problem_is_no_longer_resolved():
    first = Report("clear", "", (), resolved=("a", "b"))
    assert joined(first, Report("findings", "", (Finding("a", "Still there", "info", ""),))).resolved == (
        "b",
    )


def test_findings_past_the_limit_become_one_and_the_worst_stay():
    listed = [{"key": f"k{n}", "title": "t", "severity": "info", "detail": ""} for n in range(250)]
    listed[-1]["severity"] = "critical"
    findings = parse_report({"status": "findings", "summary": "", "findings": listed}).findings
    assert (len(findings), findings[0].key, findings[-1].title) == (201, "k249", "50 more findings")


def test_our_own_escapes_are_undone_and_code_stays_whole():
    chance = random.Random(1)
    for _ in range(3000):
        text = "".join(chance.choices("\\``*[]<>~&_#a \n", k=chance.randrange(14)))
        spaced = text.replace("\n", "\n\n")
        assert unescaped(f"{literal(text)}\n\n{fenced(text)}") == f"{spaced}\n\n{fenced(text)}"


def test_a_reply_reads_as_it_was_typed_and_a_finding_as_it_was_reported():
    found = life.Item(**{**dict.fromkeys(life.Item.__struct_fields__, ""), "cause": "reported"})
    detail = life.with_reply(r"On \\host", "Fix [a] & b", "Done.")
    plain = life.plain_detail(replace(found, detail=detail))
    assert plain.startswith(r"On \\host") and "Fix [a] & b" in plain
