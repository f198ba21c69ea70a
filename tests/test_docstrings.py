"""Every public class, method and function has a docstring."""

import ast
import inspect
from functools import cached_property
from pathlib import Path

import textmill
from textmill.compat.torchtext.datasets import DATASETS

COMPAT = Path(textmill.__file__).with_name("compat")


def test_the_package():
    exported = {name: getattr(textmill, name) for name in textmill.__all__}
    items = {
        name: item for name, item in exported.items() if inspect.isclass(item) or inspect.isfunction(item)
    }
    for name, item in list(items.items()):
        own = [base for base in getattr(item, "__mro__", []) if base.__module__.startswith("textmill")]
        members = {key: member for base in own for key, member in vars(base).items() if key[0] != "_"}
        for key, member in members.items():
            if inspect.isfunction(member) or isinstance(member, property | cached_property):
                items[f"{name}.{key}"] = member
    assert {"prepare", "Split.windows", "Corpus.vocab", "Vectors.words"} <= set(items)
    assert [name for name, item in items.items() if not item.__doc__] == []


def definitions(node, name):
    """`node` and the public classes and functions in it, each with its dotted name."""
    yield name, node
    for child in [] if isinstance(node, ast.FunctionDef) else node.body:
        if isinstance(child, ast.ClassDef | ast.FunctionDef) and not child.name.startswith("_"):
            yield from definitions(child, f"{name}.{child.name}")


def test_the_stand_ins():
    # From their source, since importing some needs PyTorch.
    items = {}
    for path in COMPAT.rglob("*.py"):
        names = path.relative_to(COMPAT).with_suffix("").parts
        if not any(name.startswith("_") and name != "__init__" for name in names):
            items.update(definitions(ast.parse(path.read_text(encoding="utf-8")), ".".join(names)))
    assert "torchtext.transforms.ToTensor.forward" in items
    assert [name for name, node in items.items() if not ast.get_docstring(node)] == []


def test_torchtexts_corpora():
    assert [name for name, corpus in DATASETS.items() if corpus.recipe not in (corpus.__doc__ or "")] == []
