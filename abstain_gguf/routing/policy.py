"""The policy file: a threshold, and everything that shaped the probabilities it was chosen on."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from abstain_gguf.errors import InputError
from abstain_gguf.files import write_text
from abstain_gguf.runs.precision import Precision
from abstain_gguf.suites.documents import parse_json, read_text
from abstain_gguf.suites.items import Tool
from abstain_gguf.suites.toolfiles import MAX_BYTES, checked_tools, tool_entries

FORMAT = 1

_TEXT = (str,)
_TEXT_OR_NULL = (str, type(None))
_TYPES: dict[str, tuple[type, ...]] = {
    "threshold": (int, float),
    "model": (dict,),
    "precision": _TEXT_OR_NULL,
    "chat_template": _TEXT_OR_NULL,
    "prompt": _TEXT_OR_NULL,
    "abstain_word": _TEXT,
    "lang": _TEXT,
    "tools": (list, type(None)),
    "calibration": (dict,),
}
_MODEL_TYPES: dict[str, tuple[type, ...]] = {"name": _TEXT, "sha256": _TEXT_OR_NULL, "path": _TEXT_OR_NULL}


@dataclass(frozen=True)
class PolicyModel:
    """Which weights a policy is for. Only the hash identifies them; the rest helps to find the file."""

    name: str
    sha256: str | None
    path: str | None = None  # relative to the policy file


@dataclass(frozen=True)
class Policy:
    """Call the likeliest tool when P(None) is below `threshold`.

    Rows from another engine say nothing of the model's hash, the precision or the prompt. Those are None
    then, and the threshold is for that engine to apply.
    """

    threshold: float
    model: PolicyModel
    precision: Precision | None
    chat_template: str | None  # None for the model's own
    prompt: str | None
    abstain_word: str
    lang: str
    tools: tuple[Tool, ...] | None  # None where the items had lists of their own
    calibration: Mapping[str, Any] = field(default_factory=dict)  # the evidence, for people to read

    @property
    def repeatable(self) -> bool:
        """Whether a router here can make the probabilities that the threshold was chosen on."""
        return None not in (self.model.sha256, self.precision, self.prompt)


def likeliest_tool(probabilities: Mapping[str, float], tools: list[str]) -> str | None:
    """The tool that a call would go to. A tie goes to the earlier one; one with no weight never wins."""
    return max(filter(probabilities.get, tools), key=probabilities.__getitem__, default=None)


def write_policy(policy: Policy, path: Path) -> None:
    document = {"format": FORMAT, **asdict(policy)}
    if policy.tools is not None:
        document["tools"] = [{"name": tool.name, "description": tool.description} for tool in policy.tools]
    write_text(path, json.dumps(document, ensure_ascii=False, indent=2, allow_nan=False) + "\n")


def read_policy(path: Path) -> Policy:
    document = parse_json(read_text(path, MAX_BYTES), str(path))
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f'{path} is not a policy: it has no "format" number. Make one with `calibrate`.')
    if version > FORMAT:
        raise InputError(
            f"{path} is a policy of format {version}, and this version reads format {FORMAT}. "
            "Upgrade abstain-gguf."
        )
    values = _fields(document, _TYPES, path)
    if not 0 <= values["threshold"] <= 1:
        raise _damaged(path, '"threshold" must be from 0 to 1')
    if values["precision"] not in ("native", "wide", None):
        raise _damaged(path, '"precision" must be "native" or "wide"')
    if values["prompt"] is not None and not all(
        part in values["prompt"] for part in ("{tools}", "{request}")
    ):
        raise _damaged(path, '"prompt" must hold {tools} and {request}')
    values["model"] = PolicyModel(**_fields(values["model"], _MODEL_TYPES, path))
    if values["tools"] is not None:
        values["tools"] = checked_tools(tool_entries(values["tools"], str(path)), values["abstain_word"])
    return Policy(**values)


def _fields(source: Mapping[str, Any], types: Mapping[str, tuple[type, ...]], path: Path) -> dict[str, Any]:
    for key, allowed in types.items():
        if key not in source:
            raise _damaged(path, f'"{key}" is missing')
        if type(source[key]) not in allowed:
            raise _damaged(path, f'"{key}" cannot be {json.dumps(source[key])[:40]}')
    return {key: source[key] for key in types}


def _damaged(path: Path, problem: str) -> InputError:
    return InputError(f"{path}: {problem}. Correct it, or write the policy again with `calibrate`.")
