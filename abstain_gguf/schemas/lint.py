"""Finding the parts of a tool list that force a model to invent values, and writing the list without them."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from abstain_gguf.formats.definitions import ToolEntry, standard_types
from abstain_gguf.schemas.harden import (
    Argument,
    arguments,
    fillable,
    harden,
    language,
    reasoning_field,
    to_ask_for,
    undeclared,
)
from abstain_gguf.schemas.nodes import Schema, SchemaError, listed, parts, walk
from abstain_gguf.schemas.nulls import admits_null, null_meaning
from abstain_gguf.schemas.roles import user_supplies
from abstain_gguf.schemas.standard import MISTYPED, standardise, validator
from abstain_gguf.schemas.targets import Target, loses_its_type, refused, target_of, unions, without_union

# What `fix` mends.
RULES = {
    "no-way-out": "is required and cannot be null, so a missing value must be invented",
    "nullable-ignored": 'has "nullable": true, which is not JSON Schema, so its target will not allow null',
    "null-unexplained": "may be null, but its description does not say when",
    "type-dropped": "has its type in a keyword that its target drops, and needs a plain list of types",
    "reasoning-optional": "is optional, so the model can skip it",
    "reasoning-not-first": "comes after other arguments, too late to inform them",
    "reasoning-missing": "has no reasoning field",
}
_TAKEN = "already gives null a meaning, or refuses it, so null cannot stand for a missing value"
# Under these, a key that is there but null still counts as there, and so changes which branch applies.
_CONDITIONS = ("oneOf", "not", "if", "then", "else", "dependentSchemas")


@dataclass(frozen=True)
class Finding:
    """One fault of one tool. `argument` is empty where it concerns the whole schema."""

    tool: str
    argument: str
    rule: str
    message: str

    def __str__(self) -> str:
        return f"{'.'.join(filter(None, (self.tool, self.argument)))} {self.message} [{self.rule}]"


@dataclass(frozen=True)
class Linter:
    """`target` overrules what the list's form implies. `reasoning_first` demands a reasoning field."""

    target: str | None = None
    reasoning_first: bool = False

    def findings(self, entries: Sequence[ToolEntry]) -> list[Finding]:
        """The faults of every tool, in order."""
        found = []
        spare = self._spare_unions(entries)
        for entry in (entry for entry in entries if entry.schema):
            name, target = entry.tool.name, target_of(entry, self.target)
            try:
                faults = list(dict.fromkeys(self._faults(entry, target)))
            except (SchemaError, RecursionError) as error:
                faults = [("", "unchecked", f"cannot be checked: {error}")]
            for argument, rule, message in faults:
                if spare <= 0 and _is_limited(entry, target) and rule in ("no-way-out", "nullable-ignored"):
                    rule, message = "over-limit", f"{message}, and {_limit(target)}"
                found.append(Finding(name, argument, rule, message))
        if spare < 0:
            entry = next(entry for entry in entries if _is_limited(entry, target_of(entry, self.target)))
            message = f"is in a list with {-spare} too many unions: {_limit(target_of(entry, self.target))}"
            found.append(Finding(entry.tool.name, "", "over-limit", message))
        return found

    def fix(self, entries: Sequence[ToolEntry], found: Sequence[Finding]) -> list[Finding]:
        """Mend what was `found`, within the document. Returns a finding for each result that was unsound."""
        spare, unsound = self._spare_unions(entries), []
        for entry in entries:
            faults = [each for each in found if each.tool == entry.tool.name and each.rule in RULES]
            if not faults or not entry.schema:
                continue
            target, hardened = target_of(entry, self.target), entry.schema
            names = [each.argument for each in faults if not each.rule.startswith("reasoning")]
            for count in range(len(names), -1, -1):  # as many as the target has room for
                hardened = self._hardened(entry, entry.schema, target, names[:count])
                added = (unions(hardened) - unions(entry.schema)) * _is_limited(entry, target)
                if added <= max(spare, 0):
                    break
            try:
                _verify(entry.schema, hardened, names[:count])
            except SchemaError as error:
                unsound.append(Finding(entry.tool.name, "", "unchecked", f"is left as it was: {error}"))
            else:
                entry.rewrite(hardened)
                spare -= added
        return unsound

    def _spare_unions(self, entries: Sequence[ToolEntry]) -> int:
        targets = [(entry, target_of(entry, self.target)) for entry in entries]
        limited = [(entry, target) for entry, target in targets if _is_limited(entry, target)]
        limit = min((target.max_unions or 0 for _, target in limited), default=0)
        return limit - sum(unions(entry.schema) for entry, _ in limited)

    def _hardened(self, entry: ToolEntry, schema: Schema, target: Target, names: Sequence[str]) -> Schema:
        schema = copy.deepcopy(schema)
        for argument in arguments(schema):
            if argument.name in names and loses_its_type(argument.schema, target):
                argument.properties[argument.name] = without_union(argument.schema)
        return harden(
            schema,
            language(entry.tool.description, schema),
            reasoning_first=self.reasoning_first or reasoning_field(schema) is not None,
            only=names,
            target=target,
            # Strict modes refuse `maxLength`, and Anthropic's client can turn one on for any tool.
            bounded=not entry.is_strict and "maxLength" not in target.refuses,
        )

    def _faults(self, entry: ToolEntry, target: Target) -> Iterator[tuple[str, str, str]]:
        schema = entry.schema or {}
        standard, caveats = standardise(entry.tool.parameters or {})
        for caveat in caveats:
            if caveat.remark.startswith(MISTYPED):
                yield caveat.field, "unchecked", f"has {caveat.keyword}, which {caveat.remark}"
        asked, conditional = to_ask_for(schema, entry.tool.description), _conditional(standard)
        for argument in fillable(schema):
            if not user_supplies(argument.name, argument.schema, schema):
                continue
            if argument.name not in asked:
                yield argument.name, "null-taken", _TAKEN
            elif (rule := _null_fault(argument, schema, target)) and argument.name in conditional:
                keyword = conditional[argument.name]
                yield argument.name, "unchecked", f"is named under {keyword}, whose meaning null would change"
            elif rule:
                yield argument.name, rule, RULES[rule]
        for name, rule in self._reasoning_faults(schema):
            yield name, rule, RULES[rule]
        for name in undeclared(schema):
            yield name, "unchecked", "is required, but is not among the properties"
        for field, keyword in refused(schema, target) if entry.is_strict else ():
            yield field, "keyword-refused", f"has {keyword}, which {target.name}'s strict mode refuses"

    def _reasoning_faults(self, schema: Schema) -> Iterator[tuple[str, str]]:
        if reasoning := reasoning_field(schema):
            if not reasoning.required:
                yield reasoning.name, "reasoning-optional"
            if next(iter(reasoning.properties)) != reasoning.name:
                yield reasoning.name, "reasoning-not-first"
        elif self.reasoning_first:
            yield "", "reasoning-missing"


def left_to_the_model(entries: Sequence[ToolEntry]) -> int:
    """How many required arguments are not checked, because the model is meant to write or choose them."""
    total = 0
    for schema in filter(None, (entry.schema for entry in entries)):
        with suppress(SchemaError, RecursionError):  # which is a finding
            total += sum(not user_supplies(each.name, each.schema, schema) for each in fillable(schema))
    return total


def _null_fault(argument: Argument, root: Schema, target: Target) -> str | None:
    if not admits_null(argument.schema, root, nullable=target.null == "nullable"):
        return "nullable-ignored" if admits_null(argument.schema, root) else "no-way-out"
    if loses_its_type(argument.schema, target):
        return "type-dropped"
    return None if null_meaning(argument.schema, root) else "null-unexplained"


def _conditional(root: Schema) -> dict[str, str]:
    """The arguments that a condition on the whole object names, and its keyword."""
    found: dict[str, str] = {}
    for part in parts(root, root):
        for keyword in filter(part.__contains__, _CONDITIONS):
            members: Any = part[keyword]
            members = list(members.values()) if keyword == "dependentSchemas" else members
            for node in (
                inner for member, field in walk(members) if not field for inner in parts(member, root)
            ):
                found |= dict.fromkeys(
                    [*listed(node.get("required")), *(node.get("properties") or ())], keyword
                )
    return found


def _verify(before: Schema, after: Schema, names: Sequence[str]) -> None:
    """Have jsonschema confirm that the schema is valid, and that null is newly allowed for `names` alone."""
    was, now = _taking_null(before), _taking_null(after)
    for name, takes in was.items():
        if now[name] != (takes or name in names):
            raise SchemaError(f"the rewrite would {'allow' if now[name] else 'not allow'} null for {name!r}")


def _taking_null(schema: Schema) -> dict[str, bool]:
    standard = standardise(standard_types(schema))[0]
    check, verdicts = validator(standard), dict[str, bool]()
    for argument in arguments(standard):
        takes = check.evolve(schema=argument.schema).is_valid(None)
        verdicts[argument.name] = verdicts.get(argument.name, True) and takes
    return verdicts


def _is_limited(entry: ToolEntry, target: Target) -> bool:
    return entry.is_strict and target.max_unions is not None


def _limit(target: Target) -> str:
    return f"{target.name}'s strict mode allows {target.max_unions} unions in a request"
