"""Where a cell's rows came from, so that a report can print commands that run as they stand."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from abstain_gguf.studies import DEFAULT_OUT
from abstain_gguf.studies.frame import has

COLUMNS = ("read_from", "name_there", "run_options")  # true only on this machine, so never exported


def command(*words: str) -> str:
    return shlex.join(["abstain-gguf", *words])


@dataclass(frozen=True)
class Origin:
    address: Sequence[str]  # the arguments that name just this cell. None if it has no one folder or file
    options: Mapping[str, Sequence[str]]  # of the `run` that made it, as far as they are known

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        if not has(rows, "read_from") or len(set(rows["read_from"].to_numpy())) > 1:
            return cls((), {})
        path, name, options = (rows[key].iloc[0] if has(rows, key) else None for key in COLUMNS)
        place = f"./{path}" if str(path).startswith("-") else str(path)
        return cls([place, *(["--cell", name] if name else [])], options or {})

    def on(self, verb: str, *words: str) -> str | None:
        """A command that reads this cell."""
        return command(verb, *self.address, *words) if self.address else None

    def words(self, *names: str) -> list[str]:
        """Some of the options, as they are typed."""
        given = ((name, value) for name in names for value in self.options.get(name, ()))
        return [*(f"--{name.replace('_', '-')}", value) for name, value in given]

    def run(self, *words: str, without: Sequence[str] = ()) -> str | None:
        """The `run` command again, into the same folder."""
        if not self.options:
            return None
        out = Path(self.address[0]).parent if Path(self.address[0]).name else Path("..")
        kept = self.words(*(name for name in self.options if name not in without))
        return command("run", *kept, *words, *([] if out == Path(DEFAULT_OUT) else ["--out", str(out)]))
