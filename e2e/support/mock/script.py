"""What the mock model says and what it counts, in no protocol's terms."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass

from support.mock.wire import Json, Request


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Json | str  # text for a free-form tool


@dataclass(frozen=True)
class Step:
    text: str
    call: ToolCall | None = None


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str


@dataclass(frozen=True)
class Prompt:
    tool_results: int
    wants_title: bool = False


# The step for a prompt with no tool results, then for one with one, and so on.
Script = Sequence[Step | Refusal]


@dataclass(frozen=True)
class Usage:
    """Disjoint buckets, except that `output` includes `reasoning`."""

    fresh_input: int
    cache_read: int
    cache_write: int
    output: int
    reasoning: int

    @classmethod
    def of_request(cls, number: int) -> "Usage":
        """No two counts are alike, so that a request that is lost, doubled or misread changes the totals."""
        return cls(
            1100 + 7 * number, 20000 + 501 * number, 3000 + 31 * number, 400 + 13 * number, 40 + number
        )

    def as_json(self) -> Json:
        return asdict(self)


@dataclass(frozen=True)
class Served:
    """A request that the model answered."""

    request: Request
    id: str
    step: Step
    usage: Usage

    @property
    def model(self) -> str:
        return str(self.request.body["model"])


def total(served: Sequence[Served]) -> Usage:
    return Usage(*map(sum, zip(*(astuple(reply.usage) for reply in served), strict=True)))


def asks_for_title(output_format: Json) -> bool:
    return "title" in output_format.get("schema", {}).get("properties", {})
