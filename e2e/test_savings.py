"""Savings, versions and scores in Chromium, on the demo's data."""

from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from support.browser import chromium, save_screenshots, visitor
from support.demo import demo
from support.waiting import DEADLINE

expect.set_options(timeout=DEADLINE * 1000)


def look(page, name):
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        save_screenshots(page, f"{name}-{width}")


def test_the_demo_shows_a_fix_that_worked_and_a_regression(wakeline, tmp_path):
    with demo(wakeline) as company, chromium(tmp_path) as browser, visitor(browser, company.url) as page:
        page.goto(company.link("admin"))
        menu, todo = page.get_by_role("navigation", name="Pages"), page.locator(".todo li")
        menu.get_by_role("link", name="Savings").click()
        expect(todo.filter(has_text="system prompt fixed")).to_contain_text("rising")
        look(page, "savings")

        todo.get_by_role("link", name="Remove figma").click()
        todo.get_by_role("link", name="storefront").click()
        expect(page.locator(".tiles")).to_contain_text("0% in the last 7 days falling")
        filters = {"cause": "never_called", "server": "figma", "team": "storefront"}
        assert dict(parse_qsl(urlsplit(page.url).query)) == {**filters, "by": "project"}
        look(page, "savings-fixed")

        page.get_by_role("link", name="See the sessions").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Sessions with findings")
        costs = [float(cost.strip("≥ $")) for cost in page.locator("td strong").all_inner_texts()]
        assert len(costs) >= 10
        assert costs == sorted(costs, reverse=True)
        look(page, "savings-sessions")
        page.locator("tbody a").first.click()
        expect(page.get_by_role("dialog")).to_contain_text("Remove the server figma")
        page.keyboard.press("Escape")

        menu.get_by_role("link", name="Agent versions").click()
        expect(page.locator(".callout").first).to_contain_text("Regression in 2.1.358")
        look(page, "versions")

        menu.get_by_role("link", name="Scores").click()
        look(page, "scores")
        page.get_by_role("link", name="payments").click()
        expect(page.locator("section:has(h2:text-is('By team')) tbody tr")).to_have_count(1)
