"""Whether what an agent ran bears out its word that all is well."""

import re
from collections.abc import Collection, Sequence

from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.attempts import SERIOUS, TESTS_FAILED, Attempt
from yoda_desk.domain.runs.pipelines import plain_words
from yoda_desk.domain.runs.roles import is_snippet, kind_of_check, of_command, prepares
from yoda_desk.domain.runs.run import Fault, Usual
from yoda_desk.domain.tasks.task import Task
from yoda_desk.domain.text import has_word

_USUAL_RUNS = 3
_MAX_PROGRAMS = 30
#: From here on, what the instructions order may not hold tonight. A list may be of what not to do.
_CONDITION = re.compile(
    r"(?i)\b(if|when|unless|where|optional\w*|otherwise|for each)\b|如果|若|假如"
    r"|\b(never|not|don.t)\b.{0,80}:\n"
)
#: Only a sentence that is plainly an order: "run" in the middle of one, or with a proviso, is often none.
_ORDER = re.compile(
    r"(?im)(?:^[-*\d.) ]*|[.;] |。)(?P<order>(?:please |first,? |then |[请請先])*"
    r"(?:run |execute |运行|執行|执行|跑)(?:`(?P<command>[^`\n/][^`\n]*)`|\w{0,4}(?:测试|測試)"
    r"|(?:(?:the|all|our|whole|full|unit) )*(?:tests|test suite|linters?)"
    r"|(?:pytest|mypy|(?:npm|pnpm|yarn|cargo|make|go)(?: run)? \w+|\./\S*\w)(?: -\S*\w)*)"
    r"(?=\.(?!\S)|[;。，；并並]|$|,? (?:and|then) )[^.;。\n\0]{0,200})"
)
#: After one of these, a check is no longer about the code, or the server, that it had passed on.
_ALTERS = re.compile(r"(Multi)?Edit|(apply_)?patch|sed|kill|git (stash|checkout|switch|restore|revert|apply)")
_LOOKS_UP = re.compile(r"(gh|glab) (pr|mr|issue) (view|list)|WebFetch|WebSearch")
_MISUSED = re.compile(r"(?i)\busage:|(unknown|unrecognized|invalid|no such) (sub)?(command|flag|option)")


def against_clear(attempts: Sequence[Attempt], task: Task, has_input: bool) -> Fault | None:
    """Why "nothing found" has no grounds, if it has none."""
    must_run = task.must_run
    if fault := _required(attempts, must_run, with_failed=False):
        return fault
    attempts, orders = _without_experiments(attempts), _orders_in(task)
    # A fetch that worked has checked nothing, and must not make up for a program that failed.
    prepared = {one.name for one in attempts if prepares(one.name) and one.result == "worked"}
    attempts = [one for one in attempts if one.rules or one.name not in prepared]
    # Where the task names its check, nothing else that the agent tried has to work.
    real = [one for one in attempts if one.role in ("program", "snippet") and (one.rules or not must_run)]
    for at, one in enumerate(real):
        is_check = one.rules or kind_of_check(one.name) or _is_asked_for(one, orders)
        if is_check and one.result != "worked" and not _is_made_up_for(one, real[:at], real[at + 1 :]):
            return _did_not_work([one])
    if must_run:
        return None
    # A reader is a check too, where a rule names it and no other program worked.
    named = [one for one in attempts if one.role == "reader" and one.rules]
    if not _worked(real + named) and (unread := [one for one in named if one.code and _names_it(one)]):
        return _did_not_work(unread)
    shown = {one.shown for one in attempts if one.role == "reader" and one.result == "worked"}
    if not _worked(real) and not all(_is_aside(one, shown, task.instructions) for one in real):
        return _did_not_work(real)
    if not (has_input or _worked([one for one in attempts if one.role != "idle"])):
        return Fault("checked_nothing", tr("The agent reported all clear, and had looked at nothing."))
    if orders and not (_worked(real) or task.verify):
        message = tr("The instructions say “{order}”. The agent ran no program, and reported all clear.")
        return Fault("checked_nothing", message.format(order=orders[0]))
    return None


def _without_experiments(attempts: Sequence[Attempt]) -> list[Attempt]:
    """A good check is made to fail, to see that it can. The run has no changes, so that was undone."""
    kept, passed, altered = [], set[str](), set[str]()
    for one in attempts:
        if one.result == "worked":
            passed.add(one.name)
            altered.discard(one.name)
            if one.role != "reader" and _ALTERS.fullmatch(one.name):
                altered |= passed
        if one.result != "failed" or one.name not in altered:
            kept.append(one)
    return kept


def _orders_in(task: Task) -> list[str]:
    """The sentences that ask for a program to be run, whatever else the agent finds."""
    always, *rest = _CONDITION.split(task.instructions, maxsplit=1)
    always += "\0" if rest else ""  # a sentence that is cut short has not ended
    orders = [one["order"].strip() for one in _ORDER.finditer(always) if _is_program(one["command"])]
    if any(kind_of_check(rule) == "audit" for rule in task.allow):
        orders += re.findall(r"(?m)^Audit\b.{0,20}dependencies(?=\.|$| for .*vulnerab)", always)
    return orders


def _is_program(command: str | None) -> bool:
    if command is None:
        return True
    name, role = of_command(words, "\0") if (words := plain_words(command)) else ("", "idle")
    return role == "program" and not prepares(name)


def _is_asked_for(attempt: Attempt, orders: Sequence[str]) -> bool:
    """Such as a linter. One that is missing may have been a suggestion."""
    is_named = any(has_word(order, attempt.name) for order in orders)
    return is_named and attempt.result == "failed" and attempt.role == "program"


def _names_it(attempt: Attempt) -> bool:
    """A bare `Bash` allows everything, and names no check."""
    return any(has_word(rule, attempt.name) for rule in attempt.rules)


def _is_aside(failed: Attempt, shown: Collection[str], instructions: str) -> bool:
    """In a review the reading is the check, and a look-up or a missing program takes nothing from it."""
    program = failed.name.partition(" ")[0]
    is_named = has_word(instructions.lower(), (failed.name if program == "git" else program).lower())
    if is_named and failed.role != "snippet":
        return False
    if program == "git" and "history" in shown and not prepares(failed.name):
        return True
    if failed.result == "not_found" or program == "git":
        return "source" in shown or "change" in shown
    # Any task may open a source file, and one that gives an address may be meant to ask it.
    looks_up = failed.role == "snippet" or bool(_LOOKS_UP.fullmatch(failed.action))
    return looks_up and "change" in shown and "://" not in instructions


def against_news(attempts: Sequence[Attempt], task: Task, has_input: bool) -> Fault | None:
    """For a run with findings or changes. An audit that finds something fails, and has run all the same."""
    if task.must_run:
        return _required(attempts, task.must_run, with_failed=True)
    if has_input or _worked(attempts) or programs_run(attempts, with_failed=True):
        return None
    return Fault("checked_nothing", tr("The agent reported without one tool call that worked."))


def _required(attempts: Sequence[Attempt], must_run: Sequence[str], with_failed: bool) -> Fault | None:
    for rule in must_run:
        if not has_run(rule, attempts, with_failed):
            tries = [one for one in attempts if rule in one.rules]
            never = Fault("checked_nothing", tr("The agent never ran {rule}.").format(rule=rule))
            return _did_not_work(tries) if tries else never
    return None


def has_run(rule: str, attempts: Sequence[Attempt], with_failed: bool) -> bool:
    return any(rule in one.rules and _counts(one, with_failed) for one in attempts)


def _counts(attempt: Attempt, with_failed: bool) -> bool:
    return attempt.result == "worked" or (with_failed and attempt.result == "failed")


def _worked(attempts: Sequence[Attempt]) -> bool:
    return any(one.result == "worked" for one in attempts)


def _is_made_up_for(failed: Attempt, before: Sequence[Attempt], after: Sequence[Attempt]) -> bool:
    """By the same program, or later by another of its kind, unless it had tests that failed."""
    kind = kind_of_check(failed.name)
    # What worked earlier excuses a wrong option or a side trip, but not bad news or the very same try.
    is_repeat = any(one.arguments == failed.arguments != 0 for one in before)
    is_bad_news = TESTS_FAILED.search(failed.output) or SERIOUS.search(failed.output)
    if failed.result == "failed" and (is_repeat or is_bad_news):
        before = ()
    same = [
        one for one in (*before, *after) if one.name == failed.name or (one.rules & failed.rules and not kind)
    ]
    same = [one for one in same if not _does_another_job(one, failed)]
    if kind and not TESTS_FAILED.search(failed.output):
        same += [one for one in after if kind_of_check(one.name) == kind]
    return _worked(same)


def _does_another_job(one: Attempt, failed: Attempt) -> bool:
    """`npm ls` says nothing of `npm run lint`, though one rule allows both. A wrong guess is no job."""
    (program, _, job), (same, _, failed_job) = one.action.partition(" "), failed.action.partition(" ")
    if program != same or program == "git" or job.startswith("api") or not failed.rules:
        return False
    return job != failed_job and failed.result != "not_found" and not _MISUSED.search(failed.output)


def _did_not_work(tries: Sequence[Attempt]) -> Fault:
    last = tries[-1]
    if last.result == "not_found":
        message = tr("`{name}` could not be run: it, or something that it needs, was not found.")
    elif last.result == "unfinished":
        message = tr("`{name}` never finished: it was killed, or was still running when the agent reported.")
    elif last.code:
        message = tr("`{name}` failed with code {code}, and the agent reported all clear.")
    else:
        message = tr("`{name}` failed, and the agent reported all clear.")
    return Fault("checked_nothing", message.format(name=last.name, code=last.code), last.output.strip())


def programs_run(attempts: Sequence[Attempt], with_failed: bool) -> tuple[str, ...]:
    """The names of those that are more than readers."""
    checks = (one for one in attempts if one.rules or not prepares(one.name))
    names = (one.name for one in checks if one.role in ("program", "snippet") and _counts(one, with_failed))
    return tuple(dict.fromkeys(names))[:_MAX_PROGRAMS]


def against_unusual(usual: Usual, programs: Sequence[str]) -> Fault | None:
    if not (missing := _left_out(usual, programs)):
        return None
    message = tr("The last three good runs all ran {programs}. This one reported all clear without.")
    return Fault("usual_check", message.format(programs=", ".join(f"`{name}`" for name in missing)))


def _left_out(usual: Usual, programs: Sequence[str]) -> list[str]:
    """What each of the last good runs ran, and this one did not."""
    if len(usual) < _USUAL_RUNS or not all(usual):
        return []
    common = set.intersection(*({_purpose(name) for name in run if not is_snippet(name)} for run in usual))
    if not (common or programs):
        return list(usual[-1])
    missing = common - set(map(_purpose, programs))
    return [name for name in usual[-1] if _purpose(name) in missing]


def _purpose(name: str) -> str:
    """`ruff check` does not stand in for `check.sh`, as `jest` does for `npm test`."""
    kind = kind_of_check(name)
    return kind if kind in ("test", "audit") else name


def remember(usual: Usual, programs: tuple[str, ...]) -> Usual:
    """A run that has findings is good without the usual check, and must not make that the new habit."""
    return usual if _left_out(usual, programs) else (*usual, programs)[-_USUAL_RUNS:]


def accept(usual: Usual, programs: tuple[str, ...]) -> Usual:
    """A person says that a run with only these programs is fine. What it did run is still expected."""
    missing = set(map(_purpose, _left_out(usual, programs)))
    rest = (tuple(name for name in run if _purpose(name) not in missing) for run in usual)
    return (*rest, programs)[-_USUAL_RUNS:]


def after_edit(usual: Usual, before: Task, after: Task) -> Usual:
    """A program that the task used to name, and no longer does, is no longer expected."""
    was, now = (" ".join((task.instructions, *task.allow, *task.must_run)) for task in (before, after))

    def is_dropped(name: str) -> bool:
        return all(has_word(was, word) for word in name.split()) and not all(
            has_word(now, word) for word in name.split()
        )

    return tuple(tuple(name for name in run if not is_dropped(name)) for run in usual)
