"""Checking and scoring one row of the arguments study."""

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from abstain_gguf.errors import InputError
from abstain_gguf.schemas.nodes import SchemaError
from abstain_gguf.studies.arguments import CONDITIONS
from abstain_gguf.studies.arguments_reading import Filling, read_filling
from abstain_gguf.studies.study import Row

_TEXT = {"type": "string"}
_NEEDED = {
    **dict.fromkeys(("request", "tool", "description"), _TEXT),
    **{key: {"type": "array", "items": _TEXT} for key in ("truncated", "caveats")},
    **{key: {"type": "object", "additionalProperties": _TEXT} for key in ("prompts", "grammars")},
    "parameters": {"type": "object"},
    "expected": {"type": "object", "minProperties": 1},
    "tokens": {"type": "object", "additionalProperties": {"type": "integer"}},
}
# A row can come from a file that someone has edited.
_ROW = Draft202012Validator(
    {
        "required": list(_NEEDED),
        "properties": {
            **_NEEDED,
            **{name: {"type": ["string", "null"]} for name in CONDITIONS},
            "masked_null": {"type": "object", "additionalProperties": {"type": "number"}},
        },
    }
)


def fillings(row: Row, needed: list[str] | None = None) -> dict[str, Filling]:
    """A row's outputs, scored. `needed` names the conditions that it must have."""
    place = f"Item {row['id']!r} of {row['model']}/{row['suite']}/{row['lang']}"
    if error := best_match(_ROW.iter_errors(row)):
        raise InputError(f"{place} is not a row of the arguments study: {error.json_path}: {error.message}.")
    names = needed or [name for name in CONDITIONS if row.get(name) is not None] or ["required"]
    for name in names:
        if row.get(name) is None or name not in row["tokens"] or name not in row["prompts"]:
            raise InputError(f'{place} lacks the output, tokens or prompt of "{name}". Run it again.')
    try:
        return {name: read_filling(row, name) for name in names}
    except SchemaError as error:
        raise InputError(f"{place}: the schema of {row['tool']!r} was refused: {error}.") from None
