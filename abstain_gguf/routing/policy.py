"""The policy file: a threshold, all that shaped the probabilities it was chosen on, and finding its model."""

import json
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from abstain_gguf.core import InputError, Json, Tool, write_text
from abstain_gguf.deciders import DECIDERS
from abstain_gguf.deciders.rule import Rule
from abstain_gguf.engine.precision import Precision
from abstain_gguf.formats.documents import digest, parse_json, read_text
from abstain_gguf.formats.toolfiles import parse_tools
from abstain_gguf.formats.validation import check_format, validated
from abstain_gguf.models.cache import cache_dir, last_location
from abstain_gguf.models.lock import Kind, find_entry
from abstain_gguf.models.resolve import ModelFile, resolve_model
from abstain_gguf.report.text import inert_json
from abstain_gguf.routing.heads import StoredHead

FORMAT = 3  # each adds keys, whose defaults are what the earlier formats meant
_REMEDY = "Correct it, or write the policy again with `calibrate`."


class PolicyModel(BaseModel, frozen=True, extra="forbid"):
    """Which weights a policy is for. Only the hash identifies them; the rest helps to find the file."""

    name: str
    sha256: str | None
    path: str | None = None  # relative to the policy file

    @classmethod
    def of(cls, file: ModelFile, policy: Path) -> Self:
        """A file of the user's own has its place noted, and one in the cache is found by its name."""
        place = Path(os.path.relpath(file.path, policy.resolve().parent)).as_posix()
        return cls(
            name=file.name, sha256=file.sha256, path=None if file.path.is_relative_to(cache_dir()) else place
        )


class Policy(BaseModel, frozen=True, extra="forbid"):
    """Call the decider's likeliest tool when P(None) is below `threshold`.

    Rows from another engine say nothing of the model's hash, the precision or the prompt. Those are None
    then, and the threshold is for that engine to apply.
    """

    threshold: Annotated[float, Field(ge=0, le=1, strict=True)]
    decider: str = "ranked"
    model: PolicyModel | None  # `embedded` needs one only to fill in arguments
    embedder: PolicyModel | None = None
    precision: Precision | None
    chat_template: str | None  # None for the model's own
    system: str | None = None
    prompt: str | None
    abstain_word: str
    lang: str
    tools: tuple[Tool, ...] | None  # None where the items had lists of their own
    calibration: Json = Field(default_factory=dict)  # the evidence; a starting policy has none
    head: StoredHead | None = None
    seal: str | None = None  # the hash of all the rest, as `calibrate` wrote it

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.decider not in DECIDERS:
            raise ValueError(f'"decider" must be one of {", ".join(DECIDERS)}')
        if self.prompt is not None and not ("{tools}" in self.prompt and "{request}" in self.prompt):
            raise ValueError('"prompt" must hold {tools} and {request}')
        return self

    @property
    def repeatable(self) -> bool:
        """Whether a router here can make the probabilities that the threshold was chosen on."""
        return self.model is None or None not in (self.model.sha256, self.precision, self.prompt)

    @property
    def rule(self) -> Rule:
        return Rule(self.decider, self.threshold, self.lang, self.prompt, self.abstain_word, self.system)

    @cached_property
    def edited(self) -> bool:
        """Whether anything has changed since it was sealed, but for the names and places of its models."""
        return self.seal not in (None, self.fingerprint())

    def fingerprint(self) -> str:
        places = {"name", "path"}
        left_out: Any = {"seal": True, "model": places, "embedder": places}
        # Without defaults, so that a key that is added later breaks no seal.
        return digest(json.dumps(self.model_dump(exclude=left_out, exclude_defaults=True), sort_keys=True))


def write_policy(policy: Policy, path: Path) -> None:
    document = {"format": FORMAT, **policy.model_dump(), "seal": policy.fingerprint()}
    write_text(path, inert_json(json.dumps(document, ensure_ascii=False, indent=2, allow_nan=False)) + "\n")


def read_policy(path: Path) -> Policy:
    document = parse_json(read_text(path), str(path))
    check_format(document, path, FORMAT, "It is not a policy. Make one with `calibrate`.")
    if document.pop("format") == FORMAT:  # so that taking the seal off is an edit too
        document["seal"] = document.get("seal") or ""
    policy = validated(Policy, document, str(path), _REMEDY)
    parse_tools([{"name": tool.name} for tool in policy.tools or ()], str(path), policy.abstain_word)
    return policy


def find_model(
    wanted: PolicyModel, policy: Path, given: str | Path | None = None, kind: Kind = "model"
) -> ModelFile:
    """The model that is `given`, or else the first file that has the wanted hash."""
    other = None
    for spec in [given] if given is not None else _places(wanted, policy.resolve().parent, kind):
        found = resolve_model(spec, kind)
        if found.sha256 == wanted.sha256:
            return found
        other = other or found
    needs = f"{policy} was calibrated on {wanted.name} with sha256 {wanted.sha256}"
    if other:
        raise InputError(
            f"{needs}, but {other.path} has {other.sha256}. A threshold does not carry over to other "
            f"weights. Give the right file with --{kind} ({kind}= in Python), or calibrate on this one."
        )
    raise InputError(f"{needs}, which was not found. Give its file with --{kind} ({kind}= in Python).")


def _places(wanted: PolicyModel, folder: Path, kind: Kind) -> Iterator[str | Path]:
    named = f"{wanted.name}.gguf"
    files = [folder / (wanted.path or named), folder / named, Path(named)]
    if seen := last_location(wanted.sha256 or ""):
        files.append(seen)
    yield from filter(os.path.isfile, files)
    # Last, since it may start a download.
    if (entry := find_entry(wanted.name)) and entry.kind == kind:
        yield entry.name
