"""What a project needs installed, from its files and from a run's output."""

import pytest

from yoda_desk.domain.runs.missing import not_installed
from yoda_desk.domain.tasks.project_setup import propose


@pytest.mark.parametrize(
    ("files", "setup", "kept"),
    [
        ("uv.lock pyproject.toml requirements.txt", "uv sync --frozen", (".venv",)),
        ("package.json package-lock.json web/yarn.lock", "npm ci", ()),
        ("Cargo.lock go.mod", "cargo fetch --locked &&\ngo mod download", ("target",)),
        ("docs/requirements.txt $x/package-lock.json", "(cd './$x' && npm ci)", ()),
        ("package.json", "npm install --no-package-lock", ("node_modules",)),
    ],
)
def test_lock_files_tell_the_setup(files, setup, kept):
    proposal = propose(files.split())
    assert (proposal.setup, proposal.keep_files) == (setup, kept)


@pytest.mark.parametrize(
    ("pyproject", "options"),
    [
        ("dependency-groups = {unit = [], docs = [], lint = []}", " --group unit --group lint"),
        ("project.optional-dependencies = {cuda = [], test = []}", " --extra test"),
        ("dependency-groups.test = []\ntool.uv.conflicts = [[]]", ""),
        ("[project", ""),
        ("project = 1", ""),
    ],
)
def test_uv_also_installs_the_groups_and_extras_that_are_for_checks(pyproject, options):
    assert propose(["uv.lock"], {"pyproject.toml": pyproject}.get).setup == f"uv sync --frozen{options}"


@pytest.mark.parametrize(
    ("output", "missing"),
    [
        ("/bin/bash: line 1: pytest: command not found", ["pytest"]),
        ("> test\nsh: 1: jest: not found\n", ["jest"]),
        ("zsh:1: command not found: ruff", ["ruff"]),
        ("bash: line 1: .venv/bin/python: No such file or directory", [".venv/bin/python"]),
        ("/usr/bin/python3: No module named pytest", ["pytest"]),
        ("E   ModuleNotFoundError: No module named 'yaml'", ["yaml"]),
        ("Error: Cannot find module 'express'", ["express"]),
        ("Error: Cannot find module './typo'", []),
        ("AssertionError: user: not found", []),
    ],
)
def test_output_tells_what_is_not_installed(output, missing):
    assert not_installed(output) == missing
