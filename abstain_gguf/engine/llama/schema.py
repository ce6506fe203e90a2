"""A tool's schema as a GBNF grammar, on llama-cpp-python's converter with its faults mended."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from llama_cpp.llama_grammar import SchemaConverter

from abstain_gguf.core import grammar_template
from abstain_gguf.schemas.gbnf import literal, number_range
from abstain_gguf.schemas.narrow import Narrower
from abstain_gguf.schemas.nodes import Schema, SchemaError
from abstain_gguf.schemas.patterns import pattern_gbnf, repeat
from abstain_gguf.schemas.standard import Caveat, standardise

_IN_TEMPLATE = ("space", "char")
_COMMA = '"," space'


@dataclass(frozen=True)
class Compiled:
    """A grammar, and where it falls short of its schema."""

    gbnf: str
    caveats: tuple[Caveat, ...]


def compile_schema(parameters: Mapping[str, Any], field: str = "") -> Compiled:
    """The grammar of a tool's arguments: declared keys only, in their declared order.

    With a `field` it is a value of that name, so that an object which declares no keys may have any.
    """
    try:
        standard, caveats = standardise(parameters)
        narrower = Narrower(standard)
        narrowed = narrower.narrow(standard, field)
        converter = _Converter(narrower.definitions)
        root = converter.visit(narrowed, "arguments")
    except RecursionError:
        raise SchemaError("it is nested too deeply") from None
    gbnf = grammar_template("arguments").substitute(root=root, rules=converter.format_grammar())
    return Compiled(gbnf, tuple(dict.fromkeys(caveats + narrower.caveats)))


class _Converter(SchemaConverter):
    """Takes narrowed schemas. Unions, enums, formats and plain types are left to the library.

    Rules are named by position, never after a key, so that no key can clash with another rule.
    """

    def __init__(self, definitions: Mapping[str, Schema]) -> None:
        super().__init__(prop_order={}, allow_fetch=False, dotall=False, raw_pattern=False)  # type: ignore[no-untyped-call]
        self._names = {ref: f"definition-{index}" for index, ref in enumerate(definitions)}
        for ref, schema in definitions.items():
            name = self._names[ref]
            self._rules[name] = self.visit(schema, f"{name}-body")

    def visit(self, schema: Schema, name: str) -> str:
        def define(expression: str, role: str = "part") -> str:
            return str(self._add_rule(f"{name}-{role}", expression))  # type: ignore[no-untyped-call]

        match schema:
            case {"$ref": ref}:
                return self._names[ref]
            case {"properties": properties, "required": required}:
                members = [
                    f'{self._generate_constant_rule(key)} ":" space {self.visit(value, f"{name}-{index}")}'
                    for index, (key, value) in enumerate(properties.items())
                ]
                body = self._members(members, [key in required for key in properties], name)
                return define(_enclosed("{}", body), "object")
            case {"values": values}:
                key = self.visit({"type": "string"}, name)
                member = f'{key} ":" space {self.visit(values, f"{name}-value")}'
                return define(_enclosed("{}", f"({member} ({_COMMA} {member})*)?"), "map")
            case {"prefixItems": prefix}:
                items = [self.visit(item, f"{name}-{index}") for index, item in enumerate(prefix)]
                return define(_enclosed("[]", f" {_COMMA} ".join(items)), "tuple")
            case {"items": _, "count": (_, 0)}:
                return define(_enclosed("[]", ""), "array")
            case {"items": each, "count": (least, most)}:
                # The library nests a group for each repetition, and llama.cpp stops at 256 groups.
                item = self.visit(each, f"{name}-item")
                more = repeat(define(f"{_COMMA} {item}", "next"), max(least - 1, 0), most and most - 1)
                return define(_enclosed("[]", define(f"{item} {more}", "items") + "?" * (not least)), "array")
            case {"count": (least, most)}:
                return define(_quoted(repeat("char", least, most)), "string")
            case {"pattern": pattern}:
                return define(_quoted(pattern_gbnf(pattern, define)), "string")
            case {"range": (low, high), "type": kind}:
                return define(f"({number_range(low, high, fractions=kind == 'number')}) space", kind)
        return str(super().visit(schema, name))  # type: ignore[no-untyped-call]

    def format_grammar(self) -> str:
        return "\n".join(
            f"{name} ::= {rule}" for name, rule in self._rules.items() if name not in _IN_TEMPLATE
        )

    def _generate_constant_rule(self, value: Any) -> str:
        # Not as \u escapes, which no model writes for Korean.
        return literal(json.dumps(value, ensure_ascii=False)) + " space"

    def _members(self, members: list[str], required: list[bool], name: str) -> str:
        """Members in their declared order. The library would move the optional ones last."""
        if any(required):
            first = required.index(True)
            before = [f"({member} {_COMMA})?" for member in members[:first]]
            after = [
                f"{_COMMA} {member}" if needed else f"({_COMMA} {member})?"
                for member, needed in zip(members[first + 1 :], required[first + 1 :], strict=True)
            ]
            return " ".join([*before, members[first], *after])
        later = ""
        for index, member in reversed(list(enumerate(members))):
            rule = f"{name}-from-{index}"
            self._rules[rule] = f"{member} ({_COMMA} {later})? | {later}" if later else member
            later = rule
        return later and f"{later}?"


def _enclosed(brackets: str, body: str) -> str:
    return f'"{brackets[0]}" space {body} "{brackets[1]}" space'


def _quoted(body: str) -> str:
    return rf'"\"" {body} "\"" space'
