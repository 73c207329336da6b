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
    # The answer to a request that is no part of the script.
    aside: Step | None = None
    counts_cache_writes: bool = True


TITLE = Step('{"title": "Fix the calculator"}')
ROUTE = Step('{"complexity_reasoning": "Several steps.", "complexity_score": 90}')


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
        """A provider that does not count cache writes leaves them unknown."""
        return asdict(self) | {"cache_write": self.cache_write or None}


@dataclass(frozen=True)
class Served:
    """A request that the model answered."""

    request: Request
    id: str
    step: Step
    usage: Usage

    @property
    def model(self) -> str:
        in_path = self.request.path.rpartition("/")[2].partition(":")[0]
        return str(self.request.body.get("model", in_path))


def total(served: Sequence[Served]) -> Usage:
    return Usage(*map(sum, zip(*(astuple(reply.usage) for reply in served), strict=True)))


def title(body: Json, output_format: Json) -> Step | None:
    """A title, if the request asks for one: by its format, or in OpenCode's words."""
    by_format = "title" in output_format.get("schema", {}).get("properties", {})
    return TITLE if by_format or "You are a title generator" in str(body) else None
