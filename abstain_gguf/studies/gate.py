"""Requirements such as `abstain.constrained>=80`, checked against every cell of a report."""

import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Self

from abstain_gguf.core import InputError, Json
from abstain_gguf.studies import studies

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "==": operator.eq}
_SYNTAX = re.compile(r"\s*([\w.]+)\s*(>=|<=|==|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*%?\s*")
_IMPLIED = ("accuracy", "delta", "interval")  # steps that a path may leave out
_HEADLINES = ("points", "percent")  # the figure that a path means when it ends at an estimate


@dataclass(frozen=True)
class Requirement:
    """A figure of a cell, by its dotted path in the JSON report, and the bound that it must meet."""

    path: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read one `--require`."""
        found = _SYNTAX.fullmatch(text.replace("−", "-"))
        if not found:
            raise InputError(
                f"Cannot read the requirement {text!r}. Write it like 'abstain.constrained>=80', "
                "in quotes, so that the shell leaves the > alone."
            )
        return cls(found[1], found[2], float(found[3]))

    def __str__(self) -> str:
        return f"{self.path}{self.comparison}{self.bound:g}"


def check(report: Json, requirements: Sequence[Requirement]) -> list[Json]:
    """A result for each requirement and each cell of the study that has its figure.

    An unfinished cell misses, and so does one in which the figure is absent or not estimable.
    """
    groups = [
        [(cell, dict(_figures(cell))) for cell in report[study.CELLS]]
        + [(cell, {}) for cell in report["unstarted"] if cell["study"] == name]
        for name, study in studies().items()
    ]
    results = []
    for requirement in requirements:
        chosen = [
            cell for group in groups if any(requirement.path in each for _, each in group) for cell in group
        ]
        if not chosen:
            known = sorted({path for group in groups for _, figures in group for path in figures})
            near = get_close_matches(requirement.path, known, n=3, cutoff=0.4)
            hint = f" Did you mean {' or '.join(near)}?" if near else ""
            raise InputError(f"No cell of this report has a figure called {requirement.path!r}.{hint}")
        results += [_result(requirement, cell, figures.get(requirement.path)) for cell, figures in chosen]
    return results


def _result(requirement: Requirement, cell: Json, value: float | None) -> Json:
    result = {"requirement": str(requirement), "cell": cell["name"], "value": value, "met": False}
    if cell["items"] < (cell["planned"] or 0):
        return result | {"reason": f"only {cell['items']} of {cell['planned']} items have run"}
    if value is None:
        return result | {"reason": "not run, or not estimable"}
    met = _OPERATORS[requirement.comparison](round(value, 9), requirement.bound)
    steps = requirement.path.split(".")
    if met and steps[0] != "pair" and (collapsed := set(steps) & set(cell.get("collapsed", ()))):
        result["caution"] = f"{min(collapsed)} has collapsed; require pair.{min(collapsed)} as well"
    return result | {"met": met}


def _figures(part: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, float | None]]:
    """Every number in `part`, under its full path and under its short one."""
    if isinstance(part, Mapping):
        for key, inner in part.items():
            yield from _figures(inner, (*path, key))
            if key in _HEADLINES:
                yield from _figures(inner, path)
    elif part is None or (isinstance(part, int | float) and not isinstance(part, bool)):
        yield ".".join(path), part
        yield ".".join(step for step in path if step not in _IMPLIED), part
