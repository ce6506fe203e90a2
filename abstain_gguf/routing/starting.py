"""A policy that needs no labels."""

import logging
from pathlib import Path

from abstain_gguf.core import ABSTAIN_WORD
from abstain_gguf.deciders.models import Models
from abstain_gguf.deciders.prompts import default_prompt
from abstain_gguf.deciders.rule import STARTING
from abstain_gguf.engine.precision import Setup
from abstain_gguf.routing.policy import Policy, PolicyModel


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
    """With the language model's check, if it is up to that."""
    if (model := models.setup.model) and models.can_judge:
        return policy.model_copy(update={"decider": "checked"})
    if model:
        say = logging.getLogger("abstain_gguf").warning
        say(f"{model.name} cannot tell a tool that fits from a near miss, so the embedder chooses alone.")
    return policy
