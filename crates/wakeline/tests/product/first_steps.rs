//! What a newcomer is told at each step.

use crate::support::*;

#[test]
fn with_nothing_stored_commands_and_pages_say_how_to_start() {
    let (home, gateway) = (Home::new(), Gateway::start());
    assert!(home.run(&["sessions"]).stdout.contains("wakeline import"));
    assert!(home.run(&["sessions", "last"]).stderr.contains("no sessions yet. Start with `wakeline import`"));
    for path in ["/admin/observability/agent-sessions", "/admin/account"] {
        let page =
            gateway.anonymous("GET", path).header("authorization", &format!("Bearer {ADMIN_TOKEN}")).send();
        assert!(page.text().contains("wakeline connect claude --server http://"), "{path}");
    }
    gateway.turn(&[]);
    gateway.deployment.catch_up().unwrap();
    let past = home.run_with(&gateway.config_path(), &["sessions", "--page", "2"]);
    assert_eq!(past.stdout, "Page 2 is past the last of 1 session.\n");
}

#[test]
fn an_admin_who_leaves_out_the_configuration_is_told() {
    let home = Home::new();
    let here = home.write("gateway.yaml", "users: [{ email: a@example.com, platform_admin: true }]");
    for command in [&["open"][..], &["calibrate"], &["config", "check"], &["recompute-agent-analysis"]] {
        let outputs = [home.run(command), home.run_with(&here, command)];
        assert_eq!(outputs.map(|output| output.stderr.contains("--config gateway.yaml")), [true, false]);
    }
}

#[test]
fn a_recompute_takes_its_limit_from_the_environment_too() {
    let home = Home::new();
    let with_limit =
        |limit| Output::of(home.command(&["recompute-agent-analysis"]).env("LIMIT", limit).spawn().unwrap());
    assert_eq!(with_limit("1000").code, 0);
    assert!(with_limit("1001").stderr.contains("1..=1000"));
}
