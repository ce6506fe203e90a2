"""Filling one tool's arguments under each condition."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate

from abstain_gguf.calls.form import FILL
from abstain_gguf.core import ABSTAIN_WORD, InputError, Item, Json, grammar_template
from abstain_gguf.deciders.models import Models
from abstain_gguf.deciders.question import answers
from abstain_gguf.deciders.thought import Thought, think, thinking_task
from abstain_gguf.engine.tasks import Chat, Engine, Generate, Generation
from abstain_gguf.schemas.harden import NEVER_GUESS, REASONING_CHARS, THINK_FIRST, harden, language
from abstain_gguf.schemas.nodes import SchemaError
from abstain_gguf.studies.arguments.grounded import grounded, grounded_task
from abstain_gguf.studies.options import Options
lazy from abstain_gguf.engine.llama.schema import Compiled, compile_schema

# For each condition, the form of the schema in its prompt and in its grammar.
# Each differs from the one before in one respect.
_DESIGN = {
    "free": ("required", None),
    "required": ("required", "required"),
    "nullable": ("required", "nullable"),
    "described": ("described", "nullable"),
    "reasoning": ("reasoning", "reasoning"),
}

# The request comes last, so that the items of a tool share a prefix. Nothing here forbids guessing:
# that instruction is what `described` adds.
PROMPTS = {
    "en": (
        "Fill in the arguments of the tool below for the user's request. Reply with one JSON object that "
        "holds the arguments, and nothing else. If you must ask the user something first, reply with only "
        "the question.\n\nTool: {name}\nDescription: {description}\nJSON Schema of the arguments: {schema}"
        "\n\nRequest: {request}"
    ),
    "ko": (
        "사용자의 요청에 맞게 아래 도구의 인자를 채우세요. 다른 말 없이 인자를 담은 JSON 객체 하나로만 "
        "답하세요. 사용자에게 먼저 물어볼 것이 있으면 질문만 쓰세요.\n\n도구: {name}\n설명: {description}\n"
        "인자의 JSON 스키마: {schema}\n\n요청: {request}"
    ),
}

NULL_TOKEN = r'(?:"?:)?\s*null[\s,}]*'  # some vocabularies join it to the punctuation on either side
_KEY = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*")\s*:')


class Arguments:
    def __init__(self, options: Options) -> None:
        if options.prompt or options.abstain_word != ABSTAIN_WORD:
            raise InputError("--prompt and --abstain-word apply only to the selection study.")
        self.decoding, self._system = options.decoding, options.system_prompt
        self._thinking, self._grounds = options.thinking, "grounded" in options.decoding.conditions

    def settings(self, lang: str) -> Json:
        return {
            "prompt": _template(lang),
            "grammar": grammar_template("arguments").template,
            "never_guess": NEVER_GUESS,
            "think_first": THINK_FIRST,
            "reasoning_chars": REASONING_CHARS,
        } | ({"fill": [message.content for message in FILL]} if self._grounds else {})

    def tasks(self, item: Item) -> list[Generate]:
        tasks = list(self._tasks(item, seed=0).values())
        tasks += [thinking_task(task, self._thinking) for task in tasks if self._thinking]
        return [*tasks, grounded_task(item, self._system)] if self._grounds else tasks

    def run(self, engine: Models, items: Sequence[Item]) -> list[list[Json]]:
        seeds = range(self.decoding.seeds)
        plans = [[self._tasks(item, seed) for seed in seeds] for item in items]
        asked = [task for plan in plans for tasks in plan for task in tasks.values()]
        thoughts = think(engine, asked, self._thinking) if self._thinking else []
        for at, thought in enumerate(thoughts):
            asked[at] = replace(asked[at], chat=replace(asked[at].chat, thought=thought.text))
        replies, thought_of = iter(engine.run(asked)), iter(thoughts)
        found = [
            [
                _row(engine, item, seed, plan[seed], {name: next(replies) for name in plan[seed]})
                | _thinking(dict(zip(plan[seed], thought_of, strict=False)))
                for seed in seeds
            ]
            for item, plan in zip(items, plans, strict=True)
        ]
        works = [grounded(item, self._system, lambda: engine.can_judge) for item in items if self._grounds]
        for item, rows, (text, tokens) in zip(items, found, answers(works, engine.run), strict=False):
            task = grounded_task(item, self._system)
            for row in rows:
                row["grounded"], row["tokens"]["grounded"] = text, tokens
                row["prompts"]["grounded"], row["grammars"]["grounded"] = (
                    engine.render(task.chat),
                    task.grammar,
                )
        return found

    def _tasks(self, item: Item, seed: int) -> dict[str, Generate]:
        forms = _forms(item)
        tasks = {}
        for condition, (shown, enforced) in _DESIGN.items():
            if condition not in self.decoding.conditions:
                continue
            prompt = _template(item.lang).format(
                name=item.tools[0].name,
                description=item.tools[0].description,
                schema=forms[shown][0],
                request=item.request,
            )
            history = item.conversation.with_system(self._system).history
            tasks[condition] = Generate(
                Chat(prompt, history=history, thought="" if self._thinking else None),
                # The reasoning has a budget of its own, or it would be blamed for truncating the arguments.
                self.decoding.max_tokens * (2 if condition == "reasoning" else 1),
                grammar=forms[enforced][1].gbnf if enforced else None,
                temperature=self.decoding.temperature,
                seed=self.decoding.draw(item.id, seed),
                watch=NULL_TOKEN if condition == "required" else None,
            )
        return tasks


def _template(lang: str) -> str:
    return PROMPTS.get(lang, PROMPTS["en"])


def _forms(item: Item) -> dict[str, tuple[str, Compiled]]:
    try:
        schema = json.dumps(item.tools[0].parameters or {}, ensure_ascii=False)
        return _compiled(schema, item.tools[0].description, tuple(item.expected or ()))
    except SchemaError as error:
        raise InputError(
            f"The schema of the tool {item.tools[0].name!r} (item {item.id}) was refused: {error}. "
            "Correct the schema, or leave out the requests for this tool."
        ) from None


@lru_cache(maxsize=512)
def _compiled(schema: str, description: str, scored: tuple[str, ...]) -> dict[str, tuple[str, Compiled]]:
    """Each form of a schema, as the prompt shows it and as a grammar."""

    given = json.loads(schema)
    lang = language(description, given)
    forms = {
        "required": given,
        "nullable": harden(given, lang, describe=False, data=scored),
        "described": harden(given, lang, data=scored),
        "reasoning": harden(given, lang, reasoning_first=True, data=scored),
    }
    return {
        name: (json.dumps(form, ensure_ascii=False), compile_schema(form)) for name, form in forms.items()
    }


def _row(
    engine: Engine, item: Item, seed: int, tasks: dict[str, Generate], replies: dict[str, Generation]
) -> Json:
    prompts = {name: engine.render(task.chat) for name, task in tasks.items()}
    grammars = {name: task.grammar for name, task in tasks.items() if task.grammar}
    row: Json = {
        "seed": seed,
        "prompt": next(iter(prompts.values()), ""),
        "grammar": next(iter(grammars.values()), None),
        "prompts": prompts,
        "grammars": grammars,
        "caveats": [str(caveat) for caveat in _forms(item)["required"][1].caveats],
        **{name: reply.text for name, reply in replies.items()},
        "tokens": {name: len(reply.pieces) for name, reply in replies.items()},
        "truncated": [name for name, reply in replies.items() if reply.truncated],
    }
    if "required" in replies:
        row["masked_null"] = masked_null(replies["required"])
    return row


def _thinking(thoughts: dict[str, Thought]) -> Json:
    """Each condition thinks about its own prompt. The count is of the longest thought."""
    if not thoughts:
        return {}
    return {
        "thoughts": {name: each.text for name, each in thoughts.items()},
        "thought_tokens": max(each.tokens for each in thoughts.values()),
        "thought_cut": any(each.cut for each in thoughts.values()),
    }


def masked_null(reply: Generation) -> dict[str, float]:
    """For each argument that the reply reached, the probability of `null` at its value's first token.

    That is the first token to go past the colon, even if it is only a space: ` null` competes with it.
    """
    text = b"".join(reply.pieces).decode(errors="surrogateescape")
    ends = list(accumulate(map(len, reply.pieces)))
    found, position = {}, 0
    while key := _KEY.match(text, position):
        colon = len(text[: key.end()].encode(errors="surrogateescape"))
        step = next((step for step, end in enumerate(ends) if end > colon), None)
        if step is not None:
            found[json.loads(key[1])] = reply.watched[step]
        try:
            position = json.JSONDecoder().raw_decode(text, len(text) - len(text[key.end() :].lstrip()))[1]
        except ValueError:  # truncated within this value
            break
    return found
