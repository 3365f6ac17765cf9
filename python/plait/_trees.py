"""Nested tuples, lists and dicts. Named tuples and OrderedDict count; all else is a leaf."""

from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

from plait._core import Error, flatten, is_leaf, rebuild

__all__ = [
    "Path",
    "as_pair",
    "flatten",
    "leaves_like",
    "map_present",
    "rebuild",
    "tree_map",
    "with_paths",
]

Path: TypeAlias = tuple[Hashable, ...]


def with_paths(tree: Any, path: Path = ()) -> list[tuple[Path, Any]]:
    """The leaves in the order of `flatten`, each with the keys that lead to it."""
    if is_leaf(tree):
        return [(path, tree)]
    items = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return [pair for key, item in items for pair in with_paths(item, (*path, key))]


def leaves_like(like: Any, tree: Any, complaint: str) -> list[Any]:
    """The leaves of `tree` in the order of `like`, whose dicts may be in another order."""
    found = dict(with_paths(tree))
    paths = [path for path, _ in with_paths(like)]
    if found.keys() != set(paths):
        raise Error(f"{complaint}: {_outline(like)} and {_outline(tree)}")
    return [found[path] for path in paths]


def as_pair(returned: Any, function: str) -> tuple[Any, Any]:
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise Error(f"{function} must return a pair, not {_outline(returned)}")
    return returned[0], returned[1]


def _outline(tree: Any) -> str:
    return repr(tree_map(lambda _: ..., tree)).replace("Ellipsis", "*")


def tree_map(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Applies `function` to each leaf of nested tuples, lists and dicts, and keeps the nesting.

    It also gets the leaves at the same place in `others`.
    """
    columns = [leaves_like(tree, other, "the trees are nested differently") for other in others]
    return rebuild(tree, list(map(function, flatten(tree), *columns)))


def map_present(function: Callable[[Any], Any], tree: Any) -> Any:
    """As `tree_map`, but None stays None."""
    return tree_map(lambda leaf: None if leaf is None else function(leaf), tree)
