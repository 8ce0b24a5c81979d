"""Tasks and the app itself, from the command line."""

import tomllib
import unicodedata
from pathlib import Path

import pytest

from tests.support.command_line import command_line as command_line
from tests.support.machine import git, put
from tests.support.secret_service import secret_service
from yoda_desk import __version__

FILE = 'name = "{}"\nagent = "command"\nworkdir = "../repo"\ninstructions = "true"\n'


def test_status_starts_nothing(cli):
    expected = {"engine": {"running": False, "pid": None}, "unread": 0, "all_paused": False, "tasks": []}
    assert cli.json("status") == expected
    assert not cli.home.root.exists()


@pytest.mark.parametrize("command", ["status", "inbox", "runs"])
def test_looking_imports_nothing_heavy(cli, command):
    imported = cli(command, env={"PYTHONPROFILEIMPORTTIME": "1"}).err.split()
    assert not {"asyncio", "rich", "croniter", "tomlkit", "psutil", "PySide6"} & set(imported)
    assert not cli.home.root.exists()


def test_help_and_the_version_start_nothing(cli):
    assert cli("--version").out == f"yoda-desk {__version__}\n"
    assert "serve" in cli("engine", "--help").out
    assert cli("help", "task", "add").out == cli("task", "add", "--help").out
    assert not cli.home.root.exists()


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["stats"], 'did you mean "status"'),
        (["log", "9" * 5000], "not an id"),
        (["diff", 7], "no run 7"),
        (["runs", b"\xa8C\xa4\xe9"], "UTF-8"),
        (["task", "show", "\x1b[2J"], '"\\x1b[2J"'),
        (["task", "add", "missing.toml"], "No such file"),
        (["task", "add", "/dev/zero"], "limit of 1 MB"),
        (["runs", "--limit", "0"], "--limit"),
        (["inbox", "snooze", 1, "--until", "monday"], '"tomorrow at 9am"'),
        (["settings", "runs_at_once", "=", "3"], "no spaces around"),
        (["continue", 1], "needs a terminal"),
        (["when", "0 0 9 * * *"], "not 6 fields"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(cli, arguments, told):
    assert told in cli.refused(*arguments)
    assert not cli.home.root.exists()


def test_a_secret_among_the_arguments_is_refused_and_not_shown(cli):
    assert "hunter2" not in cli.refused("secret", "set", "TOKEN", "hunter2")


def test_when_gives_times_in_the_zone_across_a_clock_change(cli):
    times = cli.json("when", "daily at 2:30", "--tz", "america/new_york", "--after", "2027-03-13", "-n", 3)
    assert times == [
        "2027-03-13T02:30:00.000-05:00",
        "2027-03-14T03:00:00.000-04:00",
        "2027-03-15T02:30:00.000-04:00",
    ]


def test_a_closed_pipe_ends_the_command_quietly(cli):
    with cli.start("when", "hourly", "-n", 10_000) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


def test_a_full_disk_on_standard_output_is_one_line_and_exit_code_1(cli):
    said = cli.shell("yoda-desk when hourly 2>&1 >/dev/full || echo exit $?")
    assert said == "yoda-desk: The output cannot be written: No space left on device.\nexit 1\n"


def test_a_paused_task_has_no_next_run(cli):
    assert cli.add("hourly", "true", schedule="hourly")["next_run_at"]
    assert cli("task", "pause", "hourly").out == "Paused hourly (paused).\n"
    assert cli.json("status")["tasks"][0]["next_run_at"] is None
    assert cli.json("task", "resume", "hourly")[0]["next_run_at"]


@pytest.fixture
def daily(cli):
    """A task file, beside the repository."""
    return put(cli.folder / "tasks/a.toml", FILE.format("每日") + 'schedule = "daily at 9am"\njitter = "0s"')


def test_files_are_added_all_or_none(cli, daily):
    message = cli.refused("task", "add", daily, put(daily.with_stem("b"), FILE.format("b") + "shedule = ''"))
    assert "b.toml" in message and 'did you mean "schedule"' in message
    assert cli.json("task", "list") == []


def test_a_file_is_added_once_with_its_folder_counted_from_where_it_lies(cli, daily):
    [added] = cli.json("task", "add", "../tasks/a.toml")
    assert (added["workdir"], added["state"], added["timeout"]) == (str(cli.repo), "active", "30m")
    assert added["next_run_at"].endswith("T09:00:00.000+08:00")
    assert "--replace" in cli.refused("task", "add", daily)


def test_an_export_reads_back_from_a_pipe_or_its_own_file_in_any_locale(cli, daily):
    added = cli.json("task", "add", daily)
    exported = cli("task", "export", "每日", env={"LC_ALL": "C", "PYTHONUTF8": "0"}).stdout
    assert tomllib.loads(exported.decode())["name"] == "每日"
    assert cli.json("task", "add", "--replace", "-", stdin=exported) == added
    assert cli("task", "export", "每日", "--output", "task.toml").out == ""
    assert (cli.repo / "task.toml").read_bytes() == exported


def test_the_lists_columns_line_up_after_wide_letters(cli, daily):
    cli("task", "add", daily, "-", stdin=cli("task", "templates", "repository-health").stdout)
    starts = [line[: line.index("active")] for line in cli("task", "list").out.splitlines()[1:]]
    one, other = (sum(1 + (unicodedata.east_asian_width(c) == "W") for c in text) for text in starts)
    assert one == other


def test_set_reads_each_value_by_its_key(cli):
    cli.add("a=b", "true", gate="true", env={"OLD": "1", "KEPT": "1"})
    cli.add("two", "true")
    changes = ["retries=2", "paused=yes", "description=2", "secrets=A, B", "env.NEW=x=y", "env.OLD=", "gate="]
    changes += ["allow=Bash(cut -d, -f1)", 'also_read=["../home"]']
    first, second = cli.json("task", "set", "A=B", "two", *changes)
    expected = {"retries": 2, "state": "paused", "description": "2", "secrets": ["A", "B"], "gate": None}
    expected |= {"allow": ["Bash(cut -d, -f1)"], "also_read": [str(cli.folder / "home")]}
    assert first | expected == first and second | expected == second
    assert first["env"] == {"KEPT": "1", "NEW": "x=y"}


def test_set_changes_all_or_none(cli):
    before = cli.add("two", "true")
    assert "needs a unit" in cli.refused("task", "set", "two", "retries=3", "timeout=5")
    assert "no task named" in cli.refused("task", "set", "two", "three", "retries=3")
    assert cli.json("task", "show", "two") == before


def test_full_mode_needs_to_be_confirmed(cli):
    cli.add("two", "true")
    assert "--confirm" in cli.refused("task", "set", "two", "permission_mode=full")
    assert "FULL MODE" in cli("task", "set", "two", "permission_mode=full", "--confirm").out


def test_rules_are_added_and_revoked(cli):
    cli.add("two", "true", allow=["Bash(cut -d, -f1)"])
    assert cli.json("task", "deny", "two", "Bash(curl *)")[0]["deny"] == ["Bash(curl *)"]
    [revoked] = cli.json("task", "revoke", "two", "Bash(curl *)", "Bash(cut -d, -f1)")
    assert revoked["allow"] == revoked["deny"] == []


def test_rm_asks_only_on_a_terminal_and_a_backup_brings_the_task_back(cli):
    cli.add("noisy", "echo found")
    cli("run", "noisy", code=3)
    backup = Path(cli.json("backup", "make")["path"])
    with cli.terminal("task", "rm", "noisy") as terminal:
        terminal.expect("noisy, with 1 run and 1 inbox item?")
        terminal.type("\n")
        assert terminal.exit_code() == 1
    assert cli.json("task", "rm", "noisy") == [{"name": "noisy", "runs": 1, "items": 1}]
    cli("backup", "restore", backup.name)
    status = cli.json("status")
    assert ([task["name"] for task in status["tasks"]], status["all_paused"]) == (["noisy"], True)


def test_settings_change_and_reset(cli):
    changed = cli.json("settings", "runs_at_once=4", "keep_awake=no")
    assert (changed["runs_at_once"], changed["keep_awake"]) == (4, False)
    assert "runs_at_once" in cli.refused("settings", "runs_at_once=many")
    assert cli.json("settings", "runs_at_once=") == changed | {"runs_at_once": 2}


def test_a_secret_is_typed_unseen_or_piped_and_reaches_the_script(cli):
    with secret_service(cli.env) as variables:
        cli.env |= variables
        cli("secret", "set", "PIPED", stdin=b"first value\r\n")
        with cli.terminal("secret", "set", "TYPED") as terminal:
            terminal.expect("Value of TYPED")
            terminal.type("second-value\n")
            assert terminal.exit_code() == 0
        assert b"second-value" not in terminal.screen
        script = '[ "$PIPED/$TYPED" = "first value/second-value" ]'
        cli.add("uses", "true", gate=script, secrets=["PIPED", "TYPED"])
        cli("run", "uses")
        cli("secret", "rm", "PIPED")
    assert [(one["name"], one["set"]) for one in cli.json("secret", "list")] == [
        ("PIPED", False),
        ("TYPED", True),
    ]


def test_doctor_tells_what_it_can_when_the_engine_cannot_start(cli):
    cli.home.root.write_text("a file, not a folder")
    found = {one["name"]: one for one in cli.json("doctor", code=1)}
    assert (found["Engine"]["ok"], found["Data folder"]["ok"], found["git"]["ok"]) == (False, False, True)
    assert "YODA_DESK_HOME" in found["Data folder"]["cure"]
    cli.home.root.unlink()


def test_doctor_tries_the_shell_and_the_remote_as_a_run_would(cli):
    git(cli.repo, "remote", "add", "origin", str(cli.folder / "origin"))
    cli.add("task", "true")

    def results(code):
        return {one["name"]: one["ok"] for one in cli.json("doctor", code=code)}

    found = results(1)
    assert (found["Shell"], found["Folders"], found[f"Remote of {cli.repo}"]) == (True, True, False)
    git(cli.folder, "init", "--bare", "origin")
    assert results(0)[f"Remote of {cli.repo}"]
    put(cli.folder / "bin/sh", "#!/bin/bash\nexit 1").chmod(0o755)
    assert not results(1)["Shell"]


def test_bash_completes_a_task_name_with_a_space(cli):
    cli.add("Nightly audit", "true")
    script = """eval "$(yoda-desk completion bash)"; COMP_WORDS=(yoda-desk run ni); COMP_CWORD=2
        _yoda_desk_completion yoda-desk; printf '%s\\n' "${COMPREPLY[@]}" """
    assert cli.shell(script) == "Nightly\\ audit\n"
