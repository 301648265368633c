"""Which edits change a job's code digest: all that can change a result, and few others."""

import ast
import sys

import pytest

from builders import copy_workflow, rules_to_run
from faultline.deferred import Function, deferred_imports
from faultline.runner.code_digest import reached_code

SOURCES = {
    "__init__.py": "import os\nos.environ['MODE'] = 'quiet'\n",
    "job.py": '''
from typing import TYPE_CHECKING

from mine import settings
from mine.maths import Scaler, double as twice

if TYPE_CHECKING:
    from mine.records import Record

def run(record: "Record", value):
    """Scales the value."""
    if value < 0:
        remedy = "Give a positive one."
        raise ValueError(f"{value} is negative. {remedy}")
    from mine.late import offset

    return Scaler().apply(twice(value)) + settings.LIMIT + offset() + len("a result")

def unrelated():
    return 1
''',
    "maths.py": """
import numpy as np
import pandas as pd

_FACTOR = 2
_TABLE = {}
_TABLE["key"] = 11

def double(value):
    return _FACTOR * value

def summarise(frame):
    return pd.concat([frame] * 5)

class Base:
    def apply(self, value):
        return np.sqrt(value) + 3

class Scaler(Base):
    pass
""",
    "settings.py": "LIMIT = 7\nOTHER = 8\n",
    "records.py": "class Record:\n    size: int = 9\n",
    "late.py": "import os\ndef offset():\n    return len(os.path.dirname(__file__))\n",
    "words.txt": "first",
}


@pytest.fixture
def reach(tmp_path, monkeypatch):
    """What `run` reaches after an edit."""
    monkeypatch.syspath_prepend(tmp_path)

    def after_edit(old="", new="", **options):
        (tmp_path / "mine").mkdir(exist_ok=True)
        assert not old or sum(text.count(old) for text in SOURCES.values()) == 1
        for name, text in SOURCES.items():
            edited = text.replace(old, new) if old else text
            (tmp_path / "mine" / name).write_text(edited)
        forget_sources()
        return reached_code(Function("mine.job", "run"), **options)

    yield after_edit
    forget_sources()


def forget_sources():
    sys.path_importer_cache.clear()
    for module in ("code_digest", "syntax"):
        for function in vars(sys.modules[f"faultline.runner.{module}"]).values():
            if hasattr(function, "cache_clear"):
                function.cache_clear()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("_FACTOR = 2", "_FACTOR = 3"),
        ("np.sqrt(value) + 3", "np.sqrt(value) + 4"),
        ("LIMIT = 7", "LIMIT = 6"),
        ("int = 9", "int = 10"),
        ("dirname", "basename"),
        ("= 11", "= 12"),
        ("'quiet'", "'loud'"),
        ('"a result"', '"another result"'),
        ("raise ValueError", "raise KeyError"),
        ("value < 0", "value < 1"),
        ("double as twice", "summarise as twice"),
        ("first", "second"),
    ],
)
def test_an_edit_that_can_change_a_result_counts(reach, old, new):
    assert reach().digests != reach(old, new).digests


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Scales the value.", "Other words."),
        ("is negative", "is below 0"),
        ("Give a positive one.", "Correct it."),
        ("return 1", "return 2"),
        ("OTHER = 8", "OTHER = 0"),
        ("[frame] * 5", "[frame] * 6"),
    ],
)
def test_words_and_code_that_it_never_reaches_do_not(reach, old, new):
    assert reach().digests == reach(old, new).digests


def test_messages_count_for_a_job_that_saves_them(reach):
    edited = reach("is negative", "is below 0", keeps_messages=True)
    assert reach(keeps_messages=True).digests != edited.digests


def test_only_the_libraries_that_it_uses_count(reach):
    assert reach().libraries == {"numpy"}


def test_a_deferred_function_is_imported_when_it_is_called(tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text("def add(a, b):\n    return a + b\n")
    monkeypatch.syspath_prepend(tmp_path)
    with deferred_imports():
        from slow_to_import import add
    assert "slow_to_import" not in sys.modules
    assert add(1, b=2) == 3


def reword_errors(file):
    """Adds a word to every message that is raised in the file. Returns how many there are."""
    tree = ast.parse(file.read_bytes())
    raised = [node.exc for node in ast.walk(tree) if isinstance(node, ast.Raise) and node.exc]
    texts = [
        node
        for error in raised
        for node in ast.walk(error)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and " " in node.value
    ]
    for text in texts:
        text.value += " reworded"
    file.write_text(ast.unparse(tree), "utf-8")
    return len(texts)


def test_editing_every_error_message_reruns_nothing(config, tmp_path):
    options = copy_workflow(tmp_path / "library")
    files = (tmp_path / "library/workflow/faultline").rglob("*.py")
    assert sum(map(reword_errors, files)) > 300
    assert rules_to_run(config, **options) == set()
