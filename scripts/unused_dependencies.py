#!/usr/bin/env python3
"""Fails on a dependency that its crate never names, and on one of the workspace's that no crate has."""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def source(file: Path) -> str:
    """With the files that it takes in from other crates."""
    text = file.read_text()
    return text + "".join(source(file.parent / other) for other in re.findall(r'#\[path = "(.*)"]', text))


def unused() -> Iterator[str]:
    workspace = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]
    unclaimed = set(workspace["dependencies"])
    for crate in sorted(folder for member in workspace["members"] for folder in ROOT.glob(member)):
        manifest = tomllib.loads((crate / "Cargo.toml").read_text())
        for kind, pattern in [("dependencies", "src/**/*.rs"), ("dev-dependencies", "**/*.rs")]:
            named = set(re.findall(r"(?<![\w:])(\w+)::", "".join(map(source, crate.glob(pattern)))))
            for table in [manifest, *manifest.get("target", {}).values()]:
                names = table.get(kind, {})
                unclaimed -= set(names)
                yield from (f"{crate.name}: {name}" for name in names if name.replace("-", "_") not in named)
    yield from (f"the workspace: {name}" for name in sorted(unclaimed))


if __name__ == "__main__":
    sys.exit("\n".join(f"unused in {line}" for line in unused()) or None)
