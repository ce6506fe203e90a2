"""A row: one item and seed with its outputs, from a stored run, another engine's file or a frame."""

from collections.abc import Mapping
from sys import intern
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from abstain_gguf.core import InputError, Json
from abstain_gguf.formats.validation import validated
from abstain_gguf.studies import DEFAULT_STUDY, studies


def _whole_as_text(value: Any) -> Any:
    return str(int(value)) if type(value) in (int, float) and value % 1 == 0 else value


type _Id = Annotated[str, BeforeValidator(_whole_as_text)]
# Or a difference that no one can see would split a cell.
type _Name = Annotated[_Id, AfterValidator(lambda text: normalize("NFC", text.strip()))]


class Row(BaseModel, extra="allow"):
    """What the rows of every study have. Each study adds its own fields."""

    study: str = DEFAULT_STUDY
    model: _Name
    suite: _Name
    lang: _Name
    id: _Id
    pair: _Id = ""
    cluster: _Id = ""
    seed: int = 0
    request: str | None = None
    cell: _Id | None = None
    read_from: str | None = None
    run_options: dict[str, list[str]] | None = None
    own_columns: dict[str, str] | None = None  # the rest of the row in the user's file
    thought_tokens: int | None = None
    thought_cut: bool | None = None
    planned: int | None = None
    model_sha256: _Id | None = None
    precision: _Id | None = None
    settings: Json = Field(default_factory=dict)
    notes: list[str] = Field(default_factory=list)

    def columns(self, *, brief: bool) -> Json:
        """The row with its scores. `brief` may leave out what no analysis needs."""
        row = {
            intern(key): value
            for key, value in (vars(self) | (self.model_extra or {})).items()
            if value is not None
        }
        row["pair"] = self.pair or self.id
        row["cluster"] = self.cluster or row["pair"]
        row["settings"] = self.settings or {
            key: row[key] for key in ("max_tokens", "temperature") if key in row
        }
        return row

    @staticmethod
    def complete_cell(rows: list[Json]) -> None:
        """Add the columns that depend on the rest of a cell."""


def parse_row(values: Mapping[str, Any], place: str) -> Row:
    """Check a row of any study. A null counts as left out, but for `gold`, where it means no tool."""
    given = {key: value for key, value in values.items() if value is not None or key == "gold"}
    if not (study := studies().get(str(given.get("study", DEFAULT_STUDY)))):
        raise InputError(f'{place}: "study" must be {" or ".join(studies())}.')
    return validated(study.Row, given, place, "`abstain-gguf report --help` lists the keys of a row.")
