"""The settings that docs/connect.md gives for connecting by hand."""

import re
from pathlib import Path

from support.figures import assert_recorded
from support.gateway import OWN_KEY, WAKELINE_KEY, Mode, assert_only_credential, gateway
from support.setups import with_key
from support.task import PROMPT, Task

MANUAL = Path(__file__).parent.parent / "docs/connect.md"


def test_they_work_as_written(agent, home, wakeline, provider, upstream):
    section = MANUAL.read_text().partition(f"### {agent.title}\n")[2]
    prose, example = re.match(r"(.*?)```\w+\n(.*?)```", section, re.DOTALL).groups()
    task, command = Task(with_key(agent), provider), agent.headless(PROMPT)
    home.env["WAKELINE_KEY"] = WAKELINE_KEY

    with gateway(wakeline, upstream.url, Mode.PASS_THROUGH) as server:
        example = example.replace("https://wakeline.example.com", server.url)
        if file := re.search(r"In `~/(.*?)`", prose):
            # Codex's file has the settings that keep it off the network.
            kept = (home.path / file[1]).read_text() if file[1].endswith(".toml") else ""
            home.write(file[1], kept + example)
        else:
            command = ["bash", "-e", "-c", f'{example}"$@"', "bash", *command]
        task.assert_answered(home.run(command))

    assert_only_credential(provider, OWN_KEY)
    session = assert_recorded(wakeline, provider.served)
    assert (session["harness"], session["owner"]) == (agent.harness, "ada@example.com")
