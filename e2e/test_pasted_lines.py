"""The lines that `wakeline serve` prints for each agent."""

from support.figures import assert_recorded
from support.gateway import OWN_KEY, WAKELINE_KEY, Mode, assert_only_credential, gateway
from support.task import ANSWER, PROMPT, Task


def test_they_work_when_pasted_into_a_shell(agent, mode, home, wakeline, provider, upstream):
    if mode is Mode.PASS_THROUGH:
        agent.use_api_key(OWN_KEY)
    task = Task(agent, provider)

    with gateway(wakeline, upstream.url, mode) as server:
        done = home.run(server.pasted(agent.title, agent.headless(PROMPT)))

    assert (done.returncode, done.stdout) == (0, f"{ANSWER}\n")
    task.assert_done()
    assert WAKELINE_KEY not in server.greeting
    assert_only_credential(provider, mode.upstream_key)
    session = assert_recorded(wakeline, provider.served)
    assert (session["harness"], session["owner"]) == (agent.harness, "ada@example.com")
