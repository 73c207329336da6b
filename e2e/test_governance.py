"""The governance dashboard in Chromium, on the demo's data."""

from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from support.browser import chromium, save_screenshots, visitor
from support.demo import demo
from support.home import Home
from support.waiting import DEADLINE
from support.wakeline import Wakeline

expect.set_options(timeout=DEADLINE * 1000)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("governance")
    with chromium(folder) as browser, demo(Wakeline(Home(folder / "home"))) as company:
        yield browser, company


@pytest.fixture
def page(stage, request):
    browser, company = stage
    with visitor(browser, company.url) as page:
        page.goto(company.link(getattr(request, "param", "admin")))
        page.get_by_role("link", name="Governance").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Governance")
        yield page


def sessions(page):
    return int(page.locator(".kpis .value").nth(1).inner_text())


def card(page, title):
    return page.locator("section.card").filter(has=page.get_by_role("heading", name=title))


def test_the_url_holds_the_view_and_the_tile_opens_the_same_sessions(page):
    save_screenshots(page, "governance")
    page.get_by_role("link", name="30 days").click()
    page.get_by_text("Choose a group or project").click()
    page.get_by_role("searchbox").fill("PAY")
    page.get_by_role("searchbox").press("Enter")
    choice = page.locator(".picker").get_by_text("acme/payments", exact=True)
    expect(choice).to_be_visible()
    save_screenshots(page, "governance-picker")
    choice.click()
    expect(page.locator(".scope strong")).to_have_text("payments")
    expect(page.locator(".kpis .change")).to_have_count(4)

    counts = {}
    for name in ("All agents", "Internal", "External"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_label("class").locator("[aria-current]")).to_have_text(name)
        counts[name] = sessions(page)
    assert counts["All agents"] == counts["Internal"] + counts["External"]
    assert min(counts.values()) > 0
    view = {"group": "acme/payments", "class": "external", "timeframe": "30d"}
    assert dict(parse_qsl(urlsplit(page.url).query)) == view

    page.get_by_role("link", name="Open in the explorer").click()
    expect(page.locator(".title p")).to_have_text(f"{counts['External']} sessions")
    save_screenshots(page, "governance-explorer")


@pytest.mark.parametrize("page", ["leader"], indirect=True)
def test_a_team_admin_finds_a_bypassing_agent_and_revokes_its_machine(page):
    expect(page.locator(".scope strong")).to_have_text("payments")
    page.get_by_role("link", name="30 days").click()
    bypassing = card(page, "Bypassing the gateway")
    expect(bypassing.locator("tbody tr")).to_contain_text(["marco@example.com"])
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    save_screenshots(page, "governance-phone")
    page.set_viewport_size({"width": 1280, "height": 800})

    bypassing.get_by_role("link", name="Their sessions").click()
    page.locator("tbody a").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Bypassed the gateway")
    save_screenshots(page, "governance-no-requests")

    page.goto("/admin/machines")
    save_screenshots(page, "governance-machines")
    page.get_by_label("Agent", exact=True).fill("gemini-cli")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_text("Revoke…").click()
    page.get_by_role("button", name="Refuse its sessions").click()
    expect(page.locator("tbody .badge")).to_have_text("revoked")
