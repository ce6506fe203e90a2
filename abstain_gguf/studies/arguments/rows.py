"""A row of the arguments study, and its scores."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from abstain_gguf.core import InputError, Item, Json
from abstain_gguf.schemas.nodes import SchemaError
from abstain_gguf.studies.arguments import CONDITIONS
from abstain_gguf.studies.arguments.reading import Filling, read_filling
from abstain_gguf.studies.frame import place_of
from abstain_gguf.studies.rows import Row


class ArgumentsRow(Row):
    request: str
    tool: str
    description: str
    parameters: Json
    expected: Annotated[Json, Field(min_length=1)]
    prompts: dict[str, str]
    grammars: dict[str, str]
    tokens: dict[str, int]
    truncated: list[str]
    caveats: list[str]
    masked_null: dict[str, float] | None = None

    @model_validator(mode="after")
    def _has_outputs(self) -> Self:
        outputs = self.model_extra or {}
        for name in [name for name in CONDITIONS if name in outputs] or ["required"]:
            if not (isinstance(outputs.get(name), str) and name in self.tokens and name in self.prompts):
                raise ValueError(f'it lacks the output, tokens or prompt of "{name}". Run it again')
        return self


def item_columns(item: Item) -> Json:
    (tool,) = item.tools
    return {
        "tool": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "expected": item.expected,
    }


def fillings(row: Json) -> dict[str, Filling]:
    """A row's outputs, scored."""
    try:
        return {name: read_filling(row, name) for name in CONDITIONS if name in row}
    except SchemaError as error:
        raise InputError(f"{place_of(row)}: the schema of {row['tool']!r} was refused: {error}.") from None
