"""Rebinds a kernel, and all that it calls, to one compiler."""

from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np


def namespace(**members: Any) -> ModuleType:
    """A module of the given members: compilers resolve the attributes of modules at compile time."""
    module = ModuleType("kernel_namespace")
    vars(module).update(members)
    return module


class Binder:
    """Copies plain Python functions, with each global that they name swapped for its compiled form."""

    def __init__(
        self,
        wrap: Callable[[Any], Any],
        maths: ModuleType,
        twins: Mapping[Any, Any] | None = None,
        integer: Callable[[int], Any] = int,
    ) -> None:
        """`wrap` compiles a function, `maths` stands in for NumPy, `twins` for the functions it names."""
        self._wrap = wrap
        self._integer = integer
        self._bound = {np: maths, **(twins or {})}

    def copy(self, function: Any, **overrides: Any) -> FunctionType:
        """The function, not yet wrapped itself, calling wrapped functions."""
        scope = function.__globals__ | overrides
        names = function.__code__.co_names
        bound = {name: self.bind(scope[name], names) for name in names if name in scope}
        return FunctionType(function.__code__, bound | {"__name__": function.__module__}, function.__name__)

    def bind(self, value: Any, attributes: tuple[str, ...] = ()) -> Any:
        """The compiled form of a global. Of one of our modules, only `attributes` are bound."""
        if isinstance(value, FunctionType):
            if value not in self._bound:
                self._bound[value] = self._wrap(self.copy(value))
            return self._bound[value]
        if isinstance(value, ModuleType):
            if value.__name__.startswith("rlmuscle."):
                return namespace(**{n: self.bind(vars(value)[n]) for n in attributes if n in vars(value)})
            return self._bound.get(value, value)
        return self._integer(value) if type(value) is int else value
