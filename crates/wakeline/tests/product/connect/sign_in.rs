//! How `connect` comes by a key.

use wakeline_console::KeyRequest;
use wakeline_core::OwnerId;

use super::*;

fn bobs_cookie(gateway: &Gateway) -> String {
    let bob = OwnerId::of_user("bob@example.com");
    let link = wakeline_console::new_link(&gateway.deployment.store, bob, gateway.clock.now()).unwrap();
    gateway.anonymous("GET", &link).send().header("set-cookie").unwrap().split(';').next().unwrap().into()
}

fn approve(gateway: &Gateway, (name, value): (&str, &str), request: &KeyRequest, code: &str) -> Message {
    let link = request.link();
    let (path, query) = link.split_once('?').unwrap();
    gateway.anonymous("POST", path).header(name, value).body(format!("{query}&code={code}")).send()
}

fn redeem(gateway: &Gateway, request: &impl serde::Serialize) -> Value {
    gateway.anonymous("POST", "/api/v1/agents/keys").body(json!(request).to_string()).send().json()["key"]
        .clone()
}

#[test]
fn a_key_takes_a_browser_the_code_and_the_secret_and_is_given_once() {
    let (gateway, request) = (Gateway::start(), KeyRequest::new("laptop"));
    let (cookie, token) = (bobs_cookie(&gateway), format!("Bearer {ADMIN_TOKEN}"));
    let page = gateway.anonymous("GET", &request.link()).header("cookie", &cookie).send();
    assert!(page.text().contains("bob@example.com") && !page.text().contains(&request.code()));
    assert_eq!(approve(&gateway, ("cookie", ""), &request, &request.code()).status(), 401);
    assert_eq!(approve(&gateway, ("authorization", &token), &request, &request.code()).status(), 403);
    assert!(approve(&gateway, ("cookie", &cookie), &request, "0000-0000").text().contains("not the code"));
    assert_eq!(redeem(&gateway, &request), Value::Null);

    for _ in 0..2 {
        assert!(
            approve(&gateway, ("cookie", &cookie), &request, &request.code()).text().contains("Approved")
        );
    }
    let from_link = request.link().split_once('=').unwrap().1.to_owned();
    assert_eq!(redeem(&gateway, &json!({"secret": from_link, "name": "x"})), Value::Null);
    assert_eq!(
        gateway.anonymous("GET", &format!("/admin/sign-in?token=connect+{from_link}")).send().status(),
        401
    );
    let key = redeem(&gateway, &request);
    let me = gateway.anonymous("GET", "/api/v1/agents/me").header("x-api-key", key.as_str().unwrap()).send();
    assert_eq!(me.json()["name"], "bob@example.com");
    assert_eq!(redeem(&gateway, &request), Value::Null);
}

#[test]
fn an_approval_expires() {
    let (gateway, request) = (Gateway::start(), KeyRequest::new("laptop"));
    assert_eq!(
        approve(&gateway, ("cookie", &bobs_cookie(&gateway)), &request, &request.code()).status(),
        200
    );
    gateway.clock.advance(KeyRequest::LIFETIME);
    assert_eq!(redeem(&gateway, &request), Value::Null);
}

#[test]
fn a_key_on_standard_input_is_checked_and_then_serves_the_next_agent() {
    let (gateway, home) = (Gateway::start(), Home::new());
    let url = gateway.url();
    let given = |key: &str| {
        with_input(&mut home.command(&["connect", "claude", "--server", &url, "--key-stdin"]), key.as_bytes())
    };
    for (key, problem) in
        [("wl_wrong", "does not accept the key on standard input"), ("", "one line"), ("a\"b", "one line")]
    {
        assert!(given(key).stderr.contains(problem) && !home.path(CLAUDE).exists());
    }
    assert!(given("\u{feff}wl_bob_key\r\n").stdout.contains("as bob@example.com"));
    assert!(home.run(&["connect", "pi", "--server", &url]).stdout.contains("as bob@example.com"));
}

#[test]
fn with_no_key_and_no_terminal_it_says_so_at_once() {
    let (gateway, home) = (Gateway::start(), Home::new());
    let refused = home.run(&["connect", "claude", "--server", &gateway.url()]);
    assert!(refused.code == 1 && refused.stderr.contains("no terminal to sign in from"), "{refused:?}");
    assert!(!home.path(CLAUDE).exists());
}
