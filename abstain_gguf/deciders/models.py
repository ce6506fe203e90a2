"""The language model and the embedder behind one `run`. Each is loaded when a task first needs it."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Self

from abstain_gguf.core import InputError
from abstain_gguf.deciders.question import answers
from abstain_gguf.deciders.trial import can_judge
from abstain_gguf.engine.precision import Setup
from abstain_gguf.engine.tasks import Chat, Task
from abstain_gguf.formats.languages import is_english
from abstain_gguf.matching.head import Head
from abstain_gguf.matching.matcher import Match, Matcher
from abstain_gguf.models.cache import found_once
from abstain_gguf.models.resolve import ModelFile, resolve_model
lazy from abstain_gguf.engine.llama.embedder import Embedder
lazy from abstain_gguf.engine.local import LocalEngine


class Models:
    """It is not safe to share between threads."""

    def __init__(
        self, setup: Setup, head: Head | None = None, later: Callable[[], Setup] | None = None
    ) -> None:
        """`later` finds a language model that may never be needed."""
        self.setup, self.head, self._later = setup, head, later
        self.on_progress: Callable[[float], None] | None = None  # told the share of the model's tasks done

    @cached_property
    def engine(self) -> LocalEngine:
        self.setup = self._later() if self._later else self.setup
        return self.setup.load()

    @cached_property
    def can_judge(self) -> bool:
        """The result of the trial is kept in the cache, since a large model takes a while over it."""
        prompts = [self.render(task.chat) for task in next(can_judge()) if not isinstance(task, Match)]
        assert self.setup.model
        about = self.setup.model.sha256, self.setup.precision.value, prompts
        return found_once(
            "trials", about, lambda: answers([can_judge()], partial(self.run, remember=True))[0]
        )

    @cached_property
    def matcher(self) -> Matcher:
        if (file := self.setup.embedder) is None:
            raise InputError("This needs an embedder. Give one with --embedder.")
        return Matcher(
            Embedder(file.path, threads=self.setup.threads, gpu_layers=self.setup.gpu_layers), self.head
        )

    def load(self) -> Self:
        """Now, so that a bad file is found at the start."""
        for name in ("matcher",) * bool(self.setup.embedder) + ("engine",) * bool(self.setup.model):
            getattr(self, name)
        return self

    @property
    def on_gpu(self) -> bool:
        return (self.engine if "engine" in vars(self) else self.matcher.embedder).model.on_gpu

    def render(self, chat: Chat) -> str:
        return self.engine.render(chat)

    def run(self, tasks: Sequence[Task | Match], *, remember: bool = False) -> Sequence[Any]:
        matches = [task for task in tasks if isinstance(task, Match)]
        matched, rest = iter(self.matcher.run(matches) if matches else ()), iter(())
        if others := [task for task in tasks if not isinstance(task, Match)]:
            self.engine.on_progress = self.on_progress
            rest = iter(self.engine.run(others, remember=remember))
        return [next(matched if isinstance(task, Match) else rest) for task in tasks]

    def close(self) -> None:
        if engine := vars(self).pop("engine", None):
            engine.close()
        if matcher := vars(self).pop("matcher", None):
            matcher.embedder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def choose_embedder(given: Any, lang: str, texts: Sequence[str]) -> ModelFile:
    """The one that is given, or else `minilm` for English, where it does better, and its multilingual kin."""
    english = lang == "en" and is_english(texts)
    return resolve_model(given or ("minilm" if english else "minilm-multilingual"), "embedder")
