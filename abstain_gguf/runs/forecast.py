"""What a plan would cost, and what it could show."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from abstain_gguf.deciders.models import Models
from abstain_gguf.engine.precision import Precision, Setup
from abstain_gguf.runs.blocks import Block
from abstain_gguf.runs.execute import unfinished
from abstain_gguf.runs.plan import CellPlan
from abstain_gguf.stats.clustering import cluster_codes
from abstain_gguf.stats.power import smallest_effect
from abstain_gguf.studies import studies
from abstain_gguf.studies.options import Options

_TRIALS = (1, 4, 16)  # items
_PATIENCE = 5.0  # seconds; after a trial that is longer, the next is not tried


def sensitivity(plan: CellPlan) -> tuple[float | None, str, int, int]:
    """The smallest effect in points, what its items are called, their number, and that of their clusters."""
    items = [item for block in plan.blocks for item in block.items]
    if units := getattr(studies()[plan.cell.manifest.study], "units", None):
        noun, clusters = units(items)
    else:
        noun, clusters = "pair", cluster_codes(list({item.pair: item.cluster for item in items}.values()))
    return smallest_effect(clusters), noun, len(clusters), len(set(clusters))


def time_left(plans: Sequence[CellPlan], options: Options) -> tuple[float, int, int]:
    """Seconds, the items that they are for, and the items timed: some of each model and language."""
    stored = {plan.cell.folder.name: set(plan.cell.records()) for plan in plans}
    groups: dict[tuple[Setup, str], list[Block]] = defaultdict(list)
    for block in unfinished(plans, options, stored):
        groups[block.setup, block.items[0].lang].append(block)
    seconds, left, tried = 0.0, 0, 0
    for (setup, _), blocks in groups.items():
        spent, timed = _trial(setup, blocks[len(blocks) // 2])
        items = sum(len(block.items) for block in blocks)
        seconds, left, tried = seconds + spent / timed * items, left + items, tried + timed
    return seconds, left, tried


def _trial(setup: Setup, block: Block) -> tuple[float, int]:
    """Neighbours in a block share their prefixes as they will in the run."""
    with Models(replace(setup, precision=Precision.AS_STORED) if setup.makes_a_copy else setup) as models:
        models.load()
        for size in sorted({min(size, len(block.items)) for size in _TRIALS}):
            start = time.perf_counter()
            replace(block, items=block.items[:size]).run(models)
            if (spent := time.perf_counter() - start) > _PATIENCE and size > 1:
                break
    return spent, size
