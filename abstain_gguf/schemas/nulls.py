"""Whether an argument can be null, and what its tool takes that to mean."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal
from unicodedata import normalize

from abstain_gguf.schemas.nodes import description, listed, parts, target, types

type Meaning = Literal["missing", "taken"] | None

_NULL = re.compile(
    r"(?<![a-z_])(?:null|nil)s?(?![a-z_])(?![- ](?:terminat|byte|char|hypothes))|널\s?값", re.I
)
_NONE = re.compile(r"(?<=\w )None\b|[`'\"]None\b|^None (?:to|for|means|\w+s )")  # Python's word for it
_MISSING = re.compile(
    r"(?:\bnot|n['’]t|\bnever) (?:\w+ ){0,2}?(?:g[ia]v|provid|stat|specif|mention|suppl|sa[iy]|know|sure)"
    r"|\b(?:unknown|unsure|unclear|unspecified|missing|absent|omit\w*|left (?:it )?out|gave no(?:ne)?)\b"
    r"|\b(?:no \w+(?: \w+)?|none) (?:is |was )?(?:given|provided|stated|specified|mentioned)"
    r"|(?:없|않|모[르를름])\w? ?(?:으?면|때|경우|시)",
    re.I,
)
_EFFECT = re.compile(
    r"\b(?:delet|clear|remov|reset|unset|eras|unassign|disabl|default|keep|unchanged|error|fail|reject|invalid)"
    r"|\b(?:all|every|current|latest|will|used|uses)\b"
    r"|(?:\bnever|not|n['’]t) (?:be |pass |use |send )?\W?null|non-?null"
    r"|삭제|제거|초기화|기본|전체|유지|오류",
    re.I,
)
# These say only that it is possible.
_BARE = re.compile(r"\b(?:or|(?:may|can) (?:also )?be) \W?(?:null|none|nil)\W*$", re.I)


def admits_null(node: Any, root: Mapping[str, Any], *, nullable: bool = True) -> bool:
    """Whether a grammar for `node` lets the model write `null`. `nullable` counts OpenAPI's keyword."""
    verdicts: dict[int, bool] = {}

    def admits(part: Any) -> bool:
        if not isinstance(part, dict):
            return part is True
        if id(part) not in verdicts:
            verdicts[id(part)] = (nullable and part.get("nullable") is True) or (
                any(str(kind).lower() in ("null", "any") for kind in types(part) or ["any"])
                and None in listed(part.get("enum", [None]))
                and part.get("const") is None
                and ("$ref" not in part or admits(target(part["$ref"], root)))
                and all(map(admits, listed(part.get("allOf"))))
                and all(any(map(admits, listed(part[key]))) for key in ("anyOf", "oneOf") if key in part)
            )
        return verdicts[id(part)]

    parts(node, root)  # refuses a circular reference
    return admits(node)


def null_meaning(node: Any, root: Mapping[str, Any]) -> Meaning:
    """`missing` if the description gives null for a value that the user left out, and for nothing else.

    Whatever else it says of null counts as `taken`: to mistake "null deletes it" for a way out loses data.
    """
    found = parts(node, root)
    if any("not" in part and _names_null(part["not"], root) for part in found):
        return "taken"
    text = "\n".join(map(description, found))
    meanings = set(map(_meaning, _about_null(text, python=admits_null(node, root))))
    return "taken" if "taken" in meanings else "missing" if "missing" in meanings else None


def taken_by_the_tool(text: str, names: Collection[str], nullable: Collection[str]) -> set[str]:
    """The arguments whose null a tool's own description gives a use: those it names, or else `nullable`."""
    taken: set[str] = set()
    for sentence in _about_null(text, python=bool(nullable)):
        if _meaning(sentence) == "taken" and not re.match(r"\W*returns?\b", sentence, re.I):
            named = {name for name in names if re.search(rf"\b{re.escape(name)}(?![a-z_])", sentence, re.I)}
            taken |= named or set(nullable)
    return taken


def _names_null(node: Any, root: Mapping[str, Any]) -> bool:
    return any(
        "null" in types(part) or None in listed(part.get("enum")) or part.get("const", 0) is None
        for part in parts(node, root)
    )


def _about_null(text: str, *, python: bool) -> Iterator[str]:
    for sentence in re.split(r"(?<=[.!?。])\s+|\n", normalize("NFC", text)):
        if _NULL.search(sentence) or (python and _NONE.search(sentence)):
            yield sentence


def _meaning(sentence: str) -> Meaning:
    if _EFFECT.search(sentence):
        return "taken"
    return "missing" if _MISSING.search(sentence) else None if _BARE.search(sentence) else "taken"
