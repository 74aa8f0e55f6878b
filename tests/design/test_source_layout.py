"""The rules of docs/architecture.md that the compiler does not check."""

import graphlib
import re

import pytest

from support.catalogue import KNOWN_TYPES
from support.process import ROOT
from support.rust_source import CRATES, ROOT_MODULE, module_imports, product_code, product_files

PRODUCT_CRATES = [crate for crate in CRATES if crate.name != "hardening"]


def find_circle(imports):
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def test_imports_are_found_in_each_form(tmp_path):
    sources = {
        "lib.rs": "mod a;\nmod b;\nmod c;\nmod d;\npub use b::{Bee, Hive};\npub struct Own(d::Thing);",
        "a.rs": "use crate::{Hive, c::{self, Sea}};\n// crate::d::Thing",
        "b/mod.rs": "use super::Own;",
        "b/inner.rs": "use super::Bee;",
        "c.rs": "fn f() { crate::d::make(); }",
        "d.rs": "#[cfg(test)]\nmod tests {\n use crate::a::Ant;\n}",
    }
    for name, text in sources.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    imports = module_imports(tmp_path / "lib.rs")
    assert imports == {"a": {"b", "c"}, "b": {ROOT_MODULE}, "c": {"d"}, "d": set(), ROOT_MODULE: {"d"}}
    assert find_circle(imports) is None
    assert set(find_circle(imports | {"d": {"b"}})) == {"b", "d", ROOT_MODULE}


@pytest.mark.parametrize("crate", CRATES, ids=lambda crate: crate.name)
def test_no_import_circle_joins_the_top_level_modules_of_a_crate(crate):
    assert find_circle(module_imports(crate / "src/lib.rs")) is None


def test_only_the_declarations_spell_the_name_of_a_request():
    declarations = ROOT / "crates/tcom-protocol/src/messages"
    found = []
    for crate in PRODUCT_CRATES:
        for file in product_files(crate / "src"):
            if not file.is_relative_to(declarations):
                literals = set(re.findall(r'"(\w+)"', product_code(file)))
                found += [f"{file.relative_to(ROOT)}: {name}" for name in literals & KNOWN_TYPES]
    assert found == []


def test_the_servers_core_depends_on_no_runtime():
    manifest = (ROOT / "crates/server-core/Cargo.toml").read_text()
    assert "backend-api" in manifest and "tokio" not in manifest


def test_no_comment_begins_with_a_pronoun():
    opening = re.compile(r"(?m)^(?!\s*//).*\n\s*//[/!]? ((?:It|Its|That|Those|These|They|Their|Of|The same)\b.*)")
    files = [file for crate in CRATES for file in crate.rglob("*.rs")]
    assert len(files) > 300
    assert [f"{file.name}: {line}" for file in files for line in opening.findall("\n" + file.read_text())] == []


def test_a_crate_depends_only_on_those_above_it_in_the_manual():
    listed = re.findall(r"(?m)^\| `([\w-]+)` \|.*\|.*\|$", (ROOT / "docs/architecture.md").read_text())
    assert sorted(listed) == [crate.name for crate in CRATES]
    for index, name in enumerate(listed):
        manifest = (ROOT / "crates" / name / "Cargo.toml").read_text().split("[dev-dependencies]")[0]
        assert set(re.findall(r"(?m)^([\w-]+)\.workspace", manifest)) & set(listed[index:]) == set(), name


def test_the_files_that_the_manual_follows_a_request_through_exist():
    paths = re.findall(r"`([\w-]+/src/[\w/]+\.rs)`", (ROOT / "docs/architecture.md").read_text())
    assert len(paths) > 15 and [path for path in paths if not (ROOT / "crates" / path).is_file()] == []
