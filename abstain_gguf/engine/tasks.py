"""What can be asked of the engine, and what it answers. Importing this does not load llama.cpp."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Protocol

from abstain_gguf.core import Json, Message

MOST_CUT = 0.01  # labels are left unscored while they weigh at most this share of the others together


@dataclass(frozen=True)
class Chat:
    """A prompt before the model's chat template. Nothing in it can become a control token."""

    user: str
    tools: tuple[Json, ...] = field(default=(), hash=False)  # passed to the template as they are
    reply: str = ""  # the start of the model's answer
    history: tuple[Message, ...] = ()  # what comes before the user's turn
    since: tuple[Message, ...] = ()  # calls and results that come after it
    today: date = date(2025, 1, 1)  # for a template that prints it. A study's prompt is the same on any day
    fixed: int = field(default=0, compare=False)  # characters of `user` that other requests start with too
    public: bool = field(default=False, compare=False)  # `history` is our own text, so it may be kept on disk
    fold: bool = False  # if the template takes no system prompt, put it in the first turn, as `public` does
    thought: str | None = None  # any text turns thinking on. The reply follows it, and it keeps its marks


@dataclass(frozen=True)
class Sampling:
    """What shapes an ordinary reply besides its temperature. The defaults change nothing."""

    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    repeat_penalty: float = 1.0
    repeat_last_n: int = 64  # tokens that `repeat_penalty` looks back over; -1 for all
    bias: tuple[tuple[int, float], ...] = ()  # added to these tokens' logits
    never_first: bytes = b""  # the reply starts with none of these


@dataclass(frozen=True)
class Generate:
    """Write a reply. Tasks with the same chat share one prefill, and every token that they agree on."""

    chat: Chat
    max_tokens: int
    grammar: str | None = None  # GBNF
    one_line: bool = False  # stop with the first token that holds a newline
    settled: bytes = b""  # stop at a first line that is this, newline and all
    temperature: float = 0.0
    seed: int = 0  # tasks with the same seed share their random draws
    sampling: Sampling | None = None  # with any, no special token is written
    measure: bool = False  # fill `Generation.masses` and `.likeliest`
    chances: bool = False  # fill `Generation.chances`
    watch: str | None = None  # a regular expression for whole tokens; fills `Generation.watched`
    phrases: tuple[str, ...] = field(
        default=(), compare=False
    )  # likely text: at the start, then after commas
    reserve: int = field(default=0, compare=False)  # tokens that a later task will add to the reply


@dataclass(frozen=True)
class Rank:
    """Weigh whole replies against each other. A label ends at a newline or at the end of the turn."""

    chat: Chat
    labels: tuple[str, ...]  # the last one is never cut, however unlikely


@dataclass(frozen=True)
class Weigh:
    """The log-probability that the reply starts with each of some words. Their first tokens must differ."""

    chat: Chat
    labels: tuple[str, ...]


type Task = Generate | Rank | Weigh


@dataclass(frozen=True)
class Mass:
    """How the raw distribution splits at one step of a constrained reply."""

    log_allowed: float
    log_masked: float
    top_masked: bool


@dataclass(frozen=True)
class Candidate:
    """One of the likeliest first tokens."""

    text: str
    probability: float
    allowed: bool


@dataclass(frozen=True)
class Generation:
    """A reply."""

    pieces: tuple[bytes, ...]  # one for each token, without the end-of-generation token
    truncated: bool  # it was stopped by `max_tokens`
    masses: tuple[Mass, ...] = ()
    likeliest: tuple[Candidate, ...] = ()
    watched: tuple[float, ...] = ()  # for each piece, the probability of watched tokens that were masked
    chances: tuple[float, ...] = ()  # for each piece and then the end, its probability among those allowed

    @property
    def text(self) -> str:
        # Joined first, because one character can span tokens.
        return b"".join(self.pieces).decode(errors="replace")


@dataclass(frozen=True)
class Ranking:
    """The probability of each label, normalised over the labels. A label that was cut has 0."""

    probabilities: Mapping[str, float]
    cut: float  # at most this share belongs to labels that were cut


class Engine(Protocol):
    """A loaded model. Tests put a scripted one in its place."""

    def render(self, chat: Chat) -> str:
        """The prompt as the model sees it."""

    def run(self, tasks: Sequence[Task]) -> Sequence[Any]:
        """A result for each task, in order. The tasks run as one batch."""
