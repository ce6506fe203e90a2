"""Which of a table's headings stand for which fields."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from abstain_gguf.core import InputError
from abstain_gguf.formats.documents import notify
from abstain_gguf.formats.spelling import meant

type Columns = Mapping[str, Sequence[str]]  # each field, and the headings that it may have

HEADER_WITHIN = 50  # lines

_STANDS_FOR = {"messages": "request"}


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """`text` without the differences that a person does not see or mean: case, width, padding."""
    return unicodedata.normalize("NFKC", text).casefold().strip(" \t\n\ufeff\u200b")


@dataclass(frozen=True)
class Wanted:
    """The fields that a reader takes from a table."""

    columns: Columns
    required: Collection[str]

    def positions(self, headings: Iterable[str]) -> dict[str, list[int]]:
        """For each field that is there, the headings that name it."""
        names = [folded(heading).lstrip("# ") for heading in headings]
        found = {
            field: [at for at, name in enumerate(names) if name in known]
            for field, known in self.columns.items()
        }
        return {field: places for field, places in found.items() if places}

    def needs(self, field: str) -> bool:
        return _STANDS_FOR.get(field, field) in self.required

    def missing(self, headings: Iterable[str]) -> list[str]:
        """The required fields that no heading names."""
        present = {_STANDS_FOR.get(field, field) for field in self.positions(headings)}
        return [field for field in self.required if field not in present]

    def likeness(self, headings: Sequence[str]) -> tuple[int, int]:
        """How much a line looks like the header, for choosing the one to complain about."""
        return -len(self.missing(headings)), min(sum(bool(heading.strip()) for heading in headings), 2)

    def fields(self, headings: Sequence[str], place: str) -> dict[str, int]:
        """The position of each field. A heading that looks mistyped is an error."""
        found = self.positions(headings)
        for field, (first, *others) in found.items():
            if others:
                raise InputError(
                    f"{place}: both {headings[first]!r} and {headings[others[0]]!r} could be the {field} "
                    "column. Rename one."
                )
        present = {*found, *(field for field, other in _STANDS_FOR.items() if other in found)}
        absent = [name for field, names in self.columns.items() if field not in present for name in names]
        for heading in self._unused(headings):
            if right := meant(folded(heading), absent):
                raise InputError(
                    f"{place}: {heading[:40]!r} is unknown. Did you mean {right!r}? "
                    "If not, give it a name that is less like that."
                )
        return {field: places[0] for field, places in found.items()}

    def name_unused(self, headings: Sequence[str], place: str) -> None:
        if unused := self._unused(headings):
            notify(f"{place}: ignoring {_listing(unused)}, except in `report --by`.")

    def others(self, headings: Sequence[str]) -> dict[str, int]:
        """The position of each heading that names no field."""
        return {heading.strip(): headings.index(heading) for heading in self._unused(headings)}

    def no_column(self, headings: Sequence[str], place: str) -> InputError:
        field = self.missing(headings)[0]
        names = " or ".join(map(repr, self.columns[field]))
        return InputError(f"{place} has no {field} column. It has {_listing(headings)}; name one {names}.")

    def _unused(self, headings: Sequence[str]) -> list[str]:
        used = {at for places in self.positions(headings).values() for at in places}
        return [heading for at, heading in enumerate(headings) if at not in used and folded(heading)]


def _listing(headings: Sequence[str]) -> str:
    return ", ".join(repr(heading[:40]) for heading in headings[:12]) or "nothing"
