"""Real agents, set up by `wakeline connect`."""

import re

import pytest
from playwright.sync_api import expect

from support.agents import AGENTS
from support.agents.claude_code import ClaudeCode
from support.agents.codex import Codex
from support.agents.gemini_cli import GeminiCli
from support.agents.pi import Pi
from support.browser import chromium, save_screenshots, visitor
from support.connection import PROJECT, clone, connect, ended_session, vendors_gateway
from support.figures import assert_recorded
from support.gateway import OWN_KEY, WAKELINE_KEY, Mode, assert_only_credential, gateway
from support.setups import codex_with_custom_provider, with_key
from support.task import PROMPT, Task
from support.terminal import terminal


@pytest.fixture(autouse=True)
def _cloned(home):
    clone(home)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [(kind, Mode.PASS_THROUGH) for kind in AGENTS]
    + [(kind, Mode.API_KEY) for kind in (ClaudeCode, Codex, Pi)],
)
def test_its_session_has_its_project_and_machine_and_counts_once(kind, mode, home, wakeline, provider, proxy):
    agent = with_key(kind(home)) if mode is Mode.PASS_THROUGH else kind(home)
    task, command = Task(agent, provider), agent.headless(PROMPT)

    with vendors_gateway(wakeline, mode) as server:
        connect(wakeline, agent.program, "--server", server.url)
        # `run` must stand aside for a connected agent.
        done = wakeline.run(command) if mode is Mode.PASS_THROUGH else home.run(command)
        task.assert_answered(done)
        session = ended_session(wakeline)

    assert ("already goes through" in done.stderr) == (mode is Mode.PASS_THROUGH)
    assert_only_credential(provider, mode.upstream_key)
    task.assert_reported(wakeline)
    assert (session["owner"], session["sources"]) == ("ada@example.com", ["gateway", "hook"])


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_a_subscription_keeps_working(kind, home, wakeline, provider, proxy):
    agent = kind(home)
    token = agent.use_subscription(provider)

    with wakeline.serve() as server:
        key = (home.path / ".local/share/wakeline/gateway.key").read_text().strip()
        command = ["env", f"WAKELINE_KEY={key}", wakeline.binary, "connect", agent.program]
        home.run([*command, "--server", server.url]).check_returncode()
        home.run(agent.headless(PROMPT)).check_returncode()
        ended_session(wakeline)

    [reply] = provider.served
    assert (reply.request.address, reply.request.credentials) == (agent.subscription_address, {token})
    assert key not in repr(provider.received)
    session = assert_recorded(wakeline, provider.served)
    assert session["spend"]["api_equivalent"] == session["cost_usd"]


def test_codex_keeps_its_own_provider_and_its_own_hooks(home, wakeline, provider, upstream):
    agent = codex_with_custom_provider(home, upstream.url)
    settings = (home.path / ".codex/config.toml").read_text()
    home.write(
        ".codex/hooks.json",
        '{"hooks": {"SessionEnd": [{"hooks": [{"type": "command", "command": "true"}]}]}}',
    )

    with gateway(wakeline, upstream.url, Mode.PASS_THROUGH) as server:
        connect(wakeline, "codex", "--server", server.url)
        home.run(agent.headless(PROMPT)).check_returncode()
        ended_session(wakeline)
        connect(wakeline, "codex", "--undo")

    assert_only_credential(provider, OWN_KEY)
    assert_recorded(wakeline, provider.served)
    assert (home.path / ".codex/config.toml").read_text() == settings


def test_with_no_server_its_hooks_import_its_transcript(agent, wakeline, provider, proxy):
    task = Task(with_key(agent), provider)
    connect(wakeline, agent.program)

    task.assert_answered(agent.home.run(agent.headless(PROMPT)))

    session = ended_session(wakeline)
    assert set(session["sources"]) == {"transcript", "hook"}
    assert [session["external_session_id"]] == agent.session_ids()
    assert session["request_count"] == len(provider.script)


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, GeminiCli])
def test_with_no_server_run_and_the_hooks_agree(kind, home, wakeline, provider, upstream):
    agent = with_key(kind(home), upstream.url)
    wakeline.run(agent.headless(PROMPT)).check_returncode()
    [unhooked] = wakeline.sessions()
    wakeline.output("delete-owner", "admin@localhost", "--yes")
    provider.served.clear()

    connect(wakeline, agent.program)
    wakeline.run(agent.headless(PROMPT)).check_returncode()

    session = ended_session(wakeline)
    assert (unhooked["project"], unhooked["machine"]) == (PROJECT, session["machine"])
    assert_recorded(wakeline, provider.served)


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, GeminiCli])
def test_telemetry_takes_the_place_of_the_gateway(kind, home, wakeline, provider, upstream):
    agent = with_key(kind(home), upstream.url)

    with gateway(wakeline, upstream.url, Mode.PASS_THROUGH) as server:
        connect(wakeline, agent.program, "--server", server.url, "--telemetry")
        home.run(agent.headless(PROMPT)).check_returncode()
        ended_session(wakeline)

    [session] = wakeline.sessions()
    assert (set(session["sources"]), session["request_count"]) == (
        {"telemetry", "hook"},
        len(provider.served),
    )
    assert_only_credential(provider, OWN_KEY)


def test_the_files_for_a_fleet_work_once_they_are_filled_in(home, wakeline, provider, proxy):
    agent = with_key(Codex(home))
    (home.path / "bin").mkdir()
    (home.path / "bin/wakeline").symlink_to(wakeline.binary)
    home.env["PATH"] += f":{home.path / 'bin'}"

    with vendors_gateway(wakeline, Mode.PASS_THROUGH) as server:
        printed = connect(wakeline, "codex", "--server", server.url, "--print")
        filled = printed.replace("{{HOME}}", str(home.path)).replace("{{WAKELINE_KEY}}", WAKELINE_KEY)
        for path, text in re.findall(r"==> (.*?) <==\n(.*?)(?===> |\Z)", filled, re.DOTALL):
            kept = (home.path / path).read_text() if path.endswith(".toml") else ""
            home.write(path, kept + text).chmod(0o600)
        home.run(agent.headless(PROMPT)).check_returncode()
        ended_session(wakeline)

    assert_recorded(wakeline, provider.served)


def test_signing_in_through_a_browser_makes_a_key(home, wakeline, tmp_path):
    with wakeline.serve() as server, chromium(tmp_path) as browser, visitor(browser, server.url) as page:
        command = [wakeline.binary, "connect", "claude", "--server", server.url]
        with terminal(home, command) as screen:
            screen.wait_for("--key-stdin")
            # The link may be longer than a line.
            asked = re.search(r"open\s+(.*?)\s+and enter the code (\S+)", screen.text(), re.DOTALL)
            page.goto(server.sign_in_link)
            page.goto("".join(asked[1].split()))
            save_screenshots(page, "connect")
            for typed, answer in [
                ("0000-0000", "not the code"),
                (asked[2].lower(), "Go back to your terminal"),
            ]:
                page.get_by_label("The code in your terminal").fill(typed)
                page.get_by_role("button", name="Connect").click()
                expect(page.get_by_text(answer)).to_be_visible()
            screen.wait_for("as admin@localhost")
            assert screen.exit_status() == 0

        page.goto("/admin/account")
        expect(page.get_by_role("cell", name="wakeline connect")).to_be_visible()
        wakeline.output("doctor")


def test_over_tls_doctor_tells_who_distrusts_the_server(home, wakeline, provider, proxy, authority):
    agent = with_key(Pi(home))
    task, issued = Task(agent, provider), authority.issue_cert("127.0.0.1")
    home.write("chain.pem", issued.cert_chain_pems[0].bytes().decode())
    home.write("key.pem", issued.private_key_pem.bytes().decode())
    home.write("ada.key", WAKELINE_KEY)
    wakeline.configure(
        server={"tls": {"certificate": "chain.pem", "key": "key.pem"}},
        database={"url": "sqlite://wakeline.db"},
        providers=[{"id": "anthropic", "type": "anthropic"}],
        users=[{"email": "ada@example.com", "platform_admin": True, "keys": ["file.ada.key"]}],
        teams=[{"id": "platform", "groups": ["acme/platform"]}],
    )

    with wakeline.serve(HTTPS_PROXY=home.env.pop("HTTPS_PROXY")) as server:
        connect(wakeline, "pi", "--server", server.url)
        task.assert_answered(home.run(agent.headless(PROMPT)))
        assert ended_session(wakeline)["sources"] == ["gateway", "hook"]
        for variable in ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"]:
            checked = home.run(["env", "-u", variable, wakeline.binary, "doctor"])
            assert (checked.returncode, variable in checked.stdout) == (1, True)
