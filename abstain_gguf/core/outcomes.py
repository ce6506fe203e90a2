"""What a turn comes to: a call that is safe to run, a question for the user, or nothing."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

from abstain_gguf.core.decision import Decision


@dataclass(frozen=True)
class Invocation:
    """One call. Its arguments are valid under the tool's own schema."""

    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class _Outcome:
    outcome: ClassVar[str]
    decision: Decision
    dropped: int = 0  # the earliest messages that were left out, to fit the context
    near_tie: bool = field(
        default=False, compare=False, repr=False
    )  # another batch's rounding could change it

    def as_json(self) -> dict[str, Any]:
        own = asdict(self)
        decision = own.pop("decision")
        left_out = ("near_tie", *["dropped"] * (not self.dropped))
        kept = {key: value for key, value in own.items() if key not in left_out}
        return {"outcome": self.outcome, **decision, "tool": getattr(self, "tool", None), "calls": [], **kept}


@dataclass(frozen=True)
class Call(_Outcome):
    """Run these, in order."""

    outcome = "call"
    calls: tuple[Invocation, ...]

    @property
    def tool(self) -> str:
        return self.calls[0].name


@dataclass(frozen=True)
class Ask(_Outcome):
    """A tool fits, but the user has not given all that it needs. Show them the question."""

    outcome = "ask"
    question: str
    missing: tuple[str, ...]
    tool: str


@dataclass(frozen=True)
class Decline(_Outcome):
    """No tool fits, or the calls that were asked for have been made."""

    outcome = "decline"


type Outcome = Call | Ask | Decline
