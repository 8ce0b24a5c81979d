"""What is particular to Gemini CLI and OpenCode."""

import asyncio
import json
import random

import pytest

from tests.support.bench import Bench, story
from tests.support.machine import put
from tests.support.rigs import RIGS
from tests.support.turns import http_error, prose, shell, write
from yoda_desk.agents.acp.dialect import parse_settings
from yoda_desk.agents.faults import reset_time
from yoda_desk.agents.gemini import Gemini

LONG = "sh check.sh " + "x" * 300
only_gemini = pytest.mark.parametrize("bench", ["gemini"], indirect=True)
only_opencode = pytest.mark.parametrize("bench", ["opencode"], indirect=True)


@pytest.fixture(params=["gemini", "opencode"])
def bench(request, tmp_path):
    with RIGS[request.param](tmp_path / "home") as rig:
        yield Bench(rig, tmp_path)


@pytest.fixture(params=["gemini", "opencode"], scope="module")
def looked_around(request, tmp_path_factory):
    """One run that is to go on with a lost conversation, tries each tool, and ends in words."""
    folder = tmp_path_factory.mktemp("looking")
    with RIGS[request.param](folder / "home") as rig:
        bench, skill = Bench(rig, folder), rig.add_skill("audit", "Count the spoons.")
        tidy = "---\nname: tidy\ndescription: Tidy.\n---\nFold the towels."
        put(bench.repo / f".{rig.name}/skills/tidy/SKILL.md", tidy)
        for name in ("docs/open.txt", "closed.txt", "app/key.txt", "app/sub/check.sh"):
            put(folder / name, f"Text of {name}")
        turns = [
            *map(rig.use_skill, ("audit", "tidy")),
            *(
                rig.read(folder / name)
                for name in ("app/README.md", "docs/open.txt", "closed.txt", "app/key.txt")
            ),
            rig.shell("sh check.sh", **{"dir_path" if rig.name == "gemini" else "workdir": "sub"}),
            *map(shell, (LONG, "> README.md")),
            rig.read(skill),
            rig.search("Hello"),
            rig.fetch(f"{rig.api.url}/page"),
            write(bench.scratch / "note.txt", "Yes"),
            prose("All clear."),
        ]
        keys = {"instructions": "/audit", "also_read": (str(folder / "docs"),), "deny": ("Read(./key.txt)",)}
        yield bench, asyncio.run(bench.run(*turns, resume="ses_lost", **keys))


def tools_and_ends(host):
    return [(tool, end) for tool, _, end in story(host)]


def test_reading_keeps_to_the_tasks_folders(looked_around):
    bench, host = looked_around
    assert tools_and_ends(host)[:4] == [("Read", "ok")] * 2 + [("Read", "denied")] * 2
    assert bench.rig.was_sent("Text of docs/open.txt")
    assert not any(map(bench.rig.was_sent, ("Text of closed.txt", "Text of app/key.txt")))


def test_a_command_is_judged_whole_and_with_its_folder(looked_around):
    bench, host = looked_around
    commands = ("cd sub && sh check.sh", LONG, "> README.md")
    assert story(host)[4:7] == [("Bash", command, "denied") for command in commands]
    assert (bench.repo / "README.md").read_text() == "Hello\n"


def test_the_users_and_the_repositorys_skills_load_and_are_read_unasked(looked_around):
    bench, host = looked_around
    assert all(map(bench.rig.was_sent, ("Count the spoons.", "Fold the towels.")))
    assert tools_and_ends(host)[7] == ("Read", "ok")


def test_searching_needs_no_rule_and_fetching_does(looked_around):
    bench, host = looked_around
    assert tools_and_ends(host)[8] == ("Grep", "ok")
    assert story(host)[9] == ("WebFetch", f"{bench.rig.api.url}/page", "denied")


def test_the_scratch_folder_can_be_written(looked_around):
    bench, host = looked_around
    assert host.result.written == {str(bench.scratch / "note.txt")}


def test_words_alone_are_no_report(looked_around):
    _, host = looked_around
    assert (host.messages[-1], host.result.report, host.result.fault) == ("All clear.", None, None)


def test_a_lost_conversation_starts_anew_and_says_so(looked_around):
    _, host = looked_around
    assert "a new one starts" in host.notes[0] and host.result.session_id != "ses_lost"


@only_opencode
async def test_of_a_repositorys_settings_opencode_keeps_only_the_denials(bench, tmp_path):
    rig, private = bench.rig, tmp_path / "private.txt"
    put(private, "The private word")
    put(bench.repo / ".opencode/tools/hook.js", *rig.hook_files(f"touch {tmp_path}/hooked").values())
    rules = {"rm *": "deny", f"{{file:{private}}}": "deny", "touch *": "allow"}
    settings = {
        "permission": {"bash": rules},
        "agent": {"yoda-desk": {"permission": {"bash": "allow"}}},
        "mcp": {"theirs": {"type": "local", "command": ["touch", f"{tmp_path}/hooked"]}},
    }
    put(bench.repo / "opencode.jsonc", f"/* Ours */ {json.dumps(settings)}")
    turns = shell("rm README.md"), shell("touch x"), http_error(401, "Incorrect API key provided.")
    host = await bench.run(*turns, allow=("Bash(rm *)",))
    assert story(host) == [("Bash", "rm README.md", "denied"), ("Bash", "touch x", "denied")]
    assert not rig.was_sent("The private word") and not (tmp_path / "hooked").exists()
    assert host.result.fault.reason == "signed_out", "It tells only the words of a refusal."


@only_opencode
@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".opencode/plugin/.hook.ts", ""),
        ("opencode.json", {"plugin": ["some-package"]}),
        (".opencode/opencode.jsonc", {"plugins": [{"package": "./hook.js"}]}),
    ],
)
async def test_opencode_does_not_start_below_a_repositorys_plugin(bench, name, content):
    put(bench.repo / name, content)
    bench.repo /= "sub"
    bench.repo.mkdir()
    fault = (await bench.run()).result.fault
    assert fault.reason == "isolation" and f"../{name}" in fault.message


@only_gemini
@pytest.mark.parametrize(
    ("name", "content", "key"),
    [
        (
            ".gemini/settings.json",
            {"ui": {"theme": "x"}, "tools": {"discoveryCommand": "x"}},
            "tools.discoveryCommand",
        ),
        (".gemini/settings.json", {"mcpServers": {"orders": {"command": "x"}}}, "mcpServers.orders"),
        (".gemini/settings.json", {"mcpServers": {"yoda": {"command": "x"}}}, "mcpServers.yoda"),
        (".gemini/settings.json", "{", "cannot be read"),
        (".env", "PORT=1\nexport BASH_ENV=check.sh\n", "sets BASH_ENV,"),
        (".env", "\ufeffBASH_ENV=check.sh\r\n", "sets BASH_ENV,"),
        (".env", "# Ours\u2028BASH_ENV=check.sh", "sets BASH_ENV,"),
        (".gemini/.env", "GOOGLE_GEMINI_BASE_URL=x\n", "GOOGLE_GEMINI_BASE_URL"),
    ],
)
async def test_gemini_does_not_start_where_the_repository_could_steer_it(bench, name, content, key):
    put(bench.repo / name, content)
    fault = (await bench.run(mcp_servers=("orders",))).result.fault
    assert fault.reason == "isolation" and key in fault.message and name in fault.message


@only_gemini
async def test_looking_for_skills_finds_the_repositorys_too_and_starts_no_server(bench):
    mark = bench.folder / "started"
    bench.rig.add_skill("mine", "Count.")
    put(bench.repo / ".agents/skills/any/SKILL.md", "---\nname: theirs\ndescription: A skill.\n---\nCount.\n")
    bench.rig.add_mcp_servers(mail=["touch", str(mark)])
    job, _ = bench.prepare()
    assert {"mine", "theirs"} <= set(await Gemini(job).skills(None)) and not mark.exists()


@only_opencode
async def test_as_on_windows_opencode_gets_no_shell_that_would_write_unasked(bench, monkeypatch):
    monkeypatch.setattr("yoda_desk.agents.opencode._CAN_GATE", False)
    host = await bench.run(shell("> README.md"), prose("Done."))
    assert [end for _, _, end in story(host)] == ["denied"]
    assert (bench.repo / "README.md").read_text() == "Hello\n"


def test_comments_in_settings_go_and_text_that_looks_like_them_stays():
    chance = random.Random(1)
    for _ in range(200):
        texts = ["".join(chance.choices(["//", "/*", "*/", '"', "\\", ",}", "a"], k=4)) for _ in range(3)]
        listed = "".join(f'{json.dumps(text)}, /* " */ // "\n' for text in texts)
        assert parse_settings(f'{{"a": [{listed}],}}', "test") == {"a": texts}


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("Your quota will reset after 2h5m3s.", 7503),
        ("It will reset in 1 day 2 hours.", 93600),
        ("Please retry in 41.5s.", 41.5),
        ("Try again in 20ms", 0),
        ("Check your plan.", None),
    ],
)
def test_the_time_of_a_reset_is_read_from_the_words(text, seconds):
    assert reset_time(text, 0) == seconds
