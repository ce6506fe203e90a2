"""From options to cells and blocks. Whatever can be refused is refused here, before any work."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any

import llama_cpp

from abstain_gguf.engine.grammar import Grammar
from abstain_gguf.engine.model import Model
from abstain_gguf.engine.prompter import Prompter
from abstain_gguf.engine.tasks import Generate, Rank
from abstain_gguf.errors import InputError
from abstain_gguf.models.resolve import ModelFile, default_models, resolve_model
from abstain_gguf.runs.blocks import BLOCK_SIZE, Block, Setup, divide
from abstain_gguf.runs.items import dump_items, item_columns
from abstain_gguf.runs.manifest import FORMAT, folder_name
from abstain_gguf.runs.options import Options
from abstain_gguf.runs.precision import Precision, faster_precision
from abstain_gguf.runs.store import Cell, siblings
from abstain_gguf.studies.prompts import read_template
from abstain_gguf.studies.study import Study
from abstain_gguf.suites.builtin import BUILTIN
from abstain_gguf.suites.items import Suite

FIRST_MODEL = "qwen3-0.6b"


@dataclass(frozen=True)
class CellPlan:
    """A cell and the work that fills it."""

    cell: Cell
    items: bytes
    blocks: Sequence[Block]
    prompt: str  # the first item's, as an example
    grammar: str | None


@dataclass(frozen=True)
class _Work:
    """What a suite's cell is for any model."""

    suite: Suite[Any]
    items: bytes
    tasks: Sequence[Sequence[Generate | Rank]]


def plan(options: Options, say: Callable[[str], None]) -> list[CellPlan]:
    """A cell for each model and language."""
    study, suites = options.load()
    template = read_template(options.chat_template) if options.chat_template else None
    works = [_work(study, suite) for suite in suites]
    plans = []
    for model in _models(options, say):
        with closing(Model(model.path, weights=False)) as header:
            prompter = Prompter(header, template)
            for work in works:
                _check(prompter, model, work)
            setup = Setup(model, "native", template, options.threads, options.gpu_layers)
            own = [_as_started(options, setup, study, work, say) for work in works]
            setup = replace(setup, precision=_precision(options, setup, study, own, header))
            plans += [_cell_plan(options, setup, study, work, prompter) for work in own]
    return plans


def _work(study: Study[Any], suite: Suite[Any]) -> _Work:
    return _Work(suite, dump_items(suite.items), [study.tasks(item) for item in suite.items])


def _as_started(
    options: Options, setup: Setup, study: Study[Any], work: _Work, say: Callable[[str], None]
) -> _Work:
    """A release may reword a built-in suite. A run that began before keeps the items that it stored."""
    precisions: Sequence[Precision] = (
        ("native", "wide") if options.precision == "auto" else [options.precision]
    )
    setups = [replace(setup, precision=precision) for precision in precisions]
    cells = [_cell(options, each, study, work) for each in setups]
    if (
        options.choice.requests
        or (options.choice.suite or "builtin").lower() not in BUILTIN
        or any(cell.exists for cell in cells)
    ):
        return work
    for stored in siblings(cells[0]):
        items = stored.items()
        if list(map(_labels, items)) == list(map(_labels, work.suite.items)):
            earlier = _work(study, replace(work.suite, items=tuple(items)))
            if any(_cell(options, each, study, earlier).folder == stored.folder for each in setups):
                say(f"{stored.folder} keeps the suite's earlier wording. Give another --out to run today's.")
                return earlier
    return work


def _labels(item: Any) -> dict[str, Any]:
    return item_columns(item) | {"request": None, "descriptions": None, "description": None}


def _models(options: Options, say: Callable[[str], None]) -> list[ModelFile]:
    if options.models:
        return list(dict.fromkeys(resolve_model(spec) for spec in options.models))
    present, missing = default_models()
    if present and missing:
        say(f"Not on disk, so not run: {', '.join(missing)}. `abstain-gguf fetch NAME` gets a model.")
    return [resolve_model(name) for name in present or [FIRST_MODEL]]


def _check(prompter: Prompter, model: ModelFile, work: _Work) -> None:
    loaded: set[str] = set()
    for item, tasks in zip(work.suite.items, work.tasks, strict=True):
        try:
            for task in tasks:
                prompter.check(task)
                if isinstance(task, Generate) and task.grammar is not None and task.grammar not in loaded:
                    Grammar(prompter.vocabulary, task.grammar)
                    loaded.add(task.grammar)
        except InputError as error:
            raise InputError(
                f"{model.name}, item {item.id} of {work.suite.name} ({item.lang}): {error}"
            ) from None


def _precision(
    options: Options, setup: Setup, study: Study[Any], works: Sequence[_Work], header: Model
) -> Precision:
    """`auto` keeps to what a run was started with, whatever the machine is like now."""
    if options.precision != "auto":
        return options.precision
    faster = faster_precision(setup.model, is_q8=header.is_q8, gpu_layers=options.gpu_layers)
    slower: Precision = "native" if faster == "wide" else "wide"
    for precision in (faster, slower):
        if any(_cell(options, replace(setup, precision=precision), study, work).exists for work in works):
            return precision
    return faster


def _cell(options: Options, setup: Setup, study: Study[Any], work: _Work) -> Cell:
    suite = work.suite
    manifest = {
        "format": FORMAT,
        "study": study.name,
        "model": {"name": _text(setup.model.name), "sha256": setup.model.sha256},
        "precision": setup.precision,
        "chat_template": setup.template,
        "suite": _text(suite.name),
        "lang": suite.lang,
        "notes": [_text(note) for note in suite.notes],
        "items": len(suite.items),
        "items_sha256": hashlib.sha256(work.items).hexdigest(),
        "decoding": asdict(study.decoding),
        "settings": study.settings(suite.lang),
        "engine": {
            "llama_cpp_python": llama_cpp.__version__,
            "block_size": BLOCK_SIZE,
            "gpu_layers": setup.gpu_layers,
        },
    }
    return Cell(options.out / folder_name(manifest), manifest)


def _text(name: str) -> str:
    """Text that holds a file's name, the same in any locale."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def _cell_plan(
    options: Options, setup: Setup, study: Study[Any], work: _Work, prompter: Prompter
) -> CellPlan:
    cell = _cell(options, setup, study, work)
    groups = divide(work.suite.items, [tasks[0].chat.user for tasks in work.tasks])
    blocks = [Block(cell.folder.name, setup, study, items) for items in groups]
    first = work.tasks[0]
    shown = next((task for task in first if isinstance(task, Generate) and task.grammar), first[0])
    grammar = shown.grammar if isinstance(shown, Generate) else None
    return CellPlan(cell, work.items, blocks, prompter.render(shown.chat), grammar)
