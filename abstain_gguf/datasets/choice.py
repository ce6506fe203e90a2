"""Which items the user asked for."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from abstain_gguf.core import ABSTAIN_WORD, InputError
from abstain_gguf.formats.languages import language_code


def _several(value: Any) -> Any:
    return (value,) if isinstance(value, str | PathLike) else value or ()


def _one(value: Any) -> Any:
    """`tools` takes a list of files, so a list of one is natural beside it."""
    value = value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
    if not isinstance(value, str | PathLike | None):
        raise ValueError("should be the path of one file")
    return value and str(value)


type Several[T] = Annotated[tuple[T, ...], BeforeValidator(_several)]  # one value may stand for a list


class SuiteChoice(BaseModel, frozen=True, extra="forbid"):
    """The suite options of `run`. None leaves a choice to the suite's default."""

    suite: Annotated[str | None, BeforeValidator(_one)] = None  # a name or file
    tools: Several[Path] = ()
    requests: Annotated[Path | None, BeforeValidator(_one)] = None
    lang: Several[str] = ()
    pairs: Annotated[int, Field(ge=1)] | None = None
    candidates: Annotated[int, Field(ge=1)] | None = None
    order: Literal["given", "shuffled"] | None = None
    abstain_word: str = ABSTAIN_WORD

    @property
    def langs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(language_code(lang, "--lang") for lang in self.lang))

    def own_file(self, names: Collection[str]) -> Path | None:
        """The user's file of items or of requests, unless one of the suites in `names` was chosen."""
        if self.tools or self.requests:
            if self.suite or not (self.tools and self.requests):
                raise InputError("Give either --suite, or both --tools and --requests.")
            return self.requests
        if not self.suite or self.suite.lower() in names:
            return None
        if not Path(self.suite).exists():
            raise InputError(f"{self.suite} is neither a file nor one of the suites {', '.join(names)}.")
        return Path(self.suite)
