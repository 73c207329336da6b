"""The pages, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from support.agents.claude_code import ClaudeCode
from support.browser import chromium, save_screenshots, visitor
from support.figures import BUCKETS, cache_share, dollars
from support.gateway import OWN_KEY, Mode, gateway
from support.mock.script import total
from support.sdks import openai_client
from support.task import PROMPT, Task
from support.waiting import DEADLINE, wait_for

MODEL = "gpt-5"

expect.set_options(timeout=DEADLINE * 1000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def server(wakeline, upstream):
    with gateway(wakeline, upstream.url, Mode.API_KEY) as server:
        yield server


def record(server, wakeline, model=MODEL, tags="team=calc"):
    with openai_client(server, Mode.API_KEY) as client:
        client.responses.create(model=model, input="Hello?", extra_headers={"x-wakeline-tags": tags})
    wait_for(wakeline.sessions, lambda: "the request was not stored")


def open_the_session(page):
    page.locator("tbody").get_by_role("link").click()
    expect(page.get_by_role("heading", name="Tokens")).to_be_visible()


def tile(page, name):
    return page.locator(".tiles dt").filter(has_text=name).locator("+ dd")


def assert_signed_out(page):
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
    assert MODEL not in page.content()


def test_a_first_serve_shows_the_session_of_a_first_run(browser, home, wakeline, provider, upstream):
    agent = ClaudeCode(home)
    agent.use_base_url(upstream.url)
    agent.use_api_key(OWN_KEY)
    Task(agent, provider)
    wakeline.run(agent.headless(PROMPT)).check_returncode()
    [session] = wakeline.sessions()
    usage, cost, requests = total(provider.served), dollars(session["cost_usd"]), str(len(provider.served))

    with wakeline.serve() as server, visitor(browser, server.url) as page:
        page.goto(server.sign_in_link)
        expect(page.get_by_role("heading", level=1)).to_have_text("Agent Sessions")
        expect(page.locator("tbody tr")).to_have_count(1)
        row = dict(
            zip(page.locator("th").all_text_contents(), page.locator("td").all_text_contents(), strict=False)
        )
        assert row["Agent"] == f"claude-code{provider.served[0].model}"
        assert (row["Requests"], row["Cost"]) == (requests, cost)
        save_screenshots(page, "list")

        open_the_session(page)
        for name, figure in {"Cost": cost, "Requests": requests}.items():
            expect(tile(page, name)).to_have_text(figure)
        expect(page.locator(".facts")).to_contain_text(f"Cache reads{cache_share(usage)} of all input")
        expect(tile(page, "Active time")).to_have_text(re.compile(r"^[\d.]+ m?s$"))
        for bucket, label in BUCKETS.items():
            expect(
                page.locator(f"section:has(h2:text-is('Tokens')) td:has(:text-is('{label}')) + td")
            ).to_have_text(f"{getattr(usage, bucket):,}")
        expect(page.locator("section:has(h2:text-is('Requests')) tbody tr")).to_have_count(
            len(provider.served)
        )
        save_screenshots(page, "detail")


def test_a_link_signs_in_once_and_open_gives_another(browser, server, wakeline):
    record(server, wakeline)

    with visitor(browser, server.url) as first, visitor(browser, server.url) as second:
        first.goto(server.sign_in_link)
        expect(first.locator("tbody")).to_contain_text(MODEL)

        assert second.goto(server.sign_in_link).status == 401
        assert_signed_out(second)

        second.goto(wakeline.output("open").strip())
        expect(second.locator("tbody")).to_contain_text(MODEL)


def test_signed_out_nothing_is_shown(browser, server, wakeline):
    record(server, wakeline)

    with visitor(browser, server.url) as page:
        page.goto("/")
        assert_signed_out(page)

        page.goto(server.sign_in_link)
        open_the_session(page)
        detail, cookies = page.url, page.context.cookies()
        page.get_by_role("link", name="Close").click()
        page.get_by_role("button", name="Sign out").click()
        assert_signed_out(page)

        # The server must have forgotten the cookie too.
        page.context.add_cookies(cookies)
        assert page.goto(detail).status == 401
        assert_signed_out(page)
        assert page.request.get("/api/v1/admin/observability/agent-sessions").status == 401


def test_markup_in_a_tag_or_a_model_name_stays_text(browser, server, wakeline):
    model, tag = "<marquee>model</marquee>", 'note="><marquee>tag</marquee>'
    record(server, wakeline, model, tag)

    with visitor(browser, server.url) as page:
        page.goto(server.sign_in_link)
        expect(page.locator("tbody")).to_contain_text(model)
        expect(page.locator("marquee")).to_have_count(0)

        open_the_session(page)
        expect(page.get_by_role("dialog")).to_contain_text(model)
        expect(page.get_by_role("dialog")).to_contain_text(tag)
        expect(page.locator("marquee")).to_have_count(0)
