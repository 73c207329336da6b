"""Agents' own terminal interfaces under `wakeline run`."""

from support.agents.pi import Pi
from support.gateway import OWN_KEY, assert_only_credential
from support.mock.script import Step, total
from support.setups import with_key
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
        assert screen.quit(agent.quit_command) == 0
        summary = screen.text()

    task.assert_done()
    assert_only_credential(provider, OWN_KEY)
    # Codex asks for a title under a session id of its own.
    sessions = wakeline.sessions()
    assert sum(session["request_count"] for session in sessions) == len(provider.served)
    for bucket, tokens in total(provider.served).as_json().items():
        assert sum(session["usage"][bucket] or 0 for session in sessions) == (tokens or 0)
    for session in sessions:
        assert session["harness"] == agent.harness
        assert session["id"] in summary
    [work] = [session for session in sessions if not session["only_side_requests"]]
    assert [wakeline.session(work["id"])["external_session_id"]] == agent.session_ids()


def test_a_new_session_in_pi_is_a_new_session_in_wakeline(home, wakeline, provider, upstream):
    agent = with_key(Pi(home), upstream.url)

    with terminal(home, wakeline.wrap(agent.interactive())) as screen:
        screen.wait_for(agent.ready_text)
        for answer in ["First answer.", "Second answer."]:
            provider.script = [Step(answer)]
            screen.enter(PROMPT)
            screen.wait_for(answer)
            screen.enter("/new")
            screen.wait_until_gone(answer)
            screen.wait_for("New session started")
        assert screen.quit(agent.quit_command) == 0

    recorded = [wakeline.session(session["id"])["external_session_id"] for session in wakeline.sessions()]
    assert len(recorded) == 2
    assert sorted(recorded) == sorted(agent.session_ids())
