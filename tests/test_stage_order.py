"""Each stage of the engine uses only earlier ones. ARCHITECTURE.md describes them."""

import re

from conftest import ROOT

SOURCES = ROOT / "crates/textmill/src"
BASICS = ["error", "checksum", "column", "prefetch", "parallel", "options", "context"]
STAGES = ["catalog", "cache", "input", "fetch", "read", "tokenize", "store", "batch", "export", "stats"]
CALLS = ["cat", "records", "vectors", "prepare", "prepare_to"]
ORDER = BASICS + STAGES + CALLS


def homes():
    """The module of each name at the crate's root, re-exports such as `Corpus` included."""
    exports = re.findall(r"^pub use (\w+)::([^;]+);", (SOURCES / "lib.rs").read_text("utf-8"), re.MULTILINE)
    exported = {name: module for module, names in exports for name in re.findall(r"\w+", names)}
    return exported | {"open": "store"} | {module: module for module in ORDER}


def names_at_root(code, depth):
    """What `code` takes from the crate's root, which is `depth` modules above it."""
    code = re.sub(r"//.*", "", code).partition("mod tests {")[0]
    names = set()
    for path in re.findall(rf"\b(?:crate::|(?:super::){{{depth}}})(\w+|\{{[^;]*)", code):
        # Of a group, only the first name of each path.
        names.update(re.findall(r"\w+", re.sub(r"::(\w+|\{[^{}]*\})| as \w+", "", path)))
    return names


def test_every_module_has_a_place_in_the_order():
    assert {path.stem for path in SOURCES.iterdir()} - {"lib", "tests"} <= set(ORDER)


def test_no_module_uses_a_later_one():
    home, uses = homes(), set()
    for path in SOURCES.rglob("*.rs"):
        names = path.relative_to(SOURCES).with_suffix("").parts
        if names != ("lib",) and "tests" not in names:
            depth = len(names) - (names[-1] == "mod")
            used = names_at_root(path.read_text("utf-8"), depth)
            uses |= {(names[0], home[name], f"{'/'.join(names)}.rs uses {name}") for name in used}
    assert ("export", "store", "export/mod.rs uses Corpus") in uses
    assert sorted(use for user, used, use in uses if ORDER.index(used) > ORDER.index(user)) == []


def test_every_form_of_path_is_seen():
    code = """
        use crate::{A, b::{C, D}, e::F as G};
        use super::super::h::I; // crate::J
        use super::K;
        fn f() { crate::l::m() }
    """
    assert names_at_root(code, 2) == {"A", "b", "e", "h", "l"}
