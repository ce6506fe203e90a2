"""From options to cells and blocks. Whatever can be refused is refused here, before any work."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from abstain_gguf.core import InputError, Item, Suite
from abstain_gguf.deciders.models import choose_embedder
from abstain_gguf.engine.llama.build import VERSION
from abstain_gguf.engine.llama.grammar import Grammar
from abstain_gguf.engine.llama.model import Model
from abstain_gguf.engine.llama.prompter import Prompter
from abstain_gguf.engine.precision import Precision, Setup, faster_precision
from abstain_gguf.engine.tasks import Generate, Task
from abstain_gguf.formats.documents import read_template
from abstain_gguf.matching.matcher import Match
from abstain_gguf.models.resolve import ModelFile, default_models, resolve_model
from abstain_gguf.runs.blocks import BLOCK_SIZE, Block, divide
from abstain_gguf.runs.given import Given
from abstain_gguf.runs.items import dump_items
from abstain_gguf.runs.manifest import Manifest, Weights
from abstain_gguf.runs.store import Cell, siblings
from abstain_gguf.studies import studies
from abstain_gguf.studies.options import Options
from abstain_gguf.studies.study import Runner

FIRST_MODEL = "qwen3-0.6b"


@dataclass(frozen=True)
class CellPlan:
    """A cell and the work that fills it."""

    cell: Cell
    items: bytes
    given: Given
    blocks: Sequence[Block]
    prompt: str  # the first item's, as an example
    grammar: str | None


@dataclass(frozen=True)
class _Work:
    """What the cell of a suite and prompt is for any model."""

    options: Options
    suite: Suite
    runner: Runner
    items: bytes
    tasks: Sequence[Sequence[Task]]  # for the language model
    embedder: ModelFile | None


def plan(options: Options, say: Callable[[str], None]) -> list[CellPlan]:
    """A cell for each model, language and prompt."""
    earlier = getattr(studies()[options.study], "EARLIER_CONDITIONS", ())
    if earlier and not options.conditions and any(options.out.glob(f"*_{options.study}_*")):
        plans = _plan(Options(**options.model_dump(exclude_unset=True) | {"conditions": earlier}), say)
        if any(each.cell.exists for each in plans):
            say(f"This run began with {', '.join(earlier)}, and keeps to them. Another --out runs all.")
            return plans
    return _plan(options, say)


def _plan(options: Options, say: Callable[[str], None]) -> list[CellPlan]:
    study = studies()[options.study]
    runners = [(each, study.Runner(each)) for each in options.sweep()]
    template = read_template(options.chat_template) if options.chat_template else None
    works = [_work(*runner, suite) for suite in study.load(options) for runner in runners]
    plans = []
    for model, spec in _models(options, say).items():
        with closing(Model(model.path, weights=False)) as header:
            prompter = Prompter(header, template)
            faster = faster_precision(model, is_q8=header.is_q8, gpu_layers=options.gpu_layers)
            allowed = (
                sorted(Precision, key=faster.__ne__)
                if options.precision == "auto"
                else [Precision(options.precision)]
            )
            setups = [Setup(model, each, template, options.threads, options.gpu_layers) for each in allowed]
            own = [_as_started(options, setups, work, say) for work in works]
            # `auto` keeps to what a run was started with, whatever the machine is like now.
            started = (each for each in setups for work in own if _cell(options, each, work).exists)
            setup = next(started, setups[0])
            for work in own:
                _check(prompter, model, work)
                plans.append(_cell_plan(_cell(options, setup, work), setup, spec, work, prompter))
    return plans


def _work(options: Options, runner: Runner, suite: Suite) -> _Work:
    asked = [runner.tasks(item) for item in suite.items]
    embedder = None
    if any(isinstance(task, Match) for task in asked[0]):
        embedder = choose_embedder(options.embedder, suite.lang, [item.request for item in suite.items])
    elif options.embedder:
        raise InputError("--embedder applies only to conditions that use one, such as embedded and checked.")
    tasks = [[task for task in own if not isinstance(task, Match)] for own in asked]
    return _Work(options, suite, runner, dump_items(suite.items), tasks, embedder)


def _as_started(options: Options, setups: Sequence[Setup], work: _Work, say: Callable[[str], None]) -> _Work:
    """A release may reword a named suite. A run that began before keeps the items that it stored."""
    cells = [_cell(options, setup, work) for setup in setups]
    for stored in () if work.suite.own_text or any(cell.exists for cell in cells) else siblings(cells[0]):
        items = stored.items()
        if list(map(_labels, items)) == list(map(_labels, work.suite.items)):
            earlier = _work(work.options, work.runner, replace(work.suite, items=tuple(items)))
            if any(_cell(options, setup, earlier).folder == stored.folder for setup in setups):
                say(f"{stored.folder} keeps the suite's earlier wording. Give another --out to run today's.")
                return earlier
    return work


def _labels(item: Item) -> tuple[object, ...]:
    return item.id, item.gold, item.expected, [tool.name for tool in item.tools]


def _models(options: Options, say: Callable[[str], None]) -> dict[ModelFile, str | Path]:
    """Each with what it is called on a command line."""
    if options.model:
        return {resolve_model(spec): spec for spec in options.model}
    present, missing = default_models()
    if present and missing:
        say(f"Not on disk, so not run: {', '.join(missing)}. `abstain-gguf fetch NAME` gets a model.")
    return {resolve_model(name): name for name in present or [FIRST_MODEL]}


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


def _cell(options: Options, setup: Setup, work: _Work) -> Cell:
    suite = work.suite
    assert setup.model
    manifest = Manifest(
        study=options.study,
        model=_weights(setup.model),
        precision=setup.precision,
        chat_template=setup.template,
        suite=_text(suite.name),
        lang=suite.lang,
        notes=[_text(note) for note in suite.notes],
        items=len(suite.items),
        items_sha256=hashlib.sha256(work.items).hexdigest(),
        decoding=options.decoding,
        settings=work.runner.settings(suite.lang),
        engine={"llama_cpp_python": VERSION, "block_size": BLOCK_SIZE, "gpu_layers": setup.gpu_layers},
        system=options.system_prompt,
        embedder=_weights(work.embedder) if work.embedder else None,
        thinking=options.thinking,
    )
    return Cell(options.out / manifest.name, manifest)


def _weights(file: ModelFile) -> Weights:
    return Weights(name=_text(file.name), sha256=file.sha256)


def _text(name: str) -> str:
    """Text that holds a file's name, the same in any locale."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def _cell_plan(cell: Cell, setup: Setup, spec: str | Path, work: _Work, prompter: Prompter) -> CellPlan:
    groups = divide(work.suite.items, [tasks[0].chat if tasks else None for tasks in work.tasks])
    label = f"{cell.manifest.model.name} {work.suite.lang} {cell.manifest.settings.get('prompt_name', '')}"
    label, setup = label.strip(), replace(setup, embedder=work.embedder)
    blocks = [Block(cell.folder.name, label, setup, work.runner, items) for items in groups]
    given = Given.of(work.options, spec, work.suite, cell.folder)
    if not (first := work.tasks[0]):
        return CellPlan(
            cell, work.items, given, blocks, "None until the embedder has made its shortlist.", None
        )
    shown = next((task for task in first if isinstance(task, Generate) and task.grammar), first[0])
    grammar = shown.grammar if isinstance(shown, Generate) else None
    return CellPlan(cell, work.items, given, blocks, prompter.render(shown.chat), grammar)
