"""Fingerprints of the code that a stage depends on, by content."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bertgrams.shipped import PACKAGE
from bertgrams.storage import checksum, fingerprint

# These cannot change a result: settings are tracked by value, and the rest only report or launch.
_UNTRACKED = {"settings", "shipped", "progress", "errors", "locking", "privacy", "workflow/job"}


@cache
def _tree(file: Path) -> ast.Module:
    """Without comments, layout or docstrings."""
    tree = ast.parse(file.read_bytes())
    for node in _statements(tree, for_types=True):
        documented = ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return tree


def _statements(node: ast.AST, for_types: bool) -> Iterator[ast.AST]:
    """Those under `if TYPE_CHECKING` never run, and count only `for_types`."""
    yield node
    skipped = isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"
    for block in ("body", "orelse", "handlers", "finalbody", "cases")[skipped and not for_types :]:
        for child in getattr(node, block, []):
            yield from _statements(child, for_types)


def _sources(file: Path, node: ast.AST, only: str | None = None) -> Iterator[Path]:
    """The library's files behind an import statement, or behind `only` one of its names."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield from _definitions(PACKAGE.parent.joinpath(*alias.name.split(".")), None)
    elif isinstance(node, ast.ImportFrom):
        root = file.parents[node.level - 1] if node.level else PACKAGE.parent
        for alias in node.names:
            if only in (None, alias.asname or alias.name):
                yield from _definitions(root.joinpath(*(node.module or "").split(".")), alias.name)


def _definitions(module: Path, name: str | None) -> Iterator[Path]:
    if not module.is_relative_to(PACKAGE) or module.relative_to(PACKAGE).as_posix() in _UNTRACKED:
        return
    if not module.is_dir():
        yield module.with_suffix(".py")
    elif name and ((module / name).is_dir() or (module / f"{name}.py").is_file()):
        yield from _definitions(module / name, None)
    else:  # a package hands on names from its modules
        for node in _tree(module / "__init__.py").body:
            yield from _sources(module / "__init__.py", node, name)


@cache
def _imports(file: Path) -> set[Path]:
    return {path for node in _statements(_tree(file), False) for path in _sources(file, node)}


@cache
def _digest(file: Path) -> str:
    """Of a module, and of the page template that has its name."""
    page = file.with_suffix(".html")
    return fingerprint([ast.unparse(_tree(file)), page.exists() and checksum(page)])


def code_files(script: Path) -> set[Path]:
    """The script, and the library modules that it imports, directly or not."""
    found, pending = set(), [script]
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            pending += _imports(file)
    return found


@cache
def code_fingerprint(script: Path) -> str:
    return fingerprint(sorted(map(_digest, code_files(script))))
