"""TOML tables whose every refusal names its file and line. This module needs only NumPy."""

import bisect
import difflib
import sys
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.errors import InputError
from rlmuscle.settings import check

MAX_BYTES = 4_000_000
_LARGEST = 1e6  # of any number but a seed
_NEEDED: Any = object()

Declared = TypeVar("Declared")


@dataclass(frozen=True)
class Table:
    path: Path
    text: str
    keys: tuple[str | int, ...]  # that lead to it
    values: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Table":
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB. Split it, or use a .blend.")
            text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
            return cls(path, text, (), tomllib.loads(text))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        except UnicodeError as error:
            raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from error

    def refuse(self, key: str | None, problem: str) -> NoReturn:
        """About one of its keys, or about the table itself."""
        keys = (*self.keys, key) if key in self.values else self.keys
        raise InputError(f"{self.path}{f', line {self._line(keys)}' if keys else ''}: {problem}")

    def allow(self, *names: str | Iterable[str]) -> None:
        known = [name for some in names for name in ([some] if isinstance(some, str) else some)]
        for key in self.values:
            if key not in known:
                near = difflib.get_close_matches(key, known, 1)
                hint = f"Did you mean '{near[0]}'?" if near else f"Choose from: {', '.join(known)}."
                self.refuse(key, f"'{key}' is not known here. {hint}")

    def get(self, key: str, kind: Any, example: str, default: Any = _NEEDED) -> Any:
        if key not in self.values:
            return (
                self.refuse(None, f"'{key}' is missing. Add {key} = {example}.")
                if default is _NEEDED
                else default
            )
        if not isinstance(value := self.values[key], kind) or isinstance(value, bool) != (kind is bool):
            self.refuse(key, f"'{key}' has the wrong kind of value. Write it like {key} = {example}.")
        return value

    def number(self, key: str, default: Any = _NEEDED, low: float = -_LARGEST, high: float = _LARGEST) -> Any:
        value = self.get(key, int | float, "2.5", default)
        if key in self.values and not low <= value <= high:
            self.refuse(key, f"'{key}' is {value}. Give {low:g} to {high:g}.")
        return value

    def numbers(self, key: str, example: str, *shape: int | None) -> FloatArray:
        """Nested lists of this shape, in which None is any length."""
        values = np.array(self.get(key, list, example), object)
        fits = values.ndim == len(shape) and all(
            want in (None, got) for want, got in zip(shape, values.shape, strict=False)
        )
        if not (
            fits
            and values.size
            and all(type(each) in (int, float) and abs(each) <= _LARGEST for each in values.flat)
        ):
            self.refuse(key, f"'{key}' has the wrong numbers. Write it like {key} = {example}.")
        return values.astype(float)

    def texts(self, key: str, example: str, default: Any = _NEEDED) -> list[str]:
        values = self.get(key, list, example, default)
        if not all(isinstance(value, str) for value in values):
            self.refuse(key, f"'{key}' must list text in quotes. Write it like {key} = {example}.")
        return values

    def table(self, key: str, example: str) -> "Table":
        return Table(self.path, self.text, (*self.keys, key), self.get(key, dict, example))

    def tables(self, key: str) -> list["Table"]:
        """Those under `[[key]]`, or the one under `[key]`."""
        values = self.get(key, list | dict, "[{ ... }]", [])
        if isinstance(values, dict):
            return [self.table(key, "")]
        if not all(isinstance(value, dict) for value in values):
            self.refuse(key, f"'{key}' must list tables. Write it like {key} = [{{ ... }}].")
        return [
            Table(self.path, self.text, (*self.keys, key, place), each) for place, each in enumerate(values)
        ]

    def declared(self, kind: type[Declared]) -> Declared:
        """A dataclass of settings (see `rlmuscle.settings`), from the keys that are given."""
        given = {}
        for setting in fields(kind):  # type: ignore[arg-type]
            usual = setting.default
            allowed = int | float if isinstance(usual, float) else type(usual)
            value = self.get(setting.name, allowed, repr(usual).replace("'", '"'), usual)
            given[setting.name] = min(max(value, -sys.maxsize), sys.maxsize) if type(value) is int else value
            try:
                check(setting, given[setting.name])
            except InputError as error:
                self.refuse(setting.name, str(error))
        return kind(**given)

    def _line(self, keys: tuple[str | int, ...]) -> int:
        """`tomllib` keeps no lines. So find the shortest start of the file that holds these keys."""
        lines = self.text.split("\n")

        def holds(count: int) -> bool:
            for end in range(count, len(lines) + 1):  # a start may end within a value
                try:
                    value: Any = tomllib.loads("\n".join(lines[:end]) + "\n")
                    for key in keys:
                        value = value[key]
                    return True
                except LookupError:
                    return False
                except tomllib.TOMLDecodeError:
                    continue
            return True

        return bisect.bisect_left(range(len(lines) + 1), True, key=holds)
