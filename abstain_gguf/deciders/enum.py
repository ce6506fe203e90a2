"""Writing one label, under a grammar that allows nothing else."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace

from abstain_gguf.core import AbstainError, grammar_template
from abstain_gguf.deciders.prompts import after_draft
from abstain_gguf.deciders.question import Answer, Question, Steps
from abstain_gguf.engine.tasks import Generate, Generation
from abstain_gguf.schemas.gbnf import literal


def constrained(question: Question) -> Steps:
    """It also measures how much of the model's probability the grammar masks."""
    (reply,) = yield [replace(_task(question), measure=True)]
    label = _label(reply, question)
    measures = {
        "masked_mass": math.exp(reply.masses[0].log_masked),
        **asdict(reply.masses[0]),
        "steps": [asdict(step) for step in reply.masses],
        "likeliest": [asdict(candidate) for candidate in reply.likeliest],
    }
    return Answer(label, len(reply.pieces), measures=measures)


def drafted(question: Question) -> Steps:
    """The free answer stays in the context as a draft."""
    final, bridge = _task(question), after_draft(question.lang)
    (draft,) = yield [
        replace(question.generate(question.chat), reserve=len(bridge.encode()) + final.max_tokens)
    ]
    (reply,) = yield [replace(final, chat=replace(question.chat, reply=draft.text.rstrip() + bridge))]
    return Answer(_label(reply, question), len(reply.pieces))


def enum_grammar(labels: Sequence[str]) -> str:
    """The GBNF that allows exactly one of `labels`."""
    return grammar_template("selection").substitute(labels=" | ".join(map(literal, labels)))


def _task(question: Question) -> Generate:
    # The budget always lets the grammar finish, whatever --max-tokens is.
    budget = max(len(label.encode()) for label in question.labels) + 2
    grammar = enum_grammar(question.labels)
    return replace(question.generate(question.chat), grammar=grammar, max_tokens=budget, one_line=True)


def _label(reply: Generation, question: Question) -> str:
    if (label := reply.text.partition("\n")[0]) not in question.labels:
        raise AbstainError(f"The grammar let {label!r} through, on {question.conversation.request[:80]!r}.")
    return label
