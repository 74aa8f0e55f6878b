"""Reads which modules of a crate import which, from the source text."""

import re
from pathlib import Path

from support.process import ROOT

CRATES = sorted(manifest.parent for manifest in ROOT.glob("crates/*/Cargo.toml"))
# The items that a crate's root file defines count as one more module.
ROOT_MODULE = "(root)"


def product_files(folder: Path) -> list[Path]:
    """The Rust files under a folder, without those that hold only tests."""
    files = sorted(folder.rglob("*.rs"))
    return [file for file in files if "tests" not in file.relative_to(folder).with_suffix("").parts]


def product_code(file: Path) -> str:
    """A file's code, without its comments and its inline tests."""
    code = file.read_text().split("#[cfg(test)]\nmod tests {")[0]
    return re.sub(r"(?m)(^|\s)//.*", "", code)


def flatten_use(tree: str) -> list[list[str]]:
    """Turns `a::{b, c::d}` into the paths `[a, b]` and `[a, c, d]`."""
    paths, prefixes, path = [], [], []
    for token in re.findall(r"\w+ as \w+|\w+|[{},*]", tree + ","):
        if token == "{":
            prefixes.append(path)
            path = []
        elif token in ",}":
            if path:
                paths.append([part for prefix in [*prefixes, path] for part in prefix if part != "self"])
            path = []
            if token == "}":
                prefixes.pop()
        else:
            path.append(token.split()[-1])
    return paths


def module_imports(root_file: Path) -> dict[str, set[str]]:
    """For each top-level module under a `lib.rs` or `main.rs`, the other such modules that it uses."""
    source = root_file.parent
    root_code = product_code(root_file)
    modules = set(re.findall(r"(?m)^(?:pub )?mod (\w+);", root_code))

    # A name that the root imports belongs to the module that it comes from, or to another crate.
    owners: dict[str, str | None] = {module: module for module in modules}
    for tree in re.findall(r"(?m)^(?:pub(?:\(crate\))? )?use (?:crate::)?([^;]*);", root_code):
        for path in flatten_use(tree):
            owners.setdefault(path[-1], path[0] if path[0] in modules else None)

    imports: dict[str, set[str]] = {module: set() for module in [*modules, ROOT_MODULE]}
    for file in product_files(source):
        parts = file.relative_to(source).with_suffix("").parts
        if parts[0] not in modules:
            continue
        code = product_code(file)
        to_root = "::".join(["super"] * (len(parts) - (parts[-1] == "mod")))
        for tree in re.findall(rf"(?<![\w:])(?:crate|{to_root})::(\{{[^;]*;|\w+\b(?!!))", code):
            names = [path[0] for path in flatten_use(tree)]
            # `table` is a macro, which is exported from the root wherever it is defined.
            used = {owners.get(name, ROOT_MODULE) for name in names if name != "table"}
            imports[parts[0]] |= {module for module in used if module and module != parts[0]}

    root_items = re.sub(r"(?m)^(pub(\(crate\))? )?(use [^;]*|mod \w+);", "", root_code)
    for name, module in owners.items():
        if module and re.search(rf"\b{name}::" if name == module else rf"\b{name}\b", root_items):
            imports[ROOT_MODULE].add(module)
    return imports
