import random
import subprocess
import sys

import pytest

from yoda_desk.domain.errors import InputError
from yoda_desk.domain.permissions.calls import Call, Place
from yoda_desk.domain.permissions.rules import allows, check_rule, fill, mode_rules, offer, touches
from yoda_desk.domain.sandbox.offers import offer_to_leave
from yoda_desk.domain.tasks.task import Task

HERE = Place("/data/wt1", "/data/wt1", "/data/scratch1", "/home/me")
NEXT = Place("/data/wt2", "/data/wt2", "/data/scratch2", "/home/me")


def needed(held, call, place):
    return list(offer(held, call, place).rules)


def offers(call, place, real=str):
    return [rule for choice in offer([], call, place, real).choices for rule in choice]


def bash(command):
    return Call("Bash", {"command": command})


def file_call(tool, path):
    return Call(tool, {"file_path": path})


@pytest.mark.parametrize(
    ("typed", "tidied"),
    [
        (" bash( npm test ) ", "Bash(npm test)"),
        ("Write(./src/**)", "Edit(./src/**)"),
        ("Grep(~/notes/**)", "Read(~/notes/**)"),
        ("webfetch(Domain:Example.com)", "WebFetch(domain:example.com)"),
        ("MCP__Tracker__list", "mcp__Tracker__list"),
        ("websearch", "WebSearch"),
    ],
)
def test_a_rule_is_tidied(typed, tidied):
    assert check_rule(typed) == tidied


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("npm test", "Bash(npm test)"),
        ("pytest", "Bash(pytest)"),
        ("Bash(npm test", "closing bracket"),
        ("Bash(ls \\)", "closing bracket"),
        ("Bash()", "nothing in its brackets"),
        ("Bsah(ls)", "Did you mean Bash?"),
        ("WebFetch(https://example.com)", "domain:example.com"),
        ("mcp__tracker(list)", "mcp__SERVER__TOOL"),
        (" ", "empty"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(typed, cause):
    with pytest.raises(InputError) as refusal:
        check_rule(typed)
    assert cause in str(refusal.value)


def test_checking_a_rule_does_not_load_the_shell_parser():
    code = (
        "import sys, yoda_desk.domain.permissions.rules as r; r.check_rule('Bash(ls)'); print(*sys.modules)"
    )
    assert "tree_sitter" not in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_placeholders_are_filled_in():
    assert fill("Edit({scratch}/**)", HERE) == "Edit(//data/scratch1/**)"
    assert fill("Bash(sh {workspace}/t.sh)", HERE) == "Bash(sh /data/wt1/t.sh)"


@pytest.mark.parametrize(
    "command",
    [
        "sh t.sh",
        "sh  t.sh 'a; b' \"c d\"",
        "timeout 5 sh t.sh",
        "cd /data/wt1 && sh t.sh 2>&1 | tail -5",
        "sh t.sh 2>/dev/null && git status --short",
        "ls -la src; cat README.md | grep -n 'x$'",
    ],
)
def test_a_pattern_covers_its_command_among_harmless_parts(command):
    assert allows(["Bash(sh t.sh *)"], bash(command), HERE)
    assert allows(["Bash(sh t.sh:*)"], bash(command), HERE)


@pytest.mark.parametrize(
    "command",
    [
        "sh t.shx",
        "sh t.sh && touch x",
        "sh t.sh\ntouch x",
        "sh t.sh & touch x",
        "sh t.sh $(touch x)",
        'sh t.sh "`touch x`"',
        "sh t.sh $API_KEY",
        "FOO=1 sh t.sh",
        "PATH=.; sh t.sh",
        "sh t.sh > out.txt",
        "sh t.sh >& out.txt",
        "sh t.sh < /etc/passwd",
        "sh t.sh 'open",
        "cat ../secret",
        "cat ~/.ssh/id_rsa",
        "cat {..,a}/secret",
        "cd /etc && cat passwd",
        "cd && ls",
        "git diff --output=x",
        "sort -o x README.md",
        "ls >/dev/null /etc",
        "",
    ],
)
def test_a_pattern_does_not_cover_more_than_it_says(command):
    assert not allows(["Bash(sh t.sh *)"], bash(command), HERE)


def test_a_redirect_needs_an_edit_rule_for_its_file():
    rules = ["Bash(sh t.sh *)", "Edit(./out/**)"]
    assert allows(rules, bash("sh t.sh > out/log"), HERE)
    assert not allows(rules, bash("sh t.sh > out/../log"), HERE)
    assert not allows(rules, bash("cd src; sh t.sh > out/log"), HERE)


@pytest.mark.parametrize(
    ("rule", "path", "expected"),
    [
        ("Edit(./**)", "/data/wt1/a/b.py", True),
        ("Edit(./**)", "/data/wt10/b.py", False),
        ("Edit(./**)", "../b.py", False),
        ("Edit(./**)", ".git/hooks/pre-commit", False),
        ("Edit(./.vscode/**)", ".vscode/tasks.json", True),
        ("Edit(*.md)", "docs/a.md", True),
        ("Edit(./*.md)", "docs/a.md", False),
        ("Edit(/docs/**)", "/docs/a.md", False),
        ("Edit(//docs/**)", "/docs/a.md", True),
        ("Edit(~/notes/**)", "/home/me/notes/a", True),
        ("Read(./**)", "a.md", False),
    ],
)
def test_path_rules_follow_gitignore(rule, path, expected):
    assert allows([rule], file_call("Write", path), HERE) == expected


def test_a_folder_name_is_never_a_pattern():
    place = Place("/code/a[1]*", "/code/a[1]*", "/scratch", "/home/me")
    for rule in ("Edit(./**)", "Edit({workspace}/**)"):
        assert allows([rule], file_call("Edit", "/code/a[1]*/x"), place)
        assert not allows([rule], file_call("Edit", "/code/a1b/x"), place)


def test_a_link_is_judged_by_where_it_leads():
    def real(path):
        return path.replace("/data/wt1/link", "/srv/private")

    for call in (bash("cat link/key"), bash("cat link/../key"), file_call("Write", "link/key")):
        assert allows(["Edit(./**)"], call, HERE) and not allows(["Edit(./**)"], call, HERE, real)
    assert offers(file_call("Read", "link/key"), HERE, real)[0] == "Read(//srv/private/key)"


def test_a_search_cannot_leave_the_folder_by_its_pattern():
    assert allows([], Call("Glob", {"pattern": "src/**/*.py"}), HERE)
    for pattern in ("/etc/*", "../*", "*/../../*"):
        assert not allows([], Call("Glob", {"pattern": pattern}), HERE)


def test_hosts_and_servers_match_whole():
    rules = ["WebFetch(domain:example.com)", "mcp__tracker"]
    assert allows(rules, Call("WebFetch", {"url": "https://EXAMPLE.com:8443/a"}), HERE)
    for url in ("https://example.com.test/", "https://example.com@a.test/", "https://a.test\\@example.com/"):
        assert not allows(rules, Call("WebFetch", {"url": url}), HERE)
    assert allows(rules, Call("mcp__tracker__list", {}), HERE)
    assert not allows(rules, Call("mcp__tracker2__list", {}), HERE)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd x && npm audit --json | head", True),
        ("CI=1 timeout 60 npm 'audit'", True),
        ("echo $(/usr/bin/npm audit)", True),
        ("for d in a b; do npm audit; done", True),
        ("bash -lc 'npm audit'", True),
        ("cat config/.env", True),
        ("x=audit; npm $x", True),
        ("uv run npm audit", True),
        ("f=.env; sed -n 1p $f", True),
        ("git show HEAD:.env", True),
        ('echo "npm audit"', False),
        ("echo npm audit # npm audit", False),
        ("npm auditor", False),
    ],
)
def test_a_rule_touches_a_command_that_would_run_it(command, expected):
    assert touches(["Bash(npm audit *)", "Read(.env)"], bash(command), HERE) == expected


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (bash("npm audit --json"), ["Bash(npm audit *)", "Bash(npm audit --json)"]),
        (bash("python -c 'print(1)'"), ["Bash(python -c 'print(1)')"]),
        (file_call("Write", "/data/wt1/src/a.py"), ["Edit(./src/a.py)", "Edit(./src/**)", "Edit(./**)"]),
        (file_call("Read", "/etc/hosts"), ["Read(//etc/hosts)", "Read(//etc/**)"]),
        (Call("mcp__tracker__list", {}), ["mcp__tracker__list", "mcp__tracker"]),
        (Call("WebFetch", {"url": "nowhere"}), []),
        (Call("Write", {}), []),
    ],
)
def test_the_default_rule_is_offered_first(call, expected):
    assert offers(call, HERE) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd web && npm audit --json 2>&1 | tail -5", ["npm audit *"]),
        (
            "npm run lint && cargo test -q; gh pr list -L 3",
            ["npm run lint *", "cargo test *", "gh pr list *"],
        ),
        ("for i in 1 2; do uv run pytest tests -q; done", ["uv run pytest *"]),
        ("uv run ruff check .", ["uv run ruff check *"]),
        ("python3 tools/links.py docs", ["python3 tools/links.py *"]),
        ("black --check src", ["black --check *"]),
        ("gh run view 123 --log-failed | tail", ["gh run view *"]),
        ("gh -R a/b pr list; npm --prefix web audit", ["gh -R a/b pr list *", "npm --prefix web audit *"]),
        ("pip-audit -r requirements.txt", ["pip-audit *"]),
        ("yarn npm audit; gh auth status", ["yarn npm audit *", "gh auth status"]),
        ("sed -i s/a/b/ x | head", ["sed -i s/a/b/ x"]),
        ("find . -delete; ls", ["find . -delete"]),
        ("git push origin main && ls", ["git push origin main"]),
        ("git -C x clean -f; ls", ["git -C x clean -f"]),
        ("rm -r build; ls", ["rm -r build"]),
        ("gh api user | jq .", ["gh api user"]),
        ("npm install left-pad | tail", ["npm install left-pad"]),
        ('curl -H "Key: $KEY" a.test | jq .', ['curl -H "Key: $KEY" a.test']),
        ("cat x | sh", ["cat x | sh"]),
        ("python3 - <<'END'\nprint(1)\nEND", ["python3 - <<'END'\nprint(1)\nEND"]),
    ],
)
def test_each_part_is_offered_its_program_and_subcommand_and_no_wildcard_that_writes(command, expected):
    assert needed([], bash(command), HERE) == [f"Bash({pattern})" for pattern in expected]


@pytest.mark.parametrize(
    ("command", "stopped", "expected"),
    [
        (
            "npm audit | python3 x.py; gh pr list",
            ["npm audit", "gh pr list"],
            ["npm audit *", "gh pr list *"],
        ),
        ("for n in 1 2; do gh issue view $n; done", ["gh issue view $n"], ["gh issue view *"]),
        ("CI=1 timeout 9 python3 x.py -v | tail", [], ["python3 x.py *"]),
        ("npm test; npm outdated", [], ["npm outdated *"]),
        ("curl -s 'a.test/b c' | jq .", ["curl -s 'a.test/b c'"], ["curl -s 'a.test/b c'"]),
        ("u=a.test; curl $u", ["curl $u"], ["u=a.test; curl $u"]),
        ("echo a > /etc/b", [], ["echo a > /etc/b"]),
    ],
)
def test_only_the_parts_that_the_sandbox_stopped_are_offered_a_rule(command, stopped, expected):
    found = offer_to_leave(["Bash(npm test *)"], command, stopped, HERE)
    assert list(found.rules) == [f"Bash({pattern})" for pattern in expected]


def test_a_reader_or_a_redirect_is_offered_its_file():
    assert needed([], bash("grep a /etc/hosts > out"), HERE) == ["Read(//etc/hosts)", "Edit(./out)"]


def test_a_part_that_has_its_rule_is_offered_none():
    assert needed(["Bash(npm test *)"], bash("npm test && npm audit"), HERE) == ["Bash(npm audit *)"]


@pytest.mark.parametrize(
    "nights",
    [
        [
            "python -m pytest -q",
            "PYTHONPATH=src python3 -m pytest tests/test_a.py -q -x 2>&1 | tail -20",
            'uv run pytest; echo "exit=$?"',
            "cd /data/wt1 && timeout 600 .venv/bin/pytest -k 'a or b'",
            'for i in 1 2; do pytest | tee "$YODA_SCRATCH/log"; done',
        ],
        ["npm test", "CI=1 npm run test -- --ci", 'out=$(npm run -s test 2>&1); echo "$out" | tail -3'],
    ],
)
def test_the_rule_of_any_night_covers_the_other_nights(nights):
    held = mode_rules(Task(name="t", instructions="i"))
    for first in nights:
        (rule,) = needed(held, bash(first), HERE)
        assert [night for night in nights if not allows([*held, rule], bash(night), HERE)] == []


@pytest.mark.parametrize(
    "command", ["python -m curl x", ".venv/bin/curl x", "npx curl x", "PYTHONPATH=. curl x"]
)
def test_other_spellings_do_not_let_the_projects_code_pose_as_an_allowed_program(command):
    assert not allows(["Bash(curl *)"], bash(command), HERE)


def test_modes_grant_the_folder_the_scratch_folder_and_also_read():
    def granted(mode, tool, path):
        task = Task(name="t", instructions="i", permission_mode=mode, also_read=("~/notes", "/srv/logs"))
        return allows(mode_rules(task), file_call(tool, path), HERE)

    assert granted("edit", "Write", "a") and not granted("read-only", "Write", "a")
    assert granted("read-only", "Write", "/data/scratch1/a")
    assert granted("read-only", "Read", "/home/me/notes/a") and granted("read-only", "Read", "/srv/logs/a")
    assert not granted("edit", "Write", "/srv/logs/a") and not granted("edit", "Read", "/srv/a")


PIECES = [
    *["ok", "ok", "ok ", "ok ", "bad", " bad", "echo ", "a", "x=1", "-n", "2", "@/f", "é", "timeout 5 "],
    *[" ", " ", " ", "\t", "\n", "\r", ";", "&&", "||", "|", "&", "#", "\\", "'", '"', "`", "$", "$(", "!"],
    *[
        "for x in a; do ",
        "; done",
        "if ok; then ",
        "; fi",
        "$x",
        "${x}",
        "x=bad;",
        "$(ok)",
        "\\\n",
        "<(",
        "[ a ]",
    ],
    *["<<E\n", "\nE\n", "<<'E'", "$((", "$'", "{ ", "; }", "<<<", "time ", "env "],
    *["(", ")", "{", "}", "[", "]", "<", ">", ">>", ">&", "<<", "*", "=", "~", "-", ","],
]


def random_commands(seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        yield chance.choice(["ok ", "ok", ""]) + "".join(chance.choices(PIECES, k=chance.randint(1, 7)))


@pytest.mark.posix
def test_bash_runs_and_writes_nothing_else_for_an_allowed_command(tmp_path):
    place = Place(str(tmp_path), str(tmp_path), "/scratch", "/home/me")
    commands = {command for command in random_commands(1, 12_000) if "@" not in command}
    allowed = sorted(command for command in commands if allows(["Bash(ok *)"], bash(command), place))
    assert len(allowed) > 300
    harness = """
        ok() { :; }; timeout() { shift; "$@"; }; env() { "$@"; }
        command_not_found_handle() { echo "$line" >&9; }
        exec 9>&1 >/dev/null 2>&1; PATH=/nowhere
        while IFS= read -rd '' line; do (eval "$line") </dev/null; done
    """
    lines = "".join(command + "\0" for command in allowed).encode()
    strays = subprocess.run(["bash", "-c", harness], input=lines, cwd=tmp_path, stdout=subprocess.PIPE).stdout
    assert strays == b""
    assert list(tmp_path.iterdir()) == []


def test_every_offer_is_a_valid_rule_that_holds_in_the_next_worktree():
    for template in random_commands(2, 1500):
        template = template.replace("@", " @")
        first, second = (bash(template.replace("@", place.root)) for place in (HERE, NEXT))
        rules = needed([], first, HERE)
        assert rules or template.strip() != template or template.strip() == "*", template
        assert [check_rule(rule) for rule in rules] == rules
        assert not rules or allows(rules, second, NEXT), (template, rules)
