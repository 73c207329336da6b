"""Times `wakeline import` beside other readers of transcripts, and prints a Markdown table. Linux only.

Every program gets a scratch home folder and an empty environment. To keep the others offline, run
this under `e2e/isolate`, which also ends the server that agentsview leaves running. It fails if Wakeline
does not store exactly what was generated.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from generate import generate

Figures = tuple[float, float, float]


def run(home: Path, command: list[str]) -> Figures:
    """Wall seconds, CPU seconds and peak MiB. With GNU time between, Python's memory is not counted."""
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "TZ": "UTC", "DO_NOT_TRACK": "1"}
    with (home / "output").open("w") as output:
        started = time.perf_counter()
        timed = ["time", "--format", "%U %S %M", "--output", str(home / "figures"), *command]
        done = subprocess.run(
            timed, env=environment, cwd=home, stdout=output, stderr=subprocess.PIPE, check=False
        )
        wall = time.perf_counter() - started
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed: {done.stderr.decode()}")
    user, system, kibibytes = map(float, (home / "figures").read_text().split())
    return wall, user + system, kibibytes / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wakeline", type=Path, default=Path("target/release/wakeline"))
    parser.add_argument("--ccusage", type=Path, help="from `npm install ccusage`")
    parser.add_argument("--agentsview", type=Path, help="from `pip install agentsview`; it runs one round")
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    figures: dict[str, list[Figures]] = {}
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)

        def measure(name: str, program: Path, *arguments: str) -> None:
            figures.setdefault(name, []).append(run(home, [str(program.absolute()), *arguments]))

        written = generate(home, options.megabytes)
        os.sync()
        for _ in range(options.rounds):
            shutil.rmtree(home / ".local/share/wakeline", ignore_errors=True)
            measure("`wakeline import`, first run", options.wakeline, "import", "--json")
            total = json.loads((home / "output").read_text())["total"]
            if (total["requests"], total["output_tokens"]) != (written.requests, written.output_tokens):
                sys.exit(f"stored {total}, but generated {written}")
            measure("`wakeline import`, nothing changed", options.wakeline, "import")
            measure("`wakeline report`", options.wakeline, "report")
            if options.ccusage:
                measure("`ccusage daily --offline`", options.ccusage, "daily", "--offline")
        for name in ["first run", "nothing changed"] if options.agentsview else []:
            measure(f"`agentsview sync`, {name}", options.agentsview, "sync")
    print(f"{options.megabytes:,} MB, {written.files:,} files, {written.requests:,} requests\n")
    print("| Command | Wall, s | CPU, s | Peak MiB |\n|---|---|---|---|")
    for name, rounds in figures.items():
        wall, cpu, memory = (statistics.median(column) for column in zip(*rounds, strict=True))
        print(f"| {name} | {wall:.3f} | {cpu:.2f} | {memory:.0f} |")


if __name__ == "__main__":
    main()
