"""The cell magic %%pm of IPython and Jupyter."""
from __future__ import annotations

import ast
import sys
from typing import Any

from ._measure import DEFAULT_EVENTS, measure


def load_ipython_extension(shell: Any) -> None:
    """Adds %%pm to IPython. `%load_ext pm` calls this, and so does `import pm`."""
    from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
    from IPython.display import display

    def pm(line: str, cell: str) -> object:
        """Counts what the cell does, over all threads, as pm.measure does."""
        given = parse_argstring(pm, line)
        events = [word.strip("'\",") for word in (*given.names, *given.event)]
        statements, last = _compiled(shell, cell)
        with measure(list(filter(None, events)) or DEFAULT_EVENTS) as counts:
            exec(statements, shell.user_global_ns, shell.user_ns)
            value = eval(last, shell.user_global_ns, shell.user_ns)
        if given.output:
            shell.user_ns[given.output] = counts
        display(counts)
        return value

    argument("names", nargs="*", help="Events and groups, between commas or spaces")(pm)
    argument("-e", "--event", "-g", "--group", action="append", default=[], help="The same, as pm-stat takes them")(pm)
    argument("-o", "--output", metavar="VARIABLE", help="Keep the counts in this variable")(pm)
    shell.register_magic_function(magic_arguments()(pm), "cell")


def _compiled(shell: Any, cell: str) -> tuple[Any, Any]:
    """The cell's statements, and its last expression, which is its value. Compiling them is not to be counted."""
    source = shell.transform_cell(cell)
    name = shell.compile.cache(source)
    tree = shell.transform_ast(shell.compile.ast_parse(source, name))
    last = ast.parse("None", mode="eval")
    if tree.body and isinstance(tree.body[-1], ast.Expr) and not source.rstrip().endswith(";"):
        last = ast.Expression(tree.body.pop().value)
    return shell.compile(tree, name, "exec"), shell.compile(last, name, "eval")


def register_if_in_ipython() -> None:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell is not None:
        load_ipython_extension(shell)
