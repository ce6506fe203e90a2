"""What `run` shows before its report: the plan, and progress."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from abstain_gguf.report.numbers import count, duration
from abstain_gguf.report.text import printable
lazy from abstain_gguf.runs.forecast import sensitivity, time_left
lazy from abstain_gguf.runs.plan import CellPlan
lazy from abstain_gguf.stats.power import CHANGING, CORRELATION, POWER
lazy from abstain_gguf.studies.options import Options

_LOG_EVERY = 30  # seconds between lines, where stderr is not a terminal


def describe_plan(plans: Sequence[CellPlan]) -> str:
    """The cells, and the first one's first prompt and grammar."""
    lines = []
    for plan in plans:
        cell, manifest = plan.cell, plan.cell.manifest
        prompt = f", prompt {name}" if (name := manifest.settings.get("prompt_name")) else ""
        lines += [
            f"{manifest.model.name} ({manifest.precision}), {manifest.suite}, "
            f"{manifest.lang}{prompt}: {manifest.items} items in {len(plan.blocks)} blocks, "
            f"{cell.done()} done",
            f"  conditions: {', '.join(manifest.decoding.conditions)}",
            f"  smallest effect: {_effect(plan)}",
            f"  folder: {cell.folder}",
            *(f"  {note}" for note in manifest.notes),
        ]
    lines.append(
        f"The smallest effect is the change in accuracy that a cell would show {POWER:.0%} of the time, "
        f"if two conditions differ on {CHANGING:.0%} of items and those of a cluster correlate by "
        f"{CORRELATION}."
    )
    lines += ["", "--- prompt ---", plans[0].prompt]
    if plans[0].grammar:
        lines += ["--- grammar ---", plans[0].grammar]
    return "\n".join(lines)


def describe_time(plans: Sequence[CellPlan], options: Options) -> str:
    """It runs a few items to find out, and stores none."""
    if options.cluster:
        return "\nTime: not estimated, as the workers are other machines."
    seconds, items, tried = time_left(plans, options)
    if not items:
        return "\nTime: nothing is left to run."
    return (
        f"\nTime: about {duration(seconds)} for the {count(items, 'item')} left, going by a trial of "
        f"{tried:,} here. Whole blocks batch better, so it may take less."
    )


def _effect(plan: CellPlan) -> str:
    points, noun, items, clusters = sensitivity(plan)
    size = f"{count(items, noun)} in {count(clusters, 'cluster')}"
    return f"{points:.0f} points, on {size}" if points else f"none could be shown, on {size}"


@contextmanager
def progress_bar(unit: str = "items") -> Iterator[Callable[[str, float, int], None]]:
    """A bar with the time left; in a log, a line now and then."""
    console = Console(stderr=True)
    name = TextColumn("{task.description}", markup=False)
    columns = (name, BarColumn(), MofNCompleteColumn(), f"{unit},", TimeRemainingColumn(), "left")
    # Drawn between decodes: a drawing thread would take a core from llama.cpp.
    with Progress(*columns, console=console, auto_refresh=False, speed_estimate_period=1800) as bar:
        task = bar.add_task("", visible=False)
        shown = time.monotonic()

        def update(description: str, done: float, total: int) -> None:
            nonlocal shown
            bar.update(task, description=printable(description), completed=done, total=total, visible=True)
            wait = 0.5 if console.is_terminal else _LOG_EVERY
            if done not in (0, total) and time.monotonic() - shown < wait:
                return
            shown = time.monotonic()
            if console.is_terminal:
                bar.refresh()
            elif 0 < done < total:
                console.print(bar.get_renderable())

        yield update
