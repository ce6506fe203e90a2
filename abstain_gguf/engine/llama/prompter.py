"""From a chat to the tokens of its prompt, through the model's own template."""

import re
from collections.abc import Mapping
from datetime import date
from functools import cached_property, lru_cache
from typing import Any

from jinja2 import Undefined
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from abstain_gguf.core import InputError, Message
from abstain_gguf.engine.llama.model import Model
from abstain_gguf.engine.llama.vocabulary import Vocabulary
from abstain_gguf.engine.tasks import Chat, Generate, Rank, Task, Weigh
from abstain_gguf.engine.tokens import Tokens
from abstain_gguf.formats.thinking import open_thought, thought_parts, with_thought_closed

# Put inside anything in a user's text that spells a special token. The prompt is tokenised in
# pieces around it, so the spelling survives as plain text. No valid text holds a lone surrogate.
_BREAK = "\ud800"
# Some tokenizers match with std::regex, which overflows the stack on a very long word or gap.
_ENDLESS = re.compile(r"[^\s\ud800]{2000}|\s{2000}")
_LABELS = 4096  # whose tokens are remembered
_MOST_CHARACTERS_PER_TOKEN = 32  # far above any real text; longer prompts are not worth tokenising


class _Formatter(Jinja2ChatFormatter):
    today: date

    def strftime_now(self, f: str) -> str:  # type: ignore[override]
        return self.today.strftime(f)


class Prompter:
    """Renders and tokenises prompts, with thinking off unless a chat has a thought."""

    def __init__(self, model: Model, template: str | None = None) -> None:
        self.vocabulary = vocabulary = Vocabulary(model)
        self._limit = model.context_length
        self._source = "--chat-template" if template is not None else f"The chat template of {model.path}"
        self.template = model.meta("tokenizer.chat_template") if template is None else template
        if template is None and not self.template:
            raise InputError(
                f"{model.path} has no chat template, so it may be a base model. "
                "Use an instruction-tuned one, or give a Jinja template with --chat-template."
            )
        bos, eos = (vocabulary.piece(t).decode(errors="replace") for t in (vocabulary.bos, vocabulary.eos))
        try:
            self._formatter = _Formatter(self.template, eos_token=eos, bos_token=bos)
        except Exception as error:
            raise self._broken(error) from error
        specials = [text for text in vocabulary.special_texts if len(text.strip()) > 1]
        # Each alternative starts with a plain character, so that `re` can skip to the next such one.
        starts = (f"{re.escape(text[0])}(?={re.escape(text[1:])})" for text in specials)
        self._special = re.compile("|".join(starts) or "(?!)")
        self._spelling = lru_cache(_LABELS)(self._spell)
        if "a probe" not in self.render(Chat("a probe")):
            raise self._broken("it leaves the user's message out of the prompt")

    def render(self, chat: Chat) -> str:
        """The prompt as the model sees it."""
        return self._marked(chat).replace(_BREAK, "")

    def tokenize(self, chat: Chat) -> Tokens:
        vocabulary = self.vocabulary
        first, *rest = self._marked(chat).split(_BREAK)
        tokens = vocabulary.tokenize(first) + "".join(map(vocabulary.continuation, rest))
        if vocabulary.adds_bos and not tokens.startswith(chr(vocabulary.bos)):
            return chr(vocabulary.bos) + tokens
        return tokens

    def labels(self, task: Rank | Weigh) -> dict[str, Tokens]:
        """The tokens of each label as the start of the reply."""
        spaced = self.vocabulary.adds_space and not self.render(task.chat)[-1].isspace()
        return {label: self._spelling(" " * spaced + label) for label in task.labels}

    def check(self, task: Task) -> None:
        """Refuse a task that would not fit the model's context. Nothing is ever truncated."""
        reply = (
            max(len(x.encode()) for x in task.labels)
            if not isinstance(task, Generate)
            else task.max_tokens + task.reserve
        )
        size = len(self.render(task.chat).encode())
        if size + reply + 8 <= self._limit:  # a token is at least a byte, so most prompts need no count
            return
        if size > self._limit * _MOST_CHARACTERS_PER_TOKEN:
            length = f"{size:,} bytes"
        elif (count := len(self.tokenize(task.chat))) + reply > self._limit:
            length = f"{count:,} tokens"
        else:
            return
        raise InputError(
            f"the prompt is {length} and the reply may take {reply:,} tokens, but the model holds "
            f"{self._limit:,}. Shorten it, show fewer tools (--candidates), or lower --max-tokens."
        )

    @cached_property
    def _takes_system(self) -> bool:
        """Gemma 2's template refuses one, and others drop it."""
        try:
            return "a probe" in self.render(Chat("Hello.", history=(Message("system", "a probe"),)))
        except InputError:
            return False

    def _spell(self, text: str) -> Tokens:
        return "".join(map(self.vocabulary.continuation, self._guarded(text).split(_BREAK)))

    def _marked(self, chat: Chat) -> str:
        said = (*chat.history, Message("user", chat.user), *chat.since)
        messages = self._guarded([each.as_json() for each in said])
        if (chat.public or chat.fold) and messages[0]["role"] == "system" and not self._takes_system:
            system, first, *rest = messages
            messages = [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]
        for message in messages:
            if message["role"] == "system":  # SmolLM3's template takes these words for a switch
                message["content"] = message["content"].replace("/think", f"/{_BREAK}think")
        self._formatter.today = chat.today
        tools, thinking = self._guarded(chat.tools), chat.thought is not None
        prompt = self._apply(messages, tools, thinking)
        if messages[0]["role"] == "system" and prompt == self._apply(messages[1:], tools, thinking):
            raise self._broken("it leaves the system prompt out")
        if chat.tools and prompt == self._apply(messages, None, thinking):
            raise InputError(
                f"{self._source} has no place for tools, so the model has no native tool calling. "
                "Leave `native` out of --conditions, or give a template that has with --chat-template."
            )
        if chat.thought is None:
            return with_thought_closed(prompt) + str(self._guarded(chat.reply))
        if not open_thought(prompt) and prompt == self._apply(messages, tools, False):
            raise InputError(
                f"{self._source} has no switch for thinking, and opens no thought. "
                "Leave out --thinking, or give a template that does with --chat-template."
            )
        opening, words, closing = thought_parts(chat.thought)
        return f"{prompt}{opening}{self._guarded(words)}{closing}{self._guarded(chat.reply)}"

    def _apply(self, messages: Any, tools: Any, thinking: bool) -> str:
        tools = tools or Undefined()  # some templates take None for a list
        try:
            return self._formatter(messages=messages, tools=tools, enable_thinking=thinking).prompt
        except Exception as error:  # a template is a program, and can fail in any way
            raise self._broken(error) from error

    def _guarded(self, value: Any) -> Any:
        if isinstance(value, str):
            text = value.encode(errors="replace").decode()
            for pattern in (self._special, _ENDLESS):
                text = pattern.sub(lambda found: found[0] + _BREAK, text)
            return text
        if isinstance(value, Mapping):
            return {self._guarded(key): self._guarded(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self._guarded(inner) for inner in value]
        return value

    def _broken(self, reason: object) -> InputError:
        return InputError(f"{self._source} does not work: {reason}. Give a working one with --chat-template.")
