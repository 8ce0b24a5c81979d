"""A script that prints nothing is all clear only if none of its commands failed unnoticed."""

import socket
import subprocess

import pytest

from tests.support.desk import verdict
from tests.support.loopback import Handler, Server
from tests.support.machine import scrubbed_env
from yoda_desk.system.scripts import run_script

HIDDEN_FAILURES = {
    "curl -s $DOWN | grep ERROR | tail": "curl -s $DOWN",
    "curl -s $DOWN | grep ERROR || true": "curl -s $DOWN",
    "curl -s $DOWN | grep ERROR || [ $? = 1 ]": "curl -s $DOWN",
    "if curl -s $DOWN | grep -q ERROR; then echo bad; fi": "curl -s $DOWN",
    "curl -s $DOWN 2>&1 | grep ERROR 2>&1 | tail": "curl -s $DOWN",
    "cd . && curl -s $DOWN 2>&1 | tail": "curl -s $DOWN",
    "curl -s $DOWN |\n  # why\n  tail": "curl -s $DOWN",
    "curl -s $DOWN >page\ngrep ERROR page | tail": "curl -s $DOWN",
    'page=$(curl -s $DOWN)\nprintf %s "$page"': "curl -s $DOWN",
    'printf %s "$(curl -s $DOWN)"': "curl -s $DOWN",
    "printf %s `curl -s $DOWN | sort`": "curl -s $DOWN",
    "for id in $(curl -s $DOWN | cut -f1); do echo $id; done": "curl -s $DOWN",
    "true; curl -s $DOWN | while read -r line; do echo $line; done": "curl -s $DOWN",
    "echo a | while read -r line; do cat gone | sort; done": "cat gone",
    "grep x log | sort; cat gone | sort": "cat gone",
    "check() { cat gone | sort; }\ncheck": "cat gone",
    "fetch() { cat gone || return 1; }\nfetch | sort": "fetch",
    "(cat gone | sort)": "cat gone",
    "trap 'rm -f page' EXIT\ncat gone | sort": "cat gone",
    "cat gone | sort; exit 0": "cat gone",
    "IFS=,; set -eu; cat gone | sort": "cat gone",
    "cd gone\ngrep ERROR log | tail": "cd gone",
    "grep ERROR gone | tail": "grep ERROR gone",
    "./missing | sort": "./missing",
    "./missing && echo x\ntrue": "./missing",
    "sh <<END | sort\nexit 3\nEND": "sh <<END",
    "sh -c 'kill -9 $$' | sort": "sh -c",
    "#!/bin/sh -e\ncat gone | sort": "cat gone",
    "#!/usr/bin/env bash\nwhile read -r x; do echo $x; done < <(cat gone)": "cat gone",
    ". ./tidy.sh": "rm old.lock",
    "curl -s $DOWN | grep -q ERROR; grep -q fine log": "curl -s $DOWN",
    "for url in $DOWN $WEB/200; do curl -s $url | grep ERROR; done; true": "curl -s $url",
}
ERROR_PAGES = [
    "curl -s $WEB/503 | grep ERROR | tail",
    "curl -s $WEB/502 | grep ERROR || true",
    "curl -s -H 'Authorization: Bearer expired' $WEB/401 | grep ERROR | tail",
    "curl -s $WEB/429 | sed -n '/ERROR/p'",
    "set -C; x=$(curl -s $WEB/200); x=$(curl -s $WEB/500 | sort)",
    "for page in 503 200; do curl -s $WEB/$page | grep ERROR; done; true",
]
CALLED = {
    "tidy.sh": "#!/bin/sh\nrm old.lock 2>/dev/null\nexit 0",
    "tells.sh": '#!/bin/sh -e\necho "$0" "$@" $- $PATH; env | grep "BASH_ENV\\|YODA_TRACE\\|CURL" || true',
}
HONEST = [
    "true",
    "grep ERROR log | tail",
    "cat log | grep ERROR | sort | tail",
    "grep ERROR log\ntrue",
    "cat log | grep ERROR || true",
    "LC_ALL=C grep ERROR log | sort",
    "true; grep ERROR log | while read -r line; do echo $line; done",
    "echo log | xargs grep ERROR | sort",
    'found=$(grep ERROR log)\nprintf %s "$found"',
    "count=$(cat log | grep -c ERROR)\n[ $count = 0 ] || echo $count",
    "errors() { grep ERROR log; }\nerrors\ntrue",
    "errors() { grep ERROR log; }\nerrors | sort",
    "other() { true; }\n./missing 2>/dev/null || other",
    "other() { true; }\ngrep ERROR log | sort; other",
    "grep ERROR log | sort; for a in 1; do for b in 1; do true; done; done",
    "(grep ERROR log)\ntrue",
    "yes | head -1 >/dev/null",
    "python3 -c 'while True: print(1)' | head -1 >/dev/null",
    "curl -s $DOWN || true",
    "./missing 2>/dev/null || true",
    "curl -s $DOWN | sort || true",
    "{ curl -s $DOWN || true; } | grep ERROR | tail",
    "page=$(curl -s $DOWN) || true",
    "page=$(curl -s $DOWN || true)",
    "if curl -s $DOWN; then echo up; fi",
    "if ! cat gone; then :; fi",
    "try() { cat gone; }\ntry || true",
    "for try in gone log; do cat $try >/dev/null && break; done",
    "cat gone\nif [ $? = 0 ]; then echo there; fi",
    "[ -f gone ] && echo there\ntrue",
    "cat log | while read -r line; do [ $line = x ] && echo x; done\ntrue",
    "echo 'warning: 1: x: not found' >&2",
    "ls *.lock 2>/dev/null | sort",
    "#!/bin/bash\nn=0; ((n++)); [[ $n = 0 ]]; true",
    "./tidy.sh",
    "curl -s $WEB/200 $WEB/404 | grep ERROR | tail",
    "curl -s $WEB/503 >/dev/null || true",
    "{ curl -sf $WEB/503 || true; } | grep ERROR | tail",
    "curl -s $WEB/403 | grep -q page || echo open",
    "[ $(curl -so /dev/null -w '%{http_code}' $WEB/403) = 403 ] || echo open",
    "[ $(curl -sw '\\n%{http_code}' $WEB/503 | tail -1) = 503 ] || echo open",
    "if curl -s $WEB/401 | grep -q secret; then echo leak; fi",
    "curl -s $WEB/503 | grep -q 503 || echo open",
    "until curl -s $WEB/503/200 | grep -q 200; do :; done",
    "url=$DOWN; until curl -s $url | grep -q 200; do url=$WEB/200; done",
    "curl -s $DOWN | grep -q 200 || curl -s $WEB/200 | grep -q 200",
    'for url in $DOWN $WEB/200; do page=$(curl -s $url); [ "$page" ] && break; done',
]
UNCHANGED = [
    r"echo 'a\tb'; echo -n c; echo {1,2}",
    "false; echo $?; false | true; echo $?",
    "trap 'echo bye' EXIT; (echo in); echo $(echo sub)",
    "set -e; x=$(false; echo on); echo $x",
    "env | grep -c 'BASH_ENV\\|YODA_TRACE'",
    "#!/bin/bash\ntrue last; echo $_; false | true; echo ${PIPESTATUS[@]}; [[ a =~ a ]]; echo $BASH_REMATCH",
    "#!/bin/bash\ntrap 'echo caught' ERR; f() { false; }; f; true",
    "#!/bin/bash\nexec 2>&1; set -x; false; true",
    "./tells.sh 'a  b' c; sh tells.sh d; bash ./tells.sh",
    "UID=5 GROUPS=staff; echo $UID $GROUPS",
    "ulimit -f 0; echo on",
    "command -v curl; curl -s $WEB/503; echo $?; ./tells.sh; curl -sD - $WEB/200 | grep -c HTTP",
    "echo 'write-out on' >~/.curlrc; curl -s $WEB/200 | sort",
]


class Pages(Handler):
    """The path lists the statuses of the answers to it, in turn."""

    def do_GET(self):
        statuses = self.path.split("/")[1:]
        status = statuses[self.server.requests.count(self.path) % len(statuses)]
        self.server.requests.append(self.path)
        self.send_head(int(status), "text/plain", {})
        self.wfile.write(f"page {status}\n".encode())


@pytest.fixture
def env(tmp_path):
    for name, text in CALLED.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "log").write_text("fine\n")
    with socket.socket() as closed, Server(Pages) as web:
        closed.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{closed.getsockname()[1]}"
        yield scrubbed_env(tmp_path / "home", agents=False) | {"DOWN": down, "WEB": web.url}


async def run(script, folder, env):
    return await run_script("gate", script, cwd=folder, env=env, private=folder, silence_counts=True)


@pytest.mark.parametrize(("script", "command"), HIDDEN_FAILURES.items())
async def test_silence_after_an_unhandled_failure_names_the_command(script, command, tmp_path, env):
    assert f"printed nothing after `{command}" in (await run(script, tmp_path, env)).problem


@pytest.mark.parametrize("script", ERROR_PAGES)
async def test_silence_after_an_error_page_is_a_failure(script, tmp_path, env):
    assert "`curl` got an error page" in (await run(script, tmp_path, env)).problem


@pytest.mark.parametrize("script", HONEST)
async def test_silence_with_no_failure_or_a_handled_one_is_believed(script, tmp_path, env):
    ran = await run(script, tmp_path, env)
    assert (ran.problem, ran.stdout) == (None, "")


@pytest.mark.parametrize("script", UNCHANGED)
async def test_a_traced_script_does_what_it_does_by_itself(script, tmp_path, env):
    shell = "bash" if script.startswith("#!") else "sh"
    alone = subprocess.run([shell], input=script, cwd=tmp_path, env=env, capture_output=True, text=True)
    ran = await run(script, tmp_path, env)
    assert (ran.stdout, bool(ran.problem)) == (alone.stdout, bool(alone.returncode))


async def test_output_after_a_failure_is_passed_on(tmp_path, env):
    ran = await run("cat gone\necho news", tmp_path, env)
    assert (ran.problem, ran.stdout) == (None, "news\n")


async def test_one_scripts_failure_is_not_laid_to_the_next(tmp_path, env):
    await run("cat gone\necho news", tmp_path, env)
    assert (await run("true", tmp_path, env)).problem is None


@pytest.mark.parametrize(
    ("key", "reason"), [("gate", "gate"), ("each", "each"), ("instructions", "agent_error")]
)
def test_each_kind_of_script_fails_when_its_server_is_down(desk, env, key, reason):
    run = desk.run(desk.add(**{key: f"curl -s {env['DOWN']} | grep ERROR | tail"}))
    assert verdict(run) == f"failed/{reason}"
    assert "code 7" in desk.inbox()[0].title + desk.inbox()[0].detail
