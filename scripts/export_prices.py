"""Rewrites the embedded price catalog from the installed `genai-prices` package, one model a line."""

import dataclasses
import datetime
import decimal
import importlib.metadata
import json
from pathlib import Path

from genai_prices.data import providers
from genai_prices.types import ModelPrice

TARGET = Path(__file__).parent.parent / "crates/wakeline-analysis/data/catalog.json"
PROVIDER_FIELDS = ("id", "api_pattern", "fallback_model_providers")
MODEL_FIELDS = ("id", "match", "prices", "price_variants")


def encode(value: object) -> object:
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, ModelPrice) or dataclasses.is_dataclass(value):
        return fields(value, tuple(name for name in vars(value) if not name.startswith("_")))
    raise TypeError(type(value))


def fields(value: object, names: tuple[str, ...]) -> dict[str, object]:
    """The named fields that are set. Python spells the `or` and `and` clauses with a trailing underscore."""
    return {name.rstrip("_"): item for name in names if (item := getattr(value, name)) is not None}


def compact(value: object) -> str:
    return json.dumps(value, default=encode, separators=(",", ":"))


def main() -> None:
    entries = []
    for provider in providers:
        models = ",\n".join(compact(fields(model, MODEL_FIELDS)) for model in provider.models)
        entries.append(f'{compact(fields(provider, PROVIDER_FIELDS))[:-1]},"models":[\n{models}\n]}}')
    header = {
        "source": f"genai-prices {importlib.metadata.version('genai-prices')}",
        "date": datetime.datetime.now(datetime.UTC).date(),
    }
    TARGET.with_name("catalog-origin.json").write_text(compact(header) + "\n")
    TARGET.write_text("[\n" + ",\n".join(entries) + "\n]\n")


if __name__ == "__main__":
    main()
