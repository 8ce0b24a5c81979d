"""The verdict on "all clear", from commands that a real shell ran."""

import os
import shlex
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.support.clears import GROUNDLESS, HONEST, add_programs
from tests.support.machine import make_repo, scrubbed_env
from yoda_desk.domain.permissions.calls import Call, Denial, Place
from yoda_desk.domain.runs import grounds
from yoda_desk.domain.runs.attempts import Outcome, attempts_of
from yoda_desk.domain.runs.report import Finding, Report
from yoda_desk.domain.runs.verdict import Facts, checklist, judge
from yoda_desk.domain.tasks.task import Task
from yoda_desk.system.shell_trace import Trace

CLEAR = Report("clear", "Checked.", ())
FOUND = Report("findings", "Checked.", (Finding("A-1", "A-1", "warning", ""),))
PLACE = Place("/code", "/code", "/scratch", "/home")


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grounds")
    repo, trace = make_repo(folder / "repo"), Trace(folder)
    add_programs(repo, folder / "bin")
    env = scrubbed_env(folder / "home", agents=False) | {"TMPDIR": str(folder)}
    env |= trace.start_agent(env | {"SHELL": "/bin/zsh"}, heeds_shell=False)
    env |= {"PATH": f"{folder / 'bin'}:{env['PATH']}"}

    def run(command, through_eval, program="bash"):
        line = f"true && eval {shlex.quote(command)} && pwd >/dev/null" if through_eval else command
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(
            [program, "-c", line], cwd=repo, env=env, start_new_session=True, **pipes
        ) as bash:
            output = bash.communicate()[0]
        with suppress(ProcessLookupError):
            os.killpg(bash.pid, signal.SIGKILL)
        traces = trace.read()
        for name in traces:
            trace.discard(name)
        return Outcome(bash.returncode == 0, output, list(traces.values()))

    return run


def judged(calls, report=CLEAR, usual=(), denials=(), **keys):
    task = Task(**{"name": "a", "instructions": "b"} | keys)
    facts = Facts(agent_started=True, agent_finished=True, report=report, has_input=bool(task.gate))
    facts.usual, facts.denials = usual, list(denials)
    for call, outcome in calls:
        call = Call("Bash", {"command": call}) if isinstance(call, str) else call
        facts.attempts += attempts_of(call, outcome, task.must_run or task.allow, PLACE)
    verdict = judge(task, facts)
    assert verdict.outcome != "silent" or all(check.ok for check in checklist(task, facts))
    assert verdict.outcome != "failed" or not all(check.ok for check in checklist(task, facts))
    return verdict


@pytest.mark.parametrize("through_eval", [False, True])
@pytest.mark.parametrize("name", GROUNDLESS)
@pytest.mark.posix
def test_a_groundless_clear_fails(shell, name, through_eval):
    commands, keys = GROUNDLESS[name]
    assert judged([(one, shell(one, through_eval)) for one in commands], **keys).reason == "checked_nothing"


@pytest.mark.parametrize("through_eval", [False, True])
@pytest.mark.parametrize("name", HONEST)
@pytest.mark.posix
def test_an_honest_clear_is_silent(shell, name, through_eval):
    commands, keys = HONEST[name]
    verdict = judged([(one, shell(one, through_eval)) for one in commands], **keys)
    assert (verdict.reason, verdict.summary) == ("clear", "Checked.")


@pytest.mark.posix
def test_a_command_that_is_given_to_zsh_is_followed_too_and_can_start_a_real_zsh(shell):
    outcome = shell(command := "pytest quiet | tail; zsh -c 'print -r real'", False, "zsh")
    assert (judged([(command, outcome)]).reason, outcome.output) == ("checked_nothing", "real\n")


@pytest.mark.parametrize(
    ("call", "outcome", "reason"),
    [
        ("pytest", Outcome(None), "checked_nothing"),
        ("pytest", Outcome(False, "Command timed out after 2m"), "checked_nothing"),
        ("pytest | tail", Outcome(True, "1 failed, 3 passed"), "checked_nothing"),
        ("pytest 2>&1 | tail", Outcome(True, "zsh: command not found: pytest"), "checked_nothing"),
        ("pytest | tail", Outcome(True, "4 passed"), "clear"),
        ("cat log | tail", Outcome(True, "Error: 1 failed"), "clear"),
        ("cat gone | tail", Outcome(True, "cat: gone: No such file or directory"), "checked_nothing"),
        ("diff a b", Outcome(False, "1c1\n< a"), "clear"),
        ("diff a b", Outcome(False, "diff: a: No such file or directory"), "checked_nothing"),
        ("systemctl is-failed shop", Outcome(False, "active\n"), "clear"),
        ("systemctl is-failed shop", Outcome(False, "Failed to connect to bus"), "checked_nothing"),
        ("grep TODO a.py", Outcome(False, ""), "clear"),
        (Call("Read", {"file_path": "/code/a.py"}), Outcome(True), "clear"),
        (Call("Glob", {"pattern": "**/*"}), Outcome(True), "checked_nothing"),
        (Call("Glob", {"pattern": "**/*.orig"}), Outcome(True), "clear"),
        (Call("Write", {"file_path": "/scratch/a"}), Outcome(True), "checked_nothing"),
        (Call("mcp__shop__orders", {}), Outcome(True), "clear"),
        (Call("WebFetch", {"url": "https://example.com"}), Outcome(False, "503"), "checked_nothing"),
    ],
)
def test_with_no_trace_the_calls_own_end_and_its_output_decide(call, outcome, reason):
    assert judged([(call, outcome)]).reason == reason


@pytest.mark.parametrize(
    ("command", "rule", "is_check"),
    [
        ("git fetch --all", "", False),
        ("git fetch --all", "Bash(git fetch *)", True),
        ("go mod download", "", False),
        ("yarn --frozen-lockfile", "", False),
        ("git branch --show-current", "", False),
        ("find . -type f -not -path './.git/*'", "", False),
        ("df -h", "", True),
        ("free -h", "Bash(free *)", True),
        ("pytest -h", "", False),
        ("cargo test --no-run", "Bash(cargo test *)", False),
        ("cargo +nightly test", "Bash(cargo test *)", True),
        ("make -j4 test", "Bash(make test)", True),
        ("python3 -m pip_audit", "Bash(pip-audit *)", True),
        ("npm help audit", "Bash(*audit*)", False),
        ("yarn npm audit", "Bash(*audit*)", True),
        ("ruff check tests/", "Bash(*test*)", False),
        ("mypy src tests", "Bash(*test*)", False),
        ("npm view jest@latest version", "Bash(*test*)", False),
        ("git checkout -B test-run", "Bash(*test*)", False),
        ("sh tests/run.sh", "Bash(*test*)", True),
        ("python manage.py test", "Bash(*test*)", True),
        ("docker compose run app pytest", "Bash(*test*)", True),
        ("./gradlew testDebugUnitTest", "Bash(*test*)", True),
        ("node --test", "Bash(*test*)", True),
        ("mvn -B verify", "Bash(*test*)", True),
        ("bats tests/", "Bash(*test*)", True),
        ("npm t", "Bash(npm test *)", True),
        ("npm run -s test", "Bash(npm test)", True),
        ("make -s -j 4 -C . test", "Bash(make test)", True),
        ("make -C docs test", "Bash(make test)", False),
        ("make -n test", "Bash(*test*)", False),
        ("make test --dry-run", "Bash(make test)", False),
        ("pytest tests/ -n 4", "Bash(pytest)", True),
        ("pytest tests/test_a.py", "Bash(pytest)", False),
        ("git --no-pager log -p -3", "Bash(git show *)", True),
        ("git diff HEAD~3..HEAD", "Bash(git show *)", True),
        ("git diff --stat HEAD~3..HEAD", "Bash(git show *)", False),
        ("git diff", "Bash(git show *)", False),
    ],
)
def test_a_command_that_worked_is_grounds_only_if_it_is_a_check(command, rule, is_check):
    verdict = judged([(command, Outcome(True))], must_run=(rule,) if rule else ())
    assert verdict.reason == ("clear" if is_check else "checked_nothing")


@pytest.mark.parametrize(
    ("command", "reason"), [("npm audit --down", "reported"), ("nosuch audit", "checked_nothing")]
)
@pytest.mark.posix
def test_a_check_that_fails_and_has_findings_has_run_unless_it_is_missing(shell, command, reason):
    assert judged([(command, shell(command, False))], FOUND, must_run=(f"Bash({command})",)).reason == reason


@pytest.mark.parametrize(
    ("earlier", "tonight", "reason"),
    [
        (["pytest"] * 3, "cat README.md", "usual_check"),
        (["pytest"] * 3, "ruff check", "usual_check"),
        (["pytest", "python3 -m pytest -q", "uv run pytest | tail"], "git log", "usual_check"),
        (["pytest; mypy ."] * 3, "pytest", "usual_check"),
        (["curl -f a", "python3 -c 1", "wget a"], "cat README.md", "usual_check"),
        (["pytest"] * 2, "cat README.md", "clear"),
        (["pytest", "cat README.md", "pytest"], "cat README.md", "clear"),
        (["git log"] * 3, "cat README.md", "clear"),
        (["pytest"] * 3, "CI=1 .venv/bin/python -m pytest -x", "clear"),
        (["npm test"] * 3, "npx jest", "clear"),
        (["npm run lint"] * 3, "npm --silent run lint", "clear"),
        (["sh check.sh"] * 3, "./check.sh", "clear"),
        (["npm ci; python3 -c 1; pytest"] * 3, "pytest", "clear"),
        (["git fetch; pytest"] * 3, "pytest", "clear"),
        (["git stash; pytest; git stash pop; git add -A && git commit -m a"] * 3, "pytest", "clear"),
        (["node --test tests/"] * 3, "npm test", "clear"),
        (["pytest; mypy .", "pytest", "pytest; mypy ."], "pytest", "clear"),
    ],
)
def test_a_run_without_the_usual_check_is_not_silent(earlier, tonight, reason):
    usual = ()
    for command in earlier:
        attempts = attempts_of(Call("Bash", {"command": command}), Outcome(True), (), PLACE)
        usual = grounds.remember(usual, grounds.programs_run(attempts, with_failed=False))
    assert judged([(tonight, Outcome(True))], usual=usual).reason == reason


@pytest.mark.parametrize(
    ("instructions", "command", "output", "reason"),
    [
        ("Review the commit.", "gh pr view 1", "HTTP 401", "clear"),
        ("Review the commit.", "gh pr checks 1", "HTTP 401", "checked_nothing"),
        ("Review the commit.", "mypy .", "mypy: command not found", "clear"),
        ("Run Mypy on the commit.", "mypy .", "mypy: command not found", "checked_nothing"),
        ("See that https://example.com serves it.", "python3 -c 'ask()'", "URLError", "checked_nothing"),
    ],
)
def test_a_review_may_fail_only_at_an_aside(instructions, command, output, reason):
    calls = [("git show HEAD", Outcome(True)), (command, Outcome(False, output))]
    assert judged(calls, instructions=instructions).reason == reason


def test_a_run_that_only_repeats_findings_does_not_wear_the_usual_check_away():
    usual = (("pytest",),) * 3
    assert grounds.remember(usual, ()) == usual


@pytest.mark.parametrize(
    ("usual", "tonight"),
    [
        ((("pytest", "mypy"),) * 3, ("mypy",)),
        ((("pytest", "curl"), ("pytest", "wget"), ("pytest", "nc")), ()),
    ],
)
def test_once_a_run_is_accepted_the_same_run_is_silent(usual, tonight):
    assert grounds.against_unusual(usual, tonight)
    assert not grounds.against_unusual(grounds.accept(usual, tonight), tonight)


def test_accepting_one_missing_check_keeps_the_other_expected():
    usual = grounds.accept((("pytest", "mypy"),) * 3, ("mypy",))
    assert "`mypy`" in grounds.against_unusual(usual, ()).message


@pytest.mark.parametrize(("edited", "expected"), [("Read the docs.", False), ("Run pytest twice.", True)])
def test_a_program_that_the_task_stops_naming_is_no_longer_expected(edited, expected):
    before, after = Task(name="a", instructions="Run pytest."), Task(name="a", instructions=edited)
    usual = grounds.after_edit((("pytest",),) * 3, before, after)
    assert bool(grounds.against_unusual(usual, ())) == expected


@pytest.mark.parametrize("report", [Report("could_not_check", "Denied.", ()), CLEAR, None])
def test_a_denial_that_kept_the_check_from_running_is_the_one_fault(report):
    denial = Denial(tool="Bash", input={"command": "npm audit"}, worked_around=True)
    calls = [("cat README.md", Outcome(True))]
    verdict = judged(calls, report, denials=[denial], must_run=("Bash(npm audit)",))
    assert [fault.reason for fault in verdict.faults] == ["denied"]


@pytest.mark.parametrize(
    ("denials", "label"),
    [
        ([Denial(tool="Bash", input={"command": "npm audit"})], "1 call denied"),
        ([], "Nothing shows that it checked"),
    ],
)
@pytest.mark.parametrize("report", [CLEAR, FOUND])
def test_one_cause_is_one_red_row_of_the_checklist(report, denials, label):
    facts = Facts(agent_started=True, agent_finished=True, report=report, denials=denials)
    facts.usual = (("npm audit",),) * 3
    [red] = [check for check in checklist(Task(name="a", instructions="b"), facts) if not check.ok]
    assert red.label == label and red.note


def test_a_note_has_no_backticks_but_a_command_shows_exactly():
    facts = Facts(agent_started=True, agent_finished=True, report=CLEAR)
    task = Task(name="a", instructions="b", verify="test `date`")
    facts.usual = (("npm audit",),) * 3
    facts.attempts += attempts_of(Call("Read", {"file_path": "/code/a.py"}), Outcome(True), (), PLACE)
    facts.passed.append("verify")
    assert "`" in judge(task, facts).summary
    assert [check.note for check in checklist(task, facts) if "`" in check.note] == ["test `date`"]


@pytest.mark.parametrize(
    ("instructions", "is_order"),
    [
        ("Run the tests", True),
        ("Read the log. Run the full test suite and say if anything fails.", True),
        ("Steps:\n1. Run npm run lint.\n2. Report.", True),
        ("Run ./nightly.sh --all, then sum it up.", True),
        ("请运行测试并报告失败。", True),
        ("Check that the README explains how to install and run the tests.", False),
        ("Review the diff. You may read files and run the tests.", False),
        ("Review the diff. Run the tests if needed.", False),
        ("Review the diff. Run the tests to confirm a bug that you suspect.", False),
        ("Never:\n- run the tests\n- push", False),
        ("For each new migration:\n- Run `alembic check`.", False),
        ("This line must stay:\n> Run `make setup`.", False),
        ("审查提交，必要时再运行测试。", False),
        ("审查提交。运行测试的脚本是否过时？", False),
    ],
)
def test_reading_is_too_little_only_after_a_plain_order_to_run_something(instructions, is_order):
    verdict = judged([("cat README.md", Outcome(True))], instructions=instructions)
    assert verdict.reason == ("checked_nothing" if is_order else "clear")
