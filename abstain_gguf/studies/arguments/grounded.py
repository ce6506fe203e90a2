"""The condition `grounded`: the router's own fill, which is greedy and does not think, whatever the run."""

import json
from collections.abc import Callable

from abstain_gguf.calls.fill import Setting, fill, fill_task
from abstain_gguf.core import InputError, Item, Json
from abstain_gguf.deciders.question import Work
from abstain_gguf.engine.tasks import Generate


def grounded_task(item: Item, system: str | None) -> Generate:
    said = item.conversation.with_system(system)
    return fill_task(item.tools[0], said.messages, len(said.history), Setting())[0]


def grounded(item: Item, system: str | None, can_judge: Callable[[], bool]) -> Work[tuple[str, int]]:
    """The first call as JSON, with null for what the router would ask for, and the tokens that it took."""
    said = item.conversation.with_system(system)
    try:
        filled = yield from fill(
            item.tools[0], said.messages, len(said.history), Setting(can_judge=can_judge)
        )
    except InputError as error:
        return str(error), 0
    draft = filled.drafts[0]
    values: Json = draft.values | {name.partition(".")[0]: None for name in draft.missing}
    return json.dumps(values, ensure_ascii=False), filled.tokens
