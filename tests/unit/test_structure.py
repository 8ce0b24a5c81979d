"""Rules of the code's shape that no linter checks."""

import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import yoda_desk

SOURCE = Path(yoda_desk.__file__).parent


def test_no_modules_import_each_other_in_a_circle_also_inside_functions():
    graph = grimp.build_graph("yoda_desk", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # A circle raises an error that names its modules.
    assert len(list(TopologicalSorter(imports).static_order())) > 100


def test_no_folder_has_more_than_25_modules():
    tests = Path(__file__).parents[1]
    roots = [SOURCE, *(one for one in tests.iterdir() if one.name != "agent_clis")]
    sizes = Counter(path.parent for root in roots for path in root.rglob("*.py"))
    assert {SOURCE, tests / "unit"} <= sizes.keys()
    assert {folder: size for folder, size in sizes.items() if size > 25} == {}


def test_one_module_adds_runs():
    adders = [
        path.name for path in SOURCE.rglob("*.py") if re.search(r"\bruns\.add\(", path.read_text("utf-8"))
    ]
    assert adders == ["attempts.py"]


@pytest.mark.parametrize(
    ("start", "unneeded"),
    [
        ("gui.application gui.inbox.page", {"asyncio", "hashlib", "yoda_desk.gui.kit.text_views"}),
        ("cli.main cli.inbox.inbox cli.app.status cli.runs.history", {"asyncio", "hashlib", "subprocess"}),
        ("engine.main engine.storage engine.service", {"filelock", "hashlib", "pickle", "shutil"}),
    ],
    ids=["the window's first picture", "the listings", "the idle engine"],
)
def test_a_start_does_not_wait_for_what_it_has_no_use_for(start, unneeded):
    program = (
        "".join(f"import yoda_desk.{name};" for name in start.split()) + "import sys; print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert not unneeded & set(loaded.split())
