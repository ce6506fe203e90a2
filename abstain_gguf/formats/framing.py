"""The text around a tool list: JSON, JSON Lines, YAML or a captured stream. It is written back as it came."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal

lazy from ruamel.yaml import YAML
lazy from ruamel.yaml.comments import CommentedMap, CommentedSeq, TaggedScalar
lazy from ruamel.yaml.constructor import RoundTripConstructor
lazy from ruamel.yaml.error import YAMLError
lazy from ruamel.yaml.scalarbool import ScalarBoolean
lazy from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from abstain_gguf.core import InputError
from abstain_gguf.formats.documents import json_values, parse_json

type Form = Literal["json", "jsonl", "yaml", "events"]

SUFFIXES: dict[str, Form] = {".json": "json", ".jsonl": "jsonl", ".yaml": "yaml", ".yml": "yaml"}
MAX_YAML_NODES = 1_000_000  # aliases can multiply a small file

_STREAM = re.compile(r"\s*(?:HTTP/\S+ 2\d\d\b|(?:event|data|id|retry)?:)")  # `curl -i` keeps the headers
_DATA = re.compile(r"^(data: ?)(\S.*(?:\ndata:.*)*)", re.MULTILINE)  # one event's, which may take many lines
_YAML = re.compile(r"(?:\s*#.*\n)*\s*(?:---|- |tools:\s)")


@dataclass(frozen=True)
class Framed:
    """A parsed file. Several lines or events become one list."""

    text: str
    form: Form
    document: Any


def unframed(text: str, path: Path) -> Framed:
    if SUFFIXES.get(path.suffix.lower()) == "yaml" or _YAML.match(text):
        return Framed(text, "yaml", _from_yaml(text, path))
    form: Form
    if _STREAM.match(text) and (events := _DATA.findall(text)):
        form = "events"
        values = [
            parse_json(data.replace("\ndata:", "\n"), f"{path}, event {number}")
            for number, (_, data) in enumerate(events, 1)
        ]
    elif text.strip() and not text.lstrip().startswith(("[", "{")):
        start = text.strip().partition("\n")[0][:80]
        raise InputError(
            f"{path} is not a JSON tool list: it starts with {start!r}. If it is YAML, name it .yaml. "
            "If it was captured from a server, the capture failed; capture it again."
        )
    else:
        values = [value for _, value in json_values(text, path)]
        form = "jsonl" if len(values) > 1 else "json"
    return Framed(text, form, values[0] if len(values) == 1 else values)


def reframed(original: Framed, form: Form) -> str:
    """The document as it now is. In its own form, it keeps the text's indentation, escapes and comments."""
    text, document = original.text if form == original.form else "", original.document
    escaped = text.isascii() and re.search(r"\\u(?!00[0-7])[0-9a-fA-F]{4}", text) is not None
    separators = (",", ":") if re.match(r'[^"]*"[^"]*":\S', text) else None

    def one_line(value: Any) -> str:
        return json.dumps(value, ensure_ascii=escaped, separators=separators)

    if form == "yaml":
        return _to_yaml(text, document)
    if form == "events":
        values = iter(document if len(_DATA.findall(text)) > 1 else [document])
        return _DATA.sub(lambda event: event[1] + one_line(next(values)), text)
    if form == "jsonl":
        return "".join(
            one_line(each) + "\n" for each in (document if isinstance(document, list) else [document])
        )
    if text and "\n" not in text.strip():
        return one_line(document) + "\n"
    indent = re.search(r"\n([ \t]+)\S", text)
    return json.dumps(document, ensure_ascii=escaped, indent=indent[1] if indent else 2) + "\n"


def _yaml() -> Any:
    """YAML 1.2, in which `no` and `on` are text. So are dates here, since JSON has none."""

    class Constructor(RoundTripConstructor):
        pass

    Constructor.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    yaml = YAML()
    yaml.Constructor, yaml.preserve_quotes, yaml.width = Constructor, True, 1 << 20
    return yaml


def _from_yaml(text: str, path: Path) -> Any:
    try:
        documents = [_plain(each, count()) for each in _yaml().load_all(text) if each is not None]
        written = json.dumps(documents[0] if len(documents) == 1 else documents)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = str(getattr(error, "problem", None) or error).partition("\n")[0][:200]
        raise InputError(
            f"{path}{f', line {mark.line + 1}' if mark else ''} is not valid YAML: {problem}."
        ) from error
    return parse_json(written, str(path))  # for its limits


def _plain(node: Any, nodes: Iterator[int]) -> Any:
    """A copy in JSON's types, in which an alias shares nothing with its anchor."""
    if next(nodes) > MAX_YAML_NODES:
        raise ValueError(f"it expands to more than the limit of {MAX_YAML_NODES:,} values")
    if isinstance(node, dict):
        return {key: _plain(value, nodes) for key, value in node.items()}
    if isinstance(node, list):
        return [_plain(value, nodes) for value in node]
    if isinstance(node, TaggedScalar):
        raise ValueError(f"the tag {node.tag} is not understood")
    return bool(node) if isinstance(node, ScalarBoolean) else node


def _to_yaml(text: str, document: Any) -> str:
    yaml, written = _yaml(), io.StringIO()
    nested = re.search(r"^( *)[^\s#-].*:\n\1( +)- ", text, re.MULTILINE)
    if nested and isinstance(document, dict):  # the library would indent a list at the top too
        yaml.indent(sequence=len(nested[2]) + 2, offset=len(nested[2]))
    old = [each for each in yaml.load_all(text) if each is not None] or [None]
    new = document if len(old) > 1 else [document]
    yaml.dump_all([_updated(*both) for both in zip(old, new, strict=True)], written)
    return written.getvalue()


def _updated(old: Any, new: Any) -> Any:
    """`new`, made of the parts of `old` that are unchanged, with the comments of those that are not."""
    spelt = json.dumps(new, ensure_ascii=False)
    if spelt.isprintable() and spelt == json.dumps(_plain(old, count()), ensure_ascii=False):
        return old
    fresh: Any
    if isinstance(new, dict):
        known = old if isinstance(old, dict) else {}
        fresh = CommentedMap((_updated(None, key), _updated(known.get(key), new[key])) for key in new)
    elif isinstance(new, list):
        members = dict(enumerate(old if isinstance(old, list) else ()))
        fresh = CommentedSeq(_updated(members.get(at), each) for at, each in enumerate(new))
    else:  # only within double quotes can a control character be escaped
        return new if not isinstance(new, str) or new.isprintable() else DoubleQuotedScalarString(new)
    if type(old) is type(fresh):
        fresh.ca.comment = old.ca.comment
        fresh.ca.items.update(old.ca.items)
        if old.fa.flow_style():
            fresh.fa.set_flow_style()
    return fresh
