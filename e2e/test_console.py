"""The console in Chromium, on the demo's data."""

import contextlib
import csv
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from support.browser import chromium, save_screenshots, visitor
from support.demo import demo
from support.home import Home
from support.waiting import DEADLINE
from support.wakeline import Wakeline

SESSIONS = "/admin/observability/agent-sessions"

expect.set_options(timeout=DEADLINE * 1000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    with demo(Wakeline(Home(tmp_path_factory.mktemp("demo") / "home"))) as company:
        yield company


@contextlib.contextmanager
def signed_in(browser, company, role):
    with visitor(browser, company.url) as page:
        page.goto(company.link(role))
        yield page


@pytest.fixture
def page(browser, company):
    with signed_in(browser, company, "admin") as page:
        yield page


def column(page, number):
    return page.locator(f"main tbody td:nth-child({number})").all_inner_texts()


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def test_each_role_sees_what_each_capability_state_gives_it(browser, wakeline, tmp_path):
    everyone, team, own = {"payments", "platform"}, {"payments"}, {"marco@example.com"}
    states = {
        "hidden": {},
        "calibration": {"admin": everyone},
        "scores": {"admin": everyone},
        "team-admins": {"admin": everyone, "leader": team},
        "self": {"admin": everyone, "leader": team, "member": own},
    }
    for state, seen in states.items():
        with demo(wakeline, "--dir", str(tmp_path / "demo"), "--access", state) as company:
            for role in ("admin", "leader", "member"):
                with signed_in(browser, company, role) as page:
                    links = set(
                        page.get_by_role("navigation", name="Pages").get_by_role("link").all_inner_texts()
                    )
                    shown = [name in links for name in ("Agent Sessions", "Spend", "Request logs")]
                    assert shown == [role in seen, role != "member", role == "admin"], (state, role)
                    assert page.request.get(SESSIONS).status == (200 if role in seen else 403)
                    if role in seen:
                        owners = {word for cell in column(page, 3) for word in cell.split()}
                        assert seen[role] <= owners
                        assert ("platform" in owners) == (role == "admin")
                        assert ("priya@example.com" in owners) == (role != "member")
                        assert ("Score not shown" in page.content()) == (state == "calibration")


def test_the_url_holds_filters_order_and_selection(page):
    page.get_by_label("Agent", exact=True).fill("codex")
    page.get_by_text("More filters").click()
    page.get_by_label("State").select_option("finalized")
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="Requests").click()
    expect(page.locator("th[aria-sort=descending]")).to_have_text("Requests")
    view = {"harness": "codex", "state": "finalized", "sort": "requests"}
    requests = [int(count) for count in column(page, 7)]
    assert (query(page), requests) == (view, sorted(requests, reverse=True))
    assert {cell.split()[0] for cell in column(page, 2)} == {"codex"}

    page.locator("tbody tr").first.locator("td").nth(2).click()
    count = page.get_by_role("dialog").locator(".tiles dt:text-is('Requests') + dd")
    expect(count).to_have_text(str(requests[0]))
    page.reload()
    expect(count).to_have_text(str(requests[0]))
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_label("State")).to_have_value("finalized")
    page.go_forward()
    page.get_by_role("link", name="Close").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert query(page) == view

    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [int(row["request_count"]) for row in rows][: len(requests)] == requests


def test_pages_of_the_list_follow_each_other(page):
    ids = lambda: page.locator("tbody a").evaluate_all("links => links.map(link => link.id)")  # noqa: E731
    page.goto(f"{SESSIONS}?page_size=200")
    whole = ids()
    page.goto(SESSIONS)
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_label("Paging")).to_contain_text("Page 2")
    assert (len(whole), ids()) == (200, whole[50:100])
    page.get_by_role("group", name="Rows per page").get_by_role("link", name="200").click()
    expect(page.get_by_label("Paging")).to_contain_text("Page 1")
    assert ids() == whole


def test_a_deep_link_leads_to_a_request_log_and_back_to_its_session(page, company):
    page.goto(company.after("Jira release"))
    sheet = page.get_by_role("dialog")
    expect(sheet.locator(".events tbody tr")).to_have_count(10)
    expect(sheet).to_contain_text("2 of them through the MCP proxy")
    sheet.locator(".events tbody a").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Request log")
    page.get_by_role("link", name="Open its session").click()
    expect(page).to_have_url(company.after("Jira release"))


@pytest.mark.parametrize("width", [360, 1280])
def test_a_sheet_has_its_requests_first_and_its_cost_in_sight(page, company, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(company.after("Jira release"))
    sheet = page.get_by_role("dialog")
    requests = sheet.locator(".card").first
    expect(requests.get_by_role("heading", level=2)).to_have_text("Requests")
    assert requests.bounding_box()["y"] <= sheet.get_by_label("Summary").bounding_box()["y"]
    expect(requests.locator("tbody tr").first).to_be_in_viewport()
    cost = sheet.locator(".tiles dt:has-text('Cost') + dd").inner_text()
    expect(sheet.get_by_text(cost, exact=True).locator("visible=true").first).to_be_in_viewport()
    expect(requests).to_contain_text(re.compile("Skill release-notes.*Read [0-9a-f]{6}.*Bash build"))


def test_the_keyboard_opens_a_session_reads_its_chart_and_returns_to_its_row(page):
    row, tip = page.locator("tbody a").nth(3), page.locator("#tip")
    row.press("Enter")
    expect(page.get_by_role("dialog")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Close")).to_be_focused()
    page.keyboard.press("Tab")
    expect(tip).to_contain_text("Request 1, ")

    chart = page.get_by_role("group", name="Input per request")
    chart.focus()
    page.keyboard.press("ArrowRight")
    expect(tip).to_contain_text(re.compile(r"Request 2, .*Cache read: [\d,]+", re.DOTALL))
    chart.locator("g").nth(2).hover()
    expect(tip).to_contain_text("Request 3, ")

    page.keyboard.press("Escape")
    expect(tip).to_be_hidden()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(row).to_be_focused()


def test_calibration_takes_marks_and_a_cost_export(page):
    def press(button):
        with page.expect_navigation():
            page.get_by_role("button", name=button).click()

    page.get_by_role("link", name="Calibration").click()
    expect(page.get_by_label("Rightly")).to_have_count(100)
    page.get_by_label("Rightly").evaluate_all("marks => marks.forEach(mark => mark.click())")
    page.get_by_label("Wrongly").first.check()
    press("Save marks")
    expect(page.locator("#grouping")).to_contain_text("100 sessions reviewed, 1 grouped wrongly")

    today = datetime.now(UTC).date()
    period = {"from": str(today - timedelta(days=40)), "to": str(today)}
    figure = {"provider": "anthropic", "total": "1"} | period
    status = page.request.post("/api/v1/admin/observability/calibration/prices", data=figure).json()
    total = float(status["evidence"]["prices"][0]["wakeline"]["priced_usd"])
    page.get_by_label("Provider id").fill("anthropic")
    page.get_by_label("First day").fill(period["from"])
    page.get_by_label("Last day").fill(period["to"])
    press("Compare")
    expect(page.locator("#prices").get_by_role("alert")).to_contain_text("either a total or a CSV file")
    export = f"date,cost\n{today},{total:.2f}\n".encode()
    page.get_by_label("or CSV file").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": export}
    )
    press("Compare")
    expect(page.locator("#prices .badge")).to_have_text("passes")


def test_a_wrong_address_gets_a_page(page):
    answer = page.request.get("/admin/nothing")
    assert (answer.status, "Go to the console" in answer.text()) == (404, True)


@pytest.mark.parametrize("width", [360, 1280])
def test_every_page_fits_the_screen(page, company, width):
    page.set_viewport_size({"width": width, "height": 800})
    menu = page.get_by_role("navigation", name="Pages").get_by_role("link")
    links = menu.evaluate_all("links => links.map(link => link.href)")
    assert len(links) >= 6
    for link in [*links, company.after("Repository")]:
        assert page.goto(link).ok
        overflows = "[document.documentElement, ...document.querySelectorAll('.sheet, .card:not(.scroll)')]"
        assert page.evaluate(f"{overflows}.filter(box => box.scrollWidth > box.clientWidth).length") == 0, (
            link
        )
        expect(menu.and_(page.locator("[aria-current]"))).to_be_in_viewport()
        save_screenshots(page, f"{page.title().split(' · ')[0]}-{width}")
