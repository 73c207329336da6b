"""Gemini CLI sends no session id, so `wakeline run` has to know which session it is in."""

from support.agents.gemini_cli import GeminiCli
from support.figures import assert_recorded
from support.mock.provider import GREETING
from support.mock.script import Step
from support.setups import with_key
from support.terminal import END, ENTER, terminal


def test_a_resumed_session_goes_on_as_the_same_one(home, wakeline, provider, upstream):
    agent = with_key(GeminiCli(home), upstream.url)

    wakeline.run(agent.headless("Say hello")).check_returncode()
    wakeline.run([*agent.headless("Go on"), "--resume", "latest"]).check_returncode()

    assert {assert_recorded(wakeline, provider.served)["external_session_id"]} == set(agent.session_ids())


def test_it_can_restart_itself_and_then_has_a_new_session(home, wakeline, provider, upstream):
    agent = with_key(GeminiCli(home), upstream.url)
    home.env["NODE_OPTIONS"] = "--no-deprecation"

    with terminal(home, wakeline.wrap(agent.interactive())) as screen:
        screen.wait_for(agent.ready_text)
        screen.enter("Say hello")
        screen.wait_for(GREETING)
        screen.enter("/settings")
        screen.wait_for("Search to filter")
        screen.press("Old Space")
        screen.wait_for("● Auto Configure Max Old Space Size")
        screen.press(END + ENTER)
        screen.wait_for("Press r to")
        screen.clear()
        screen.press("r")
        screen.wait_for("Tips for getting started")
        screen.wait_for(agent.ready_text)
        provider.script = [Step("Looking.", agent.shell('echo "$NODE_OPTIONS" >options')), Step("Here I am.")]
        screen.enter("Say it again")
        screen.wait_for("Here I am.")
        assert screen.quit(agent.quit_command) == 0

    recorded = [wakeline.session(session["id"])["external_session_id"] for session in wakeline.sessions()]
    assert len(recorded) == 2
    assert sorted(recorded) == sorted(agent.session_ids())
    assert (home.project / "options").read_text() == "--no-deprecation\n"
