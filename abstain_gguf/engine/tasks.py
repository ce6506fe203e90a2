"""What can be asked of the engine, and what it answers. Importing this does not load llama.cpp."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class Chat:
    """A prompt before the model's chat template. Nothing in it can become a control token."""

    user: str
    tools: tuple[Mapping[str, Any], ...] = ()  # passed to the template as they are
    reply: str = ""  # the start of the model's answer


@dataclass(frozen=True)
class Generate:
    """Write a reply. Tasks with the same chat share one prefill, and every token that they agree on."""

    chat: Chat
    max_tokens: int
    grammar: str | None = None  # GBNF
    one_line: bool = False  # stop with the first token that holds a newline
    temperature: float = 0.0
    seed: int = 0  # tasks with the same seed share their random draws
    measure: bool = False  # fill `Generation.masses` and `.likeliest`
    watch: str | None = None  # a regular expression for whole tokens; fills `Generation.watched`


@dataclass(frozen=True)
class Rank:
    """Weigh whole replies against each other. A label ends at a newline or at the end of the turn."""

    chat: Chat
    labels: tuple[str, ...]  # the last one is never cut, however unlikely
    tolerance: float = 0.01  # what is cut weighs at most this share of the other labels together
    # With a threshold, the tolerance is the largest margin instead. And a cut never changes whether the
    # last label reaches the threshold or, where it does not, which other label is the likeliest.
    threshold: float | None = None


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

    @property
    def text(self) -> str:
        # Joined first, because one character can span tokens.
        return b"".join(self.pieces).decode(errors="replace")


@dataclass(frozen=True)
class Ranking:
    """The probability of each label, normalised over the labels. A label that was cut has 0."""

    probabilities: Mapping[str, float]
    cut: float  # at most this share belongs to labels that were cut
    margin: float  # whatever those labels weigh, no probability moves by more than this
    steps: Mapping[str, tuple[float, ...]]  # log-probabilities of a label's tokens and its end, up to any cut


class Engine(Protocol):
    """A loaded model. Tests put a scripted one in its place."""

    def render(self, chat: Chat) -> str:
        """The prompt as the model sees it."""

    def run(self, tasks: Sequence[Generate | Rank]) -> Sequence[Any]:
        """A `Generation` or `Ranking` for each task, in order. The tasks run as one batch."""
