"""Checking what comes from a file against a typed record."""

import re
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeAliasType, cast, get_args, get_type_hints, is_typeddict

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from abstain_gguf.core import InputError

_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")  # of a model, and of a dataclass
_BRANCH = re.compile(r"str|int|.*\]")  # of a union, which pydantic names as if it were a key


def validated[T](kind: type[T], value: Any, place: str, remedy: str = "", *, options: bool = False) -> T:
    """`value` as a `kind`. The first fault is an error that names `place` and the key."""
    try:
        return cast("T", _adapter(kind).validate_python(value))
    except ValidationError as error:
        faults = error.errors(include_url=False)
    # A mistyped key is also a missing one, and only the first of those can be explained.
    fault = min(faults, key=lambda each: each["type"] not in _UNKNOWN)

    def spelt(*steps: int | str) -> str:
        key = ".".join(str(step) for step in steps if not _BRANCH.fullmatch(str(step)))
        return key and (f"--{key.replace('_', '-')}" if options else f'"{key}"')

    key = spelt(*fault["loc"])
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if fault["type"] == "missing":
        reason = f"there is no {key}."
    elif fault["type"] in _UNKNOWN:
        *above, typed = fault["loc"]
        known = _keys(kind, above)
        right = get_close_matches(str(typed)[:100].lower(), known, n=1)
        hint = f"Did you mean {spelt(*right)}?" if right else f"The keys are {', '.join(known)}."
        reason = f"{key} is unknown. {hint}"
    elif fault["type"] == "path_type":
        reason = f"{key} should be a path, not {repr(fault['input'])[:60]}."
    else:
        reason = f"{key} {reason}, not {repr(fault['input'])[:60]}." if key else f"{reason}."
    raise InputError(f"{place}: {reason} {remedy}".strip())


def _keys(kind: Any, steps: Sequence[int | str]) -> list[str]:
    """The keys of the record that `steps` lead to. A step that names no field is an index or a branch."""
    fields = _fields(kind)
    for step in map(str, steps):
        fields = _fields(fields[step]) if step in fields else fields
    return list(fields)


def _fields(kind: Any) -> dict[str, Any]:
    """The fields of a record, or of the records in a union or a container."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {field.alias or name: field.annotation for name, field in kind.model_fields.items()}
    if is_dataclass(kind) or is_typeddict(kind):
        return get_type_hints(kind)
    inner = [kind.__value__] if isinstance(kind, TypeAliasType) else get_args(kind)
    return {name: field for each in inner for name, field in _fields(each).items()}


class _Versioned(BaseModel):
    format: Annotated[int, Field(ge=1, strict=True)]


def check_format(document: Any, path: Path, newest: int, remedy: str) -> None:
    """Refuse a stored file from a later release."""
    if (found := validated(_Versioned, document, str(path), remedy).format) > newest:
        raise InputError(
            f"{path} is in format {found}, and this version reads up to format {newest}. Upgrade it."
        )


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
