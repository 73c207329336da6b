"""Agents' own terminal interfaces under `wakeline run`."""

from support.gateway import OWN_KEY, assert_only_credential
from support.mock.script import total
from support.task import ANSWER, PROMPT, Task
from support.terminal import terminal


def test_all_its_traffic_is_recorded_and_the_summary_follows_its_screen(
    agent, home, wakeline, provider, upstream
):
    agent.use_base_url(upstream.url)
    agent.use_api_key(OWN_KEY)
    task = Task(agent, provider)

    with terminal(home, wakeline.wrap(agent.interactive())) as screen:
        screen.wait_for(agent.ready_text)
        screen.enter(PROMPT)
        screen.wait_for(ANSWER)
        screen.enter(agent.quit_command)
        assert screen.exit_status() == 0
        summary = screen.text()

    task.assert_done()
    assert_only_credential(provider, OWN_KEY)
    # Codex asks for a title under a session id of its own.
    sessions = wakeline.sessions()
    assert sum(session["request_count"] for session in sessions) == len(provider.served)
    for bucket, tokens in total(provider.served).as_json().items():
        assert sum(session["usage"][bucket] for session in sessions) == tokens
    for session in sessions:
        assert session["harness"] == agent.harness
        assert f"Session {session['id']}" in summary
