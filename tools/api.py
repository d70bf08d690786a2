"""Write the API reference from the exported modules, as the book builds."""

import ast
import copy
from collections.abc import Iterator
from pathlib import Path

from sphinx.application import Sphinx

from tools import pages

_MARKER = "<!-- The build lists the modules here. -->"
_Definition = ast.FunctionDef | ast.ClassDef


def modules() -> dict[str, ast.Module]:
    """Each exported module, in reading order, under the name of its notebook."""
    found = {}
    for name in dict.fromkeys(pages.toc_pages() + pages.notebooks()):
        file = pages.ROOT / "ssl_book" / f"{name.removeprefix('nbs/')}.py"
        if file.exists():
            found[name] = ast.parse(file.read_text(encoding="utf-8"))
    return found


def definitions(scope: ast.Module | ast.ClassDef) -> list[_Definition]:
    """The public functions and classes of a module, or methods of a class."""
    # Of a function's overloads, the last is the one that runs.
    nodes = {node.name: node for node in scope.body if isinstance(node, _Definition)}
    return [node for name, node in nodes.items() if not name.startswith("_")]


def _assignments(scope: ast.Module | ast.ClassDef) -> Iterator[tuple[str, ast.stmt]]:
    for node in scope.body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if not (name := ast.unparse(target)).startswith("_"):
                yield name, node


def _signature(node: _Definition) -> str:
    """The definition without its code; a class keeps its fields."""
    stub = copy.copy(node)
    stub.body = []
    if isinstance(node, ast.ClassDef):
        stub.body += [
            line for name, line in _assignments(node) if name != "model_config"
        ]
        stub.body += [
            ast.parse(_signature(method)).body[0]
            for method in node.body
            if isinstance(method, ast.FunctionDef) and method.name == "__init__"
        ]
    stub.body = stub.body or [ast.Expr(ast.Constant(...))]
    return ast.unparse(stub).replace(":\n    ...", ": ...")


def _entry(node: _Definition) -> Iterator[str]:
    yield f"```python\n{_signature(node)}\n```"
    yield ast.get_docstring(node) or ""
    if isinstance(node, ast.ClassDef):
        for method in definitions(node):
            yield from _entry(method)


def reference() -> Iterator[str]:
    """The blocks of the reference, in Markdown."""
    for name, module in modules().items():
        constants = [f"`{constant}`" for constant, _ in _assignments(module)]
        if not constants and not definitions(module):
            continue
        chapter = f"../{name}.ipynb"
        dotted = ".".join(Path(name).parts[1:])
        yield f"## {dotted}"
        yield f"`ssl_book.{dotted}` comes from []({chapter})."
        if constants:
            links = ", ".join(f"[{constant}]({chapter})" for constant in constants)
            yield f"Constants and types: {links}."
        for node in definitions(module):
            yield f"### `{node.name}`"
            yield from _entry(node)
            yield f"See []({chapter})."


def _fill(app: Sphinx, name: str, source: list[str]) -> None:
    if name == "docs/api":
        source[0] = source[0].replace(_MARKER, "\n\n".join(reference()))


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", _fill)
    return {"parallel_read_safe": True}
