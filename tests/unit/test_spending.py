"""What a run, a task and all tasks together may spend."""

from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from yoda_desk.agents.claude.spending import Spending
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.runs.spending import Allowance, why_all_is_spent, why_task_is_spent
from yoda_desk.domain.settings import Settings
from yoda_desk.domain.tasks.task import Task
from yoda_desk.domain.tasks.validation import parse_task
from yoda_desk.domain.views import Spend

TASK = {"name": "task", "instructions": "-", "workdir": "/app"}


@pytest.mark.parametrize(
    ("keys", "settings", "cost", "tokens", "key_to_raise"),
    [
        ({}, {}, 5.0, 30_000_000, None),
        ({}, {}, None, None, None),
        ({}, {}, 5.01, 1, "budget_per_run"),
        ({}, {}, None, 30_000_001, "tokens_per_run"),
        ({"tokens_per_run": 0}, {}, None, 10**11, None),
        ({"tokens_per_run": 0}, {"tokens_per_run": 100}, None, 101, "tokens_per_run"),
        ({"tokens_per_run": 100}, {"tokens_per_run": 900}, None, 101, "tokens_per_run"),
        ({"budget_per_run": 0}, {"budget_per_run": 1}, 2, 1, "budget_per_run"),
    ],
)
def test_the_lower_of_the_limits_on_a_run_holds(keys, settings, cost, tokens, key_to_raise):
    fault = Allowance.of(Task(**TASK, **keys), Settings(**settings)).overspent(cost, tokens)
    assert key_to_raise in fault.message if key_to_raise else fault is None


@pytest.mark.parametrize(
    ("tokens", "task_is_spent", "all_is_spent"),
    [(None, False, False), (99_999_999, False, False), (100_000_000, True, False), (500_000_000, True, True)],
)
def test_a_day_has_an_end_by_default_where_no_cost_is_known(tokens, task_is_spent, all_is_spent):
    today = Spend(None, tokens, 1)
    assert bool(why_task_is_spent(Task(**TASK), today)) == task_is_spent
    assert bool(why_all_is_spent(Settings(), today)) == all_is_spent


@pytest.mark.parametrize("typed", [2_000_000, "2000000", "2,000,000", " 2,000,000 "])
def test_a_token_limit_may_be_typed_with_commas(typed):
    assert parse_task(TASK | {"tokens_per_run": typed}, 0, ZoneInfo("UTC")).tokens_per_run == 2_000_000


@pytest.mark.parametrize("typed", [-1, 1.5, "2,00,000", "many", 10**13])
def test_any_other_token_limit_is_refused(typed):
    with pytest.raises(InputError, match="tokens_per_run"):
        parse_task(TASK | {"tokens_per_run": typed}, 0, ZoneInfo("UTC"))


@pytest.mark.parametrize(("results", "questions"), [(1, 1), (2, 2), (500, 2)])
def test_claude_is_asked_for_its_usage_once_more_for_all_that_ended_while_it_answered(results, questions):
    asked = []
    spending = Spending(None, SimpleNamespace(tell=lambda subtype, **more: asked.append(subtype)), pause=0)
    for _ in range(results):
        spending.ask()
    spending.answered()
    spending.answered()
    assert asked == ["get_usage"] * questions
