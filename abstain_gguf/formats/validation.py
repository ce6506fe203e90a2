"""Checking what comes from a file against a typed record."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from abstain_gguf.core import InputError

_BRANCH = re.compile(r"str|int|.*\]")  # of a union, which pydantic names as if it were a key


def validated[T](kind: type[T], value: Any, place: str, remedy: str = "", *, options: bool = False) -> T:
    """`value` as a `kind`. The first fault is an error that names `place` and the key."""
    try:
        return cast("T", _adapter(kind).validate_python(value))
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
    key = ".".join(str(step) for step in fault["loc"] if not _BRANCH.fullmatch(str(step)))
    key = key and (f"--{key.replace('_', '-')}" if options else f'"{key}"')
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if fault["type"] == "missing":
        reason = f"there is no {key}"
    elif fault["type"] == "extra_forbidden":
        reason = f"{key} is unknown"
    elif key:
        reason = f"{key} {reason}, not {repr(fault['input'])[:60]}"
    raise InputError(f"{place}: {reason}. {remedy}".strip())


class _Versioned(BaseModel):
    format: Annotated[int, Field(ge=1, strict=True)]


def check_format(document: Any, path: Path, newest: int, remedy: str) -> None:
    """Refuse a stored file from a later release."""
    if (found := validated(_Versioned, document, str(path), remedy).format) > newest:
        raise InputError(
            f"{path} is in format {found}, and this version reads up to format {newest}. Upgrade it."
        )


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
