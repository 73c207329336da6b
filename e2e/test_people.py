"""Signing in, and managing people and keys, in Chromium."""

import pytest
import trustme
from playwright.sync_api import expect

from support.browser import chromium, save_screenshots, visitor
from support.identity import CLIENT_ID, CLIENT_SECRET, identity_provider, new_key
from support.waiting import wait_for

GRACE = {"email": "grace@example.com", "email_verified": True, "groups": ["eng"]}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def identity():
    with identity_provider() as provider:
        yield provider


def configure(wakeline, upstream, identity):
    wakeline.configure(
        providers=[{"id": "mock", "type": "openai", "base_url": f"{upstream.url}/v1", "api_key": "sk-held"}],
        teams=[{"id": "platform", "name": "Platform", "sso_groups": ["eng"]}],
        users=[{"email": "ada@example.com", "platform_admin": True}],
        oidc={
            "issuer": identity.url,
            "client_id": CLIENT_ID,
            "client_secret": CLIENT_SECRET,
            "create_users": True,
            "trusted_email_domains": ["Trusted.example"],
        },
    )


@pytest.fixture
def server(wakeline, upstream, identity):
    configure(wakeline, upstream, identity)
    with wakeline.serve() as server:
        yield server


def signed_in_as(browser, server, identity, claims):
    """The email of the account that single sign-on opens for these claims, if any."""
    identity.claims = claims
    with browser.new_context(base_url=server.url, ignore_https_errors=True) as context:
        context.request.get("/admin/sign-in/oidc")
        return context.request.get("/api/v1/auth/session").json().get("email")


def submit(page, button, fields=None):
    for label, value in (fields or {}).items():
        page.get_by_label(label, exact=True).fill(value)
    with page.expect_navigation():
        page.get_by_role("button", name=button, exact=True).click()


def look_at(page, name):
    save_screenshots(page, name)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator("html").evaluate("root => root.scrollWidth") == 390
    save_screenshots(page, f"{name}-phone")
    page.set_viewport_size({"width": 1280, "height": 800})


def test_an_invited_user_sets_a_password_and_makes_and_revokes_a_key(browser, server, wakeline):
    with visitor(browser, server.url) as admin, visitor(browser, server.url) as page:
        admin.goto(server.sign_in_link)
        admin.goto("/admin/users")
        admin.get_by_label("Team").first.select_option("Platform")
        submit(admin, "Add", {"Email": "bob"})
        expect(admin.locator("form").get_by_role("alert")).to_be_focused()
        expect(admin.get_by_label("Email")).to_have_value("bob")
        expect(admin.get_by_label("Team").first).to_have_value("platform")
        look_at(admin, "refused")
        submit(admin, "Add", {"Email": "bob@example.com"})
        look_at(admin, "user")
        submit(admin, "Issue a sign-in link")
        page.goto(admin.locator(".secret").inner_text())
        submit(page, "Sign in")
        submit(page, "Save password", {"New password": "correct horse battery"})
        submit(page, "Sign out")

        page.goto("/admin/account")
        look_at(page, "sign-in")
        submit(page, "Sign in", {"Email": "bob@example.com", "Password": "wrong"})
        expect(page.get_by_role("alert")).to_contain_text("wrong")
        submit(page, "Sign in", {"Password": "correct horse battery"})
        submit(page, "Create key", {"What it is for": "laptop"})
        headers = {"authorization": f"Bearer {page.locator('.secret').inner_text()}"}
        prompt = {"model": "gpt-5", "input": "Hello?"}
        assert page.request.post("/v1/responses", headers=headers, data=prompt).status == 200

        page.get_by_role("link", name="Done").click()
        page.get_by_text("Revoke…").click()
        look_at(page, "account")
        submit(page, "Revoke for good")
        assert page.request.post("/v1/responses", headers=headers, data=prompt).status == 401
        assert "token=" in wakeline.output("open", "--owner", "bob@example.com")

        for name in ("users", "teams", "service-accounts", "keys", "audit-log"):
            admin.goto(f"/admin/{name}")
            look_at(admin, name)
        expect(admin.locator("tbody")).to_contain_text("gateway key revoked")


def test_single_sign_on_creates_the_user_in_their_team_and_keeps_the_link(browser, server, identity):
    identity.claims = GRACE
    with browser.new_page() as page, visitor(browser, server.url) as admin:
        page.goto(f"{server.url}/admin/account?a=")
        page.get_by_role("link", name="Continue with single sign-on").click()
        expect(page).to_have_url(f"{server.url}/admin/account?a=")
        admin.goto(server.sign_in_link)
        admin.goto("/admin/users")
        expect(admin.get_by_role("row", name="grace@example.com")).to_contain_text("platform")


def test_single_sign_on_refuses_what_it_cannot_verify(browser, server, identity):
    start = f"{server.url}/admin/sign-in/oidc"
    with browser.new_page() as page, browser.new_page() as other:
        for fault in ({"email_verified": False}, {"nonce": "x"}, {"aud": "x"}, {"iss": "x"}, {"exp": 1}):
            identity.claims = GRACE | fault
            assert page.goto(start).status == 401, fault

        identity.claims = GRACE
        authorize = page.request.get(start, max_redirects=0).headers["location"]
        assert other.goto(authorize).status == 401
        identity.key = new_key()
        assert page.goto(start).status == 401


def test_an_account_stays_with_its_first_identity_until_an_admin_resets_it(browser, server, identity):
    def opens(**claims):
        return signed_in_as(browser, server, identity, GRACE | claims)

    assert opens() == "grace@example.com"
    assert opens(sub="successor") is None
    assert opens(email="ada@example.com") == "grace@example.com"
    with visitor(browser, server.url) as admin:
        admin.goto(server.sign_in_link)
        admin.goto("/admin/users")
        admin.get_by_role("link", name="grace@example.com").click()
        submit(admin, "Issue a sign-in link")
    assert [opens(sub="successor"), opens()] == ["grace@example.com", None]


def test_an_email_with_no_email_verified_needs_another_warrant(browser, server, identity):
    cases = [
        ({"email": "a@example.com"}, False),
        ({"email": "b@example.com", "xms_edov": True}, True),
        ({"email": "c@trusted.example"}, True),
        ({"email": "d@trusted.example", "xms_edov": False}, False),
        ({"email": "e@trusted.example", "email_verified": False}, False),
        ({"email": "f@untrusted.example"}, False),
    ]
    for claims, is_let_in in cases:
        opened = signed_in_as(browser, server, identity, claims | {"sub": claims["email"]})
        assert opened == (claims["email"] if is_let_in else None)


def test_a_token_with_no_groups_claim_moves_nobody(browser, server, identity):
    with visitor(browser, server.url) as admin:
        admin.goto(server.sign_in_link)
        for groups, team in [({"groups": ["eng"]}, "platform"), ({}, "platform"), ({"groups": []}, None)]:
            claims = {"email": "grace@example.com", "email_verified": True} | groups
            assert signed_in_as(browser, server, identity, claims)
            assert admin.request.get("/api/v1/admin/users").json()["items"][1]["team"] == team


def test_single_sign_on_over_tls_needs_a_trusted_certificate(browser, wakeline, upstream, authority):
    for issuer, opened in [(authority, "grace@example.com"), (trustme.CA(), None)]:
        with identity_provider(issuer) as identity:
            configure(wakeline, upstream, identity)
            with wakeline.serve() as server:
                assert signed_in_as(browser, server, identity, GRACE) == opened


def test_a_key_stops_working_when_another_process_deletes_its_owner(browser, server, wakeline):
    with visitor(browser, server.url) as page:
        page.goto(server.sign_in_link)
        page.goto("/admin/service-accounts")
        submit(page, "Add", {"Name": "ci"})
        submit(page, "Create key", {"What it is for": "builds"})
        headers = {"authorization": f"Bearer {page.locator('.secret').inner_text()}"}

        def status():
            return page.request.post(
                "/v1/responses", headers=headers, data={"model": "gpt-5", "input": "Hi"}
            ).status

        assert status() == 200
        wakeline.output("delete-owner", "ci", "--yes")
        wait_for(lambda: status() == 401, lambda: "the key still works")
