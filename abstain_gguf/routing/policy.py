"""The policy file: a threshold, all that shaped the probabilities it was chosen on, and finding its model."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from abstain_gguf.core import InputError, Json, Tool, write_text
from abstain_gguf.deciders import DECIDERS
from abstain_gguf.engine.precision import Precision
from abstain_gguf.formats.documents import parse_json, read_text
from abstain_gguf.formats.toolfiles import MAX_BYTES, parse_tools
from abstain_gguf.formats.validation import check_format, validated
from abstain_gguf.models.cache import last_location
from abstain_gguf.models.lock import find_entry
from abstain_gguf.models.resolve import ModelFile, resolve_model

FORMAT = 2  # format 1 has no decider, system prompt or schemas, and their defaults are what it meant
_REMEDY = "Correct it, or write the policy again with `calibrate`."


class PolicyModel(BaseModel, frozen=True):
    """Which weights a policy is for. Only the hash identifies them; the rest helps to find the file."""

    name: str
    sha256: str | None
    path: str | None = None  # relative to the policy file


class Policy(BaseModel, frozen=True):
    """Call the decider's likeliest tool when P(None) is below `threshold`.

    Rows from another engine say nothing of the model's hash, the precision or the prompt. Those are None
    then, and the threshold is for that engine to apply.
    """

    threshold: Annotated[float, Field(ge=0, le=1, strict=True)]
    decider: str = "ranked"
    model: PolicyModel
    precision: Precision | None
    chat_template: str | None  # None for the model's own
    system: str | None = None
    prompt: str | None
    abstain_word: str
    lang: str
    tools: tuple[Tool, ...] | None  # None where the items had lists of their own
    calibration: Json = Field(default_factory=dict)  # the evidence, for people to read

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
        return None not in (self.model.sha256, self.precision, self.prompt)


def write_policy(policy: Policy, path: Path) -> None:
    document = {"format": FORMAT, **policy.model_dump()}
    write_text(path, json.dumps(document, ensure_ascii=False, indent=2, allow_nan=False) + "\n")


def read_policy(path: Path) -> Policy:
    document = parse_json(read_text(path, MAX_BYTES), str(path))
    check_format(document, path, FORMAT, "It is not a policy. Make one with `calibrate`.")
    policy = validated(Policy, document, str(path), _REMEDY)
    parse_tools(document["tools"] or [], str(path), policy.abstain_word)
    return policy


def find_model(wanted: PolicyModel, policy: Path, given: str | Path | None = None) -> ModelFile:
    """The model that is `given`, or else the first file that has the wanted hash."""
    other = None
    for spec in [given] if given is not None else _places(wanted, policy.resolve().parent):
        found = resolve_model(spec)
        if found.sha256 == wanted.sha256:
            return found
        other = other or found
    needs = f"{policy} was calibrated on {wanted.name} with sha256 {wanted.sha256}"
    if other:
        raise InputError(
            f"{needs}, but {other.path} has {other.sha256}. A threshold does not carry over to other "
            "weights. Give the right file with --model (model= in Python), or calibrate on this one."
        )
    raise InputError(f"{needs}, which was not found. Give its file with --model (model= in Python).")


def _places(wanted: PolicyModel, folder: Path) -> Iterator[str | Path]:
    named = f"{wanted.name}.gguf"
    files = [folder / (wanted.path or named), folder / named, Path(named)]
    if seen := last_location(wanted.sha256 or ""):
        files.append(seen)
    yield from filter(os.path.isfile, files)
    # Last, since it may start a download.
    if (entry := find_entry(wanted.name)) and entry.kind == "model":
        yield entry.name
