import random

import pytest

from yoda_desk.domain.permissions.programs import is_reader, program_lines, programs
from yoda_desk.domain.runs.pipelines import pipelines, plain_words


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("PYTHONPATH=src python3 -B -m pytest -q 2>&1 | tail -20", ["pytest", "tail"]),
        ("uv run --with rich --frozen python -m pytest", ["pytest"]),
        ("env -u A CI=1 timeout -k 5 60 npx --yes jest", ["jest"]),
        ("cd web && ./node_modules/.bin/vitest run", ["cd", "vitest"]),
        ("for i in 1 2; do npm test; done", ["npm"]),
        ("echo $(.venv/bin/mypy .)", ["echo", "mypy"]),
        ("bash -lc 'cargo test | head'", ["cargo", "head"]),
        ("git ls-files | xargs -n 1 wc -l", ["git", "wc"]),
        ("python3 check.py -m x", ["python3"]),
        ("command -v pytest", ["command"]),
        ("echo pytest # jest", ["echo"]),
        ("env", ["env"]),
        ("", []),
    ],
)
def test_programs_are_seen_through_what_starts_them(command, expected):
    assert programs(command) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git -C src --no-pager log -3", True),
        ("git branch -a", True),
        ("git branch new", False),
        ("git push", False),
        ("sed -n 1,5p a", True),
        ("sed -i s/a/b/ a", False),
        ("find . -name '*.py'", True),
        ("find . -delete", False),
        ("/bin/cat /etc/hosts", True),
        ("python3 --version", True),
        ("uv run pytest", False),
    ],
)
def test_a_reader_only_looks(command, expected):
    assert [is_reader(line) for line in program_lines(command)] == [expected]


def test_a_plain_command_is_read_as_the_parser_would_read_it():
    keywords = "if then fi for in do done select while until case esac function time export declare local"
    others = "readonly typeset unset unsetenv test . ./a a.py -q --x=1 a=b - 1 a:b a,b +x cat == / | 'a' $a *"
    chance, words = random.Random(1), f"{keywords} {others}".split()
    scripts = {" ".join(chance.choices(words, k=chance.randint(1, 4))) for _ in range(3000)}
    plain = sorted(filter(plain_words, scripts))
    assert len(plain) > 300 and not plain_words("cat a\n")
    assert [pipelines(script) for script in plain] == [pipelines(f"{script}\n") for script in plain]
