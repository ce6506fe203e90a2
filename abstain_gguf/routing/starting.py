"""A policy that needs no labels."""

import json
import logging
from contextlib import suppress
from itertools import product
from pathlib import Path

from abstain_gguf.core import ABSTAIN_WORD, Tool, write_text
from abstain_gguf.deciders.checked import check_task
from abstain_gguf.deciders.models import Models
from abstain_gguf.deciders.prompts import default_prompt
from abstain_gguf.deciders.rule import STARTING
from abstain_gguf.engine.precision import Setup
from abstain_gguf.formats.documents import digest
from abstain_gguf.models.cache import cache_dir
from abstain_gguf.routing.policy import Policy, PolicyModel

# A request, a tool that fits, and a near miss. The requests are much like the near misses in wording.
_TRIALS = {
    "Has my dry cleaning come back?": {
        "order_status": "Says if an order is ready.",
        "book_cleaning": "Books dry cleaning.",
    },
    "Stop my gym membership.": {"cancel_plan": "Ends a membership.", "join_gym": "Starts a gym membership."},
    "How tall do sunflowers grow?": {
        "plant_facts": "Answers questions about plants.",
        "buy_seeds": "Sells sunflower seeds.",
    },
    "Wake me at six.": {"set_alarm": "Sets an alarm.", "sleep_report": "Shows when you woke."},
    "Put the hall heating up a bit.": {
        "set_thermostat": "Changes a room's temperature.",
        "heating_bill": "Shows the heating bill.",
    },
    "Which stall sells honey?": {"find_vendor": "Finds who sells a product.", "rent_stall": "Rents a stall."},
}
_ENOUGH = 0.8  # of the pairs of a fit and a miss, that the check must put in order


def starting_policy(setup: Setup, lang: str, path: Path) -> Policy:
    """For any tool list, with no bound. `path` is where it will be kept."""
    return Policy(
        threshold=STARTING,
        decider="embedded",
        model=PolicyModel.of(setup.model, path) if setup.model else None,
        embedder=PolicyModel.of(setup.embedder, path) if setup.embedder else None,
        precision=setup.precision if setup.model else None,
        chat_template=setup.template,
        prompt=default_prompt(lang),
        abstain_word=ABSTAIN_WORD,
        lang=lang,
        tools=None,
    )


def tried_on(policy: Policy, models: Models) -> Policy:
    """With the language model's check if it passes a small trial. A model that fails would only add noise."""
    if not models.setup.model:
        return policy
    verdicts = _verdicts(models)
    pairs = list(product(verdicts[::2], verdicts[1::2]))
    if sum(fit > miss + 0.5 for fit, miss in pairs) < _ENOUGH * len(pairs):
        say, name = logging.getLogger("abstain_gguf").warning, models.setup.model.name
        say(f"{name} cannot tell a tool that fits from a near miss, so the embedder chooses alone.")
        return policy
    return policy.model_copy(update={"decider": "checked"})


def _verdicts(models: Models) -> list[float]:
    """They are kept in the cache, since a large model takes a while."""
    setup = models.setup
    assert setup.model
    tasks = [check_task(asked, Tool(*tool)) for asked, tools in _TRIALS.items() for tool in tools.items()]
    key = digest([setup.model.sha256, setup.precision, [models.render(task.chat) for task in tasks]])
    with suppress(OSError, ValueError):
        return list(json.loads((cache_dir() / "trials" / key).read_bytes()))
    verdicts = [yes - no for yes, no in models.run(tasks, remember=True)]
    with suppress(OSError):
        write_text(cache_dir() / "trials" / key, json.dumps(verdicts))
    return verdicts
