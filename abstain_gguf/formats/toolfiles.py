"""Tool lists as they come: OpenAI, Anthropic, Gemini, Bedrock, MCP, BFCL, a request, or a map of names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abstain_gguf.core import InputError, Json, Tool
from abstain_gguf.formats.columns import folded
from abstain_gguf.formats.definitions import SCHEMA_KEYS, ToolEntry, read_definition
from abstain_gguf.formats.documents import notify, parse_json, read_text
from abstain_gguf.formats.framing import Framed, unframed
from abstain_gguf.formats.spelling import bare, meant

MAX_BYTES = 32 * 2**20
MAX_TOOLS = 2_000

# Keys are spelt here as `bare` gives them, so that camelCase and snake_case are one.
_LISTS = ("tools", "functions", "functiondeclarations")
_WRAPPERS = ("function", "custom", "toolspec")
_ENVELOPES = ("result", "body", "request", "data", "toolconfig", "config")
_ERROR_TEXTS = {"error", "errors", "errordescription", "errormessage", "detail", "message", "msg"}
_ERROR_KEYS = _ERROR_TEXTS | {
    "jsonrpc", "id", "type", "title", "code", "errorcode", "errortype", "status", "statuscode", "requestid",
    "instance", "path", "timestamp", "documentationurl", "success", "ok", "object", "param", "reason",
}  # fmt: skip
# Gemini and Bedrock name a hosted tool by its only key.
_HOSTED = {
    "codeexecution", "computeruse", "enterprisewebsearch", "exaaisearch", "filesearch", "googlemaps",
    "googlesearch", "googlesearchretrieval", "mcpservers", "parallelaisearch", "retrieval", "urlcontext",
    "systemtool",
}  # fmt: skip
_HOSTED_BY_ANTHROPIC = re.compile(r".*_\d{8}|tool_search_tool_.*")  # these have names too


@dataclass(frozen=True)
class ToolFile:
    source: Framed
    entries: tuple[ToolEntry, ...]


def read_tools(paths: Sequence[Path], abstain_word: str | None = None) -> tuple[Tool, ...]:
    """The tools of all the files, in order."""
    return checked_tools([entry for path in paths for entry in read_tool_file(path).entries], abstain_word)


def read_tool_file(path: Path) -> ToolFile:
    """One file's document and tools."""
    source = unframed(read_text(path, MAX_BYTES), path)
    entries = tool_entries(source.document, str(path))
    if not entries:
        raise InputError(f"{path} lists no tools.")
    checked_tools(entries)
    return ToolFile(source, entries)


def parse_tools(value: Any, place: str, abstain_word: str | None = None) -> tuple[Tool, ...]:
    """The tools in a parsed value of any of the formats, checked. There may be none."""
    return checked_tools(tool_entries(value, place), abstain_word)


def tool_entries(value: Any, place: str) -> tuple[ToolEntry, ...]:
    """The entries in a parsed value of any of the formats."""
    entries: list[ToolEntry] = []
    finder = _Finder(place)
    for raw, name, path in finder.within(value, ()):
        entries.append(read_definition(raw, name, path, f"{place}, tool {len(entries) + 1}"))
        if len(entries) > MAX_TOOLS:
            raise _too_many(entries[-1])
    if finder.has_more_pages:
        notify(f"{place} is one page of a list that has more pages. Give every page as a file.")
    return tuple(entries)


def checked_tools(entries: Iterable[ToolEntry], abstain_word: str | None = None) -> tuple[Tool, ...]:
    """The tools, once it is sure that every answer would name just one thing."""
    seen: dict[str, ToolEntry] = {}
    for entry in entries:
        name = entry.tool.name
        if name in seen:
            raise InputError(
                f"{entry.place}: the name {name!r} is already taken by {seen[name].place}. Rename one."
            )
        if abstain_word:
            check_name(name, abstain_word, entry.place)
        seen[name] = entry
        if len(seen) > MAX_TOOLS:
            raise _too_many(entry)
    return tuple(entry.tool for entry in seen.values())


def check_name(name: str, abstain_word: str, place: str) -> None:
    """Refuse a tool whose name would read as abstaining."""
    if folded(name) == folded(abstain_word):
        raise InputError(
            f"{place}: the tool {name!r} is named like the abstain word {abstain_word!r}. "
            "Rename it, or choose another word with --abstain-word."
        )


def is_plain_word(name: str) -> bool:
    """Whether a name could turn up in a sentence by chance, as `search` or `Now` can."""
    return name.isalpha() and name[1:] == name[1:].lower()


type _Found = Iterator[tuple[Any, str | None, tuple[str, ...]]]


@dataclass
class _Finder:
    """Yields each definition, with its name if a map gives that, and the keys that lead to it."""

    place: str
    has_more_pages: bool = False

    def within(self, value: Any, path: tuple[str, ...]) -> _Found:
        if isinstance(value, dict):
            yield from self._object(value, path, listed=bool(path) and path[-1] in _WRAPPERS)
        elif not isinstance(value, list):
            raise InputError(f"{self.place}: the tools must be a JSON list or object.")
        else:
            for each in value:
                if isinstance(each, str) and each.lstrip().startswith("{"):  # as in When2Call
                    yield from self._object(parse_json(each, self.place), (*path, "string"), listed=True)
                elif isinstance(each, dict):
                    yield from self._object(each, path, listed=True)
                elif each is not None:
                    yield {"name": each} if isinstance(each, str) else each, None, path

    def _object(self, value: dict[str, Any], path: tuple[str, ...], *, listed: bool) -> _Found:
        keys = {bare(key): inner for key, inner in value.items() if inner is not None}
        said = [keys[key] for key in keys if key in _ERROR_TEXTS and keys[key]]
        if said and keys.keys() <= _ERROR_KEYS:
            raise InputError(
                f"{self.place} holds a server's error and no tools: {str(said[0])[:200]}. Capture it again."
            )
        if "jsonrpc" in keys and not (isinstance(keys.get("result"), dict) and "tools" in keys["result"]):
            return  # the rest of an MCP session: requests, notifications and other replies
        if "tools" in keys or "nextcursor" in keys:
            self.has_more_pages = bool(keys.get("nextcursor"))
        hosted = [key for key in value if bare(key) in _HOSTED and bare(key) in keys] if listed else []
        holders = _holders(keys)
        if not listed and _is_map_of_names(value, keys):
            for name, about in value.items():
                yield about if isinstance(about, dict) else {"description": about}, name, path
        elif holders or (hosted and "name" not in keys):
            self._leave_out(hosted)
            self._refuse_a_mistyped_list(value, holders)
            for key in holders:
                if key in _WRAPPERS and isinstance(keys[key], dict):
                    _refuse_stranded_keys(value, key, self.place)
                yield from self.within(keys[key], (*path, key))
        elif _is_hosted(keys):
            self._leave_out([keys["type"]])
        elif (listed or "name" in keys) and keys.keys() != {"cachepoint"}:
            yield value, None, path
        elif value and not listed:
            self._refuse_a_mistyped_list(value, ())
            raise InputError(
                f"{self.place} holds no tools, only {', '.join(repr(key[:40]) for key in list(value)[:8])}. "
                "Give a list of them, or an object with a 'tools' key."
            )

    def _leave_out(self, hosted: Iterable[str]) -> None:
        for kind in hosted:
            notify(f"{self.place}: leaving out the hosted tool {kind!r}, which its provider defines.")

    def _refuse_a_mistyped_list(self, value: dict[str, Any], holders: Sequence[str]) -> None:
        for key, inner in value.items():
            is_unread = isinstance(inner, list) and bare(key) not in holders
            if is_unread and (right := meant(key, ("tools", "functions", "functionDeclarations"))):
                raise InputError(f"{self.place}: {key[:40]!r} is unknown. Did you mean {right!r}?")


def _holders(keys: dict[str, Any]) -> list[str]:
    """The keys that lead to tools. A tool may have a key like any of them, such as `body`."""
    if "name" in keys and keys.keys() & set(SCHEMA_KEYS):
        return []
    held = [key for key, inner in keys.items() if isinstance(inner, (dict, list))]
    envelopes = [] if "name" in keys else [key for key in _ENVELOPES if key in held][:1]
    return [key for key in held if key in _LISTS + _WRAPPERS] or envelopes


def _refuse_stranded_keys(value: dict[str, Any], wrapper: str, place: str) -> None:
    """A brace in the wrong place leaves the schema beside `function`, where no API looks for it."""
    inside = next({bare(key) for key in inner} for name, inner in value.items() if bare(name) == wrapper)
    for key in value:
        if bare(key) in (*SCHEMA_KEYS, "description", "required") and value[key] and bare(key) not in inside:
            raise InputError(f"{place}: {key!r} is beside {wrapper!r}, where it is not read. Move it inside.")


def _is_hosted(keys: dict[str, Any]) -> bool:
    kind = keys.get("type")
    if not isinstance(kind, str) or kind in ("function", "custom"):
        return False
    return "name" not in keys or bool(_HOSTED_BY_ANTHROPIC.fullmatch(kind))


def _is_map_of_names(value: dict[str, Any], keys: dict[str, Any]) -> bool:
    if isinstance(keys.get("name"), str) and (len(keys) == 1 or keys.keys() & {"description", *SCHEMA_KEYS}):
        return False  # a single tool
    if any(isinstance(keys.get(key), dict) and "name" in map(bare, keys[key]) for key in _WRAPPERS):
        return False
    return not keys.keys() >= {"model", "input"} and all(
        isinstance(about, str | None)
        or (isinstance(about, dict) and {bare(key) for key in about} & {"description", *SCHEMA_KEYS})
        for about in value.values()
    )


def _too_many(entry: ToolEntry) -> InputError:
    return InputError(f"{entry.place} is past the limit of {MAX_TOOLS:,} tools. Split or trim the list.")


def tool_json(tool: Tool) -> Json:
    """What `parse_tools` reads back as this tool."""
    schema = {} if tool.parameters is None else {"parameters": tool.parameters}
    return {"name": tool.name, "description": tool.description, **schema}
