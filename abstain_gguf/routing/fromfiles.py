"""From a tool list, examples and requests to a policy, with no run first."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path

import numpy as np

from abstain_gguf.core import ABSTAIN_WORD, InputError, Item, Json, Tool
from abstain_gguf.datasets.itemfiles import read_items
from abstain_gguf.datasets.requestfiles import read_requests
from abstain_gguf.deciders import DECIDERS, EMBEDDING
from abstain_gguf.deciders.models import Models, choose_embedder
from abstain_gguf.engine.precision import Setup, precision_for
from abstain_gguf.formats.languages import guess_language, language_code
from abstain_gguf.formats.toolfiles import read_tools
from abstain_gguf.matching.head import Head
from abstain_gguf.matching.learn import Examples, learn
from abstain_gguf.matching.matcher import Matcher
from abstain_gguf.models.resolve import resolve_model
from abstain_gguf.routing.heads import StoredHead
from abstain_gguf.routing.policy import Policy
from abstain_gguf.routing.router import BATCH
from abstain_gguf.routing.starting import starting_policy, tried_on
from abstain_gguf.routing.trials import distinct, frame_of, outputs_of, request_key
from abstain_gguf.routing.verdict import Measured, require_enough
from abstain_gguf.studies.selection.analysis.calibration import calibrate_cell
from abstain_gguf.studies.selection.analysis.choosing import best_of

MOST_FOR_ENUM = 30  # tools; each twin shows the enum a list of its own, so longer ones take too long
_FOLDS = 5

type Progress = Callable[[str, float, int], None]


@dataclass(frozen=True, kw_only=True)
class Files:
    """The options of `calibrate` that take the place of a run."""

    tools: Sequence[Path]
    examples: Path | None
    requests: Path | None
    model: str | None
    embedder: str | None
    lang: str | None
    threads: int | None
    gpu_layers: int | None


def from_files(
    files: Files, bound: float, target: Path, condition: str | None, progress: Progress
) -> Measured | Policy:
    """With no requests, a starting policy."""
    if files.examples and not files.tools:
        raise InputError("--examples needs --tools, the list that they are examples of.")
    tools = read_tools(files.tools, ABSTAIN_WORD) if files.tools else None
    taught, items = _items(files, files.examples), distinct(_items(files, files.requests))
    texts = [item.request for item in (*taught, *items)] or [tool.description for tool in tools or ()]
    named = {item.lang for item in items}
    lang = (
        language_code(files.lang, "--lang")
        if files.lang
        else min(named)
        if len(named) == 1
        else guess_language(texts)
    )
    deciders = [condition] if condition else list(EMBEDDING if files.model else ["embedded"])
    if deciders[0] not in DECIDERS or not (files.model or deciders == ["embedded"]):
        raise InputError(f"--condition must be embedded, or with a --model one of {', '.join(DECIDERS)}.")
    if not (items or deciders[0] in EMBEDDING):
        raise InputError(f"`{condition}` has no starting threshold, so it needs --requests.")
    name = files.requests.name if files.requests else ""
    if items:  # before any slow work
        blank = [{"label_probs": {ABSTAIN_WORD: 1.0}}] * len(items)
        require_enough(name, calibrate_cell(frame_of(items, blank), bound))

    model = resolve_model(files.model) if files.model else None
    # With no text to go by, the users may write in any language.
    embedder = choose_embedder(files.embedder, lang if texts or files.lang else "", texts)
    precision = precision_for(model, files.gpu_layers)
    setup = Setup(model, precision, None, files.threads, files.gpu_layers, embedder)
    policy = starting_policy(setup, lang, target).model_copy(
        update={"tools": tools, "decider": condition or "embedded"}
    )
    with Models(setup) as models:
        matcher = models.matcher
        examples = _examples(matcher, tools or (), taught) if taught else None
        head = learn(examples) if examples else None
        policy = policy.model_copy(update={"head": StoredHead.of(head) if head else None})
        if not items:
            return policy if condition else tried_on(policy, models)
        enum = ["constrained"] * (model is not None and all(len(it.tools) <= MOST_FOR_ENUM for it in items))
        outputs: dict[int, Json] = {}
        for own_head, own in _out_of_fold(items, examples, head):
            matcher.teach(own_head)
            for batch in batched(sorted(own, key=lambda at: items[at].cluster), BATCH, strict=False):
                progress(name, len(outputs), len(items))
                found = outputs_of(models, policy.rule, [items[at] for at in batch], [*deciders, *enum])
                outputs |= zip(batch, found, strict=True)
        progress(name, len(items), len(items))
    decider, best, rivals = best_of(
        frame_of(items, [outputs[at] for at in range(len(items))]), deciders, bound
    )
    policy = policy.model_copy(update={"decider": decider, "threshold": best["threshold"]})
    return Measured(policy, name, Path(name).stem, best, rivals)


def _items(files: Files, path: Path | None) -> Sequence[Item]:
    if path is None:
        return ()
    return (
        read_requests(files.tools, path, ABSTAIN_WORD) if files.tools else read_items(path, ABSTAIN_WORD)
    ).items


def _examples(matcher: Matcher, tools: Sequence[Tool], items: Sequence[Item]) -> Examples:
    texts: dict[str | None, dict[str, None]] = defaultdict(dict)
    calls = {item.pair for item in items if item.gold}
    for item in items:
        if item.gold or item.pair not in calls:
            texts[item.gold][item.request] = None
    if not calls:
        raise InputError("--examples has no request that a tool fits, so there is nothing to learn.")
    return matcher.examples([replace(tool, examples=tuple(texts[tool.name])) for tool in tools], texts[None])


def _out_of_fold(
    items: Sequence[Item], examples: Examples | None, head: Head | None
) -> Iterator[tuple[Head | None, list[int]]]:
    """Heads, and the items for each. A request that is an example too gets one that has not seen it."""
    texts = [request_key(text) for text in examples.texts] if examples else []
    shared = sorted({request_key(item.request) for item in items}.intersection(texts))
    folds = {text: at % _FOLDS for at, text in enumerate(shared)}
    groups: dict[int | None, list[int]] = defaultdict(list)
    for at, item in enumerate(items):
        groups[folds.get(request_key(item.request))].append(at)
    for fold, own in groups.items():
        if fold is None or not (examples and head):
            yield head, own
        else:
            rest = examples.take(np.flatnonzero([folds.get(text) != fold for text in texts]))
            yield replace(learn(rest), kind=head.kind, centre=head.centre) if rest.tools else None, own
