"""Whether the user must supply an argument, or the model is meant to write or choose it.

`lint` hardens the first kind, and the router grounds it. `"x-source"` in an argument's schema overrules.
"""

import re
from collections.abc import Mapping
from typing import Any

from abstain_gguf.schemas.nodes import SchemaError, parts, types

SOURCE = "x-source"
# The last word of a name for text that is composed, and not copied.
_COMPOSED = re.compile(
    r"q|quer(y|ies)|search|keywords?|terms?|topic|question|prompt|instructions?|message|msg|body|text|contents?"
    r"|title|subject|summary|description|details?|comment|notes?|memo|reason|feedback|caption|reply|answer"
    r"|reasoning|thoughts?|expression|equation|formula|function|sql|command|script|pattern|regex|filter"
    r"|검색어|질문|메시지|본문|내용|제목|요약|설명|메모|사유|이유"
)


def words_of(name: str) -> list[str]:
    """The words of a name in snake_case, camelCase or any mix."""
    return re.findall(
        r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).lower()
    )


def user_supplies(name: str, node: Any, root: Mapping[str, Any]) -> bool:
    """The model chooses among listed values and between true and false, and writes queries and messages."""
    found = parts(node, root)
    for source in (part[SOURCE] for part in found if SOURCE in part):
        if source not in ("user", "model"):
            raise SchemaError(f'the "{SOURCE}" of {name!r} must be "user" or "model"')
        return bool(source == "user")
    kinds = {str(kind).lower() for part in found for kind in types(part)} - {"null"}
    if kinds == {"array"} and not any("enum" in part for part in found):
        found += [inner for part in found for inner in parts(part.get("items"), root)]
        kinds = {str(kind).lower() for part in found for kind in types(part)} - {"null", "array"}
    if any("enum" in part or "const" in part for part in found) or kinds in ({"boolean"}, {"bool"}):
        return False
    is_text = kinds <= {"string", "str"} and not any("format" in part or "pattern" in part for part in found)
    return not (is_text and _COMPOSED.fullmatch("".join(words_of(name)[-1:])))


def is_composed(name: str, node: Any, root: Mapping[str, Any]) -> bool:
    """Whether the model writes it freely, and does not choose it from a list."""
    found = parts(node, root)
    found += [inner for part in found for inner in parts(part.get("items"), root)]
    chosen = any(
        "enum" in part or "const" in part or "bool" in str(part.get("type")).lower() for part in found
    )
    return not chosen and not user_supplies(name, node, root)
