"""The tool lists that a router is handed. One that comes again is the same object, and so stays indexed."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from abstain_gguf.core import InputError, Tool
from abstain_gguf.formats.documents import parse_json
from abstain_gguf.formats.toolfiles import parse_tools, read_tools, tool_json

# A file, or what such a file holds: tools in any format that `run --tools` reads.
type Tools = str | os.PathLike[str] | Sequence[Tool | Mapping[str, Any]] | Mapping[str, Any]


class ToolLists:
    def __init__(self, abstain_word: str) -> None:
        self._word = abstain_word
        self._parsed = lru_cache(16)(
            lambda text: parse_tools(parse_json(text, "tools"), "tools", abstain_word)
        )

    def read(self, tools: Tools) -> tuple[Tool, ...]:
        if isinstance(tools, str | os.PathLike):
            tools = read_tools([Path(tools)], self._word)
        if not isinstance(tools, Iterable):
            raise InputError("The tools must be a list, or the path of a file.")
        try:
            return self._parsed(json.dumps(tools, default=_plain))
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"The tools must be made of what JSON can hold: {error}.") from None


def _plain(value: Any) -> Any:
    if isinstance(value, Tool):
        return tool_json(value)
    return dict(value) if isinstance(value, Mapping) else list(value)
