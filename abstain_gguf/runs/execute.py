"""Running the blocks that a plan still lacks, and storing each as it ends."""

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby

from abstain_gguf.deciders.models import Models
from abstain_gguf.runs.blocks import Block
from abstain_gguf.runs.plan import CellPlan
from abstain_gguf.runs.records import Record, RecordWriter
from abstain_gguf.studies.options import Options
lazy from abstain_gguf.runs.cluster import run_on_cluster

type Progress = Callable[[str, float, int], None]  # what is running, items done, items to do


def execute(plans: Sequence[CellPlan], options: Options, progress: Progress) -> None:
    """Fill this process's share of the cells."""
    cells = {plan.cell.folder.name: plan.cell for plan in plans}
    for plan in plans:
        plan.cell.create(plan.items)
        plan.given.write(plan.cell.folder)
    stored = {name: set(cell.records()) for name, cell in cells.items()}
    writers = {name: RecordWriter(cell.folder) for name, cell in cells.items()}
    todo = unfinished(plans, options, stored)
    if not todo:
        return
    done, total = 0, sum(len(block.items) for block in todo)

    def report(block: Block, part: float) -> None:
        progress(block.label, done + part * len(block.items), total)

    report(todo[0], 0)
    results = run_on_cluster(todo, options.cluster) if options.cluster else _run_here(todo, report)
    with closing(results):
        for block, records in results:
            writers[block.cell].append(record for record in records if record.id not in stored[block.cell])
            report(block, 1)
            done += len(block.items)


def unfinished(
    plans: Sequence[CellPlan], options: Options, stored: Mapping[str, Collection[str]]
) -> list[Block]:
    """A block that was only partly written runs again whole, so that its batches are the same."""
    share = [block for plan in plans for block in plan.blocks][options.share()]
    return [block for block in share if any(item.id not in stored[block.cell] for item in block.items)]


def _run_here(
    blocks: Sequence[Block], report: Callable[[Block, float], None]
) -> Generator[tuple[Block, list[Record]]]:
    for setup, own in groupby(blocks, key=lambda block: block.setup):
        with Models(setup) as models:
            for block in own:
                models.on_progress = partial(report, block)
                yield block, block.run(models)
