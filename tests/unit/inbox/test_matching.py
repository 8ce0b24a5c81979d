"""Which item a finding goes to. None may be hidden inside another."""

import random
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from yoda_desk.domain.inbox import merging, triage
from yoda_desk.domain.inbox.item import Item
from yoda_desk.domain.inbox.matching import folded, is_another_problem, matched
from yoda_desk.domain.runs.report import Finding
from yoda_desk.domain.runs.run import Dispute, Evidence, Opinion


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("CVE-2026-1", "cve-2026-1", True),
        ("a1b2: src/App.py", " A1B2:src/app.py ", True),
        ("ＣＶＥ－1", "cve-1", True),
        ("order\u00a07", "order7", True),
        ("line 1 23", "line 12 3", False),
        ("CVE-2026-1", "CVE-2026-11", False),
        ("a-b", "a_b", False),
    ],
)
def test_only_case_and_spacing_are_passed_over(one, other, same):
    assert (folded(one) == folded(other)) == same


class Inbox:
    def __init__(self, differs=lambda found, item: False):
        self.items, self.differs = {}, differs

    def night(self, *told):
        """Each finding is a key, a title and perhaps a detail. Returns the ids of their items."""
        findings = [Finding(key, title, "warning", "".join(detail)) for key, title, *detail in told]
        ids = []
        for found, item in matched(findings, lambda key: self.items.get(folded(key)), folded, self.differs):
            ids.append(item.id if item else len(self.items) + 1)
            self.items[folded(found.key)] = Item(
                id=ids[-1],
                kind="finding",
                cause="reported",
                key=found.key,
                title=found.title,
                detail=found.detail,
                first_seen=0,
                last_seen=0,
                highest_severity="warning",
            )
        return ids


@pytest.mark.parametrize(
    ("first", "second", "ids"),
    [
        (["Leak"], ["Reworded"], [1]),
        (["Leak"], ["Race", "Leak"], [2, 1]),
        (["Leak", "Race"], ["Race", "Leak"], [2, 1]),
        (["Leak", "Race"], ["Race"], [2]),
        (["Leak", "Race"], ["Leak", "Reworded"], [1, 2]),
        (["Leak"], ["Reworded", "Race"], [2, 3]),
    ],
)
def test_findings_under_one_key_keep_their_own_items(first, second, ids):
    inbox = Inbox()
    inbox.night(*(("a1:app.py", title) for title in first))
    assert inbox.night(*(("A1: app.py", title) for title in second)) == ids


@pytest.mark.parametrize("state", ["muted", "done"])
@pytest.mark.parametrize(
    ("first", "second", "ids"),
    [
        (["Leak", "Race"], ["Race", "Overflow"], [2, 3]),
        (["Leak", "Race"], ["Race", "Leak"], [2, 1]),
        (["Leak"], ["Reworded"], [1]),
    ],
)
def test_under_a_shared_key_only_an_equal_title_goes_to_an_item_that_is_put_away(state, first, second, ids):
    inbox = Inbox()
    inbox.night(*(("k", title) for title in first))
    inbox.items["k"] = replace(inbox.items["k"], state=state)
    assert inbox.night(*(("k", title) for title in second)) == ids


ROUNDING = "Rounding error in total()", "It sums floats, so a cart with a discount loses a cent."
STALE = "The README names a removed option", "`--fast` was deleted from the command line in March."
LEAK = "数据库连接没有关闭", "出错时连接泄漏，连接池会耗尽。"


@pytest.mark.parametrize("state", ["open", "muted", "done"])
@pytest.mark.parametrize(
    ("key", "first", "second", "same"),
    [
        ("src/cart.py", ROUNDING, ("total() rounds wrongly", "Still holds."), True),
        ("src/cart.py", ROUNDING, ("Discounted carts lose a cent", "Use Decimal."), True),
        ("src/cart.py", ROUNDING, ("Customers are overcharged", "From rounding floats in total()."), True),
        ("src/cart.py", ROUNDING, ("Still there", ""), True),
        ("README.md", STALE, ("Outdated docs for --fast", "The option was removed."), True),
        ("disk", ("Disk is 91% full", ""), ("Disk is now 95% full", ""), True),
        ("CVE-2026-1234", ("lodash is vulnerable", ""), ("Prototype pollution", ""), True),
        ("order-1042", ("Never delivered", ""), ("The mail bounced", ""), True),
        ("test_checkout", ("It is flaky", ""), ("Intermittent failure on the build server", ""), True),
        ("lodash", ("Two versions behind", ""), ("Outdated dependency", ""), True),
        ("db.py", LEAK, ("连接泄漏", "仍然存在。"), True),
        ("src/cart.py", ROUNDING, ("SQL injection in the search", "The query is built from input."), False),
        ("src/cart.py", ROUNDING, ("Rounding error in tax_for()", "It truncates."), False),
        ("src/cart.py:1600", ROUNDING, ("A password is logged", ""), False),
        ("tests", ("Missing test for add()", ""), ("Missing test for remove()", ""), False),
        ("README.md", STALE, ("A link is broken", "It leads to a page that was moved."), False),
        ("db.py", LEAK, ("查询有注入风险", "用户输入被直接拼接。"), False),
    ],
)
def test_a_models_new_problem_under_an_old_key_gets_its_own_item(state, key, first, second, same):
    inbox = Inbox(is_another_problem)
    inbox.night((key, *first))
    inbox.items[folded(key)] = replace(inbox.items[folded(key)], state=state)
    assert inbox.night((key, *second)) == inbox.night((key, *second)) == [1 if same else 2]


@pytest.mark.parametrize("seed", range(40))
def test_no_two_findings_of_a_night_share_an_item_and_a_repeat_makes_none(seed):
    chance, inbox = random.Random(seed), Inbox()
    every = [(key, title) for key in ("a", "A ", "b") for title in "xyz"]
    for _ in range(6):
        told = chance.sample(every, chance.randint(1, 6))
        ids = inbox.night(*told)
        assert len(set(ids)) == len(told)
        count = len(inbox.items)
        inbox.night(*reversed(told))
        assert len(inbox.items) == count


@pytest.mark.parametrize(("key", "reasons"), [("A-1", ["No"]), ("a-1 (finding 2)", ["No"]), ("a-2", [])])
def test_a_dispute_follows_its_finding_to_an_item_with_another_spelling(key, reasons):
    opinion = Opinion(agent="claude", disputes=(Dispute(key="a-1", reason="No"),))
    assert triage.disputes(SimpleNamespace(evidence=Evidence(opinion=opinion)), key) == reasons


def test_a_merge_does_not_hide_a_fix_that_waits():
    inbox = Inbox()
    inbox.night(("a", "One"), ("b", "Another"))
    plain, fixed = inbox.items["a"], replace(inbox.items["b"], branches=("yoda/fix",))
    assert "yoda/fix" in merging.refusal(plain, fixed)
    assert merging.merged(fixed, [plain])[0].branches == ("yoda/fix",)
    assert not merging.refusal(replace(plain, branches=fixed.branches), fixed)
