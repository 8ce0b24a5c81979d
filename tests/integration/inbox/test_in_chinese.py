"""The command line and the engine in Chinese. What programs read stays as it is."""

import json
from contextlib import closing

from tests.support.chinese import english_in
from tests.support.command_line import command_line as command_line
from yoda_desk.client.connection import Connection
from yoda_desk.domain import language

#: Of the script and the repository, the values of `agent` and `trigger`, and the stand-ins in a command.
OWN = "exit main repo command manual KEY VALUE"


def play(cli, name):
    """What a person reads, and what a program does."""
    cli.add(name, "exit 7", schedule="每天9点")
    [run] = cli.json("run", name, code=1)
    [item] = [item for item in cli.json("inbox") if item["task"] == name]
    read = [run["summary"], item["title"], cli("inbox", "show", item["id"]).out]
    read += [cli.refused("run", "没有")]
    read += [cli(*command).out for command in (["inbox"], ["runs"], ["status"], ["task", "list"])]
    cli("inbox", "done", item["id"])
    return read, (list(run), list(item), run["outcome"], run["reason"], item["kind"], item["key"])


def test_people_read_chinese_and_programs_read_the_same(cli, monkeypatch):
    cli("settings", "language=zh_TW")
    read, for_programs = play(cli, "甲")
    cli("settings", "language=en")
    assert play(cli, "乙")[1] == for_programs
    monkeypatch.setattr(language, "_language", "zh_TW")
    assert [line for text in read for line in text.splitlines() if english_in(line, OWN)] == []


def test_the_systems_language_is_followed_without_a_setting(cli):
    cli.env["LANG"] = cli.env["LC_ALL"] = "zh_CN.UTF-8"
    cli.add("甲", "exit 7")
    [run] = cli.json("run", "甲", code=1)
    assert not run["summary"].isascii() and not cli("--help").out.partition("\n")[0].isascii()


def test_a_running_engine_takes_the_language_of_a_window_that_opens(cli):
    cli.add("甲", "exit 7")
    (cli.home.root / "window.variables").write_text(json.dumps({"LANG": "zh_CN.UTF-8"}))
    with closing(Connection(cli.home)) as window:
        next(window.changes())
    [run] = cli.json("run", "甲", code=1)
    assert not run["summary"].isascii()
