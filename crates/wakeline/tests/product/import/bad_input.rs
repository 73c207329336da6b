//! Whatever is left out is counted and named, and the rest is imported.

use super::*;

const AT: &str = "2026-12-28T10:00:00Z";

#[test]
fn the_summary_says_what_was_found_and_what_was_skipped() {
    let bench = Bench::new();
    let [first, second, third] = ["m1", "m2", "m3"].map(|id| claude_line("s", id, AT, 10).to_string());
    let (unknown, future) =
        (json!({"type": "hologram", "sessionId": "s"}), claude_line("s", "m4", "2999-01-01T00:00:00Z", 10));
    bench.home.write(
        "in/s.jsonl",
        format!("\0\0\n{first}\n{}{first}\n\n{unknown}\n{second}\n{future}\n{}", &third[..50], &third[..90]),
    );
    bench.home.write("in/notes.txt", "{ not a transcript");
    bench.home.write("in/torn.db", "SQLite format 3\0 and no more");
    std::os::unix::fs::symlink("gone", bench.home.path("in/link.jsonl")).unwrap();
    let output = bench.run(&["in"]);
    assert_eq!(output.code, 0, "{output:?}");
    let folder = fs::canonicalize(bench.home.path("in")).unwrap();
    let lines: Vec<_> = output.stdout.lines().filter(|line| !line.contains("link.jsonl")).collect();
    insta::assert_snapshot!(lines.join("\n").replace(folder.to_str().unwrap(), "in"));

    let text = fs::read_to_string(bench.home.path("in/s.jsonl")).unwrap();
    bench.home.write("in/s.jsonl", text + &third[90..]);
    let read = bench.import(&["in/s.jsonl"]);
    assert_eq!(pick(&read, "requests skipped"), json!([{"claude-code": 1}, {}]));
    assert_eq!(bench.totals(), json!([["s", 3, 330]]));
}

#[test]
fn an_oversized_line_costs_only_itself() {
    let bench = Bench::new();
    let [first, second] = ["m1", "m2"].map(|id| claude_line("s", id, AT, 10));
    bench.home.write(
        "s.jsonl",
        format!("{first}\n{{\"type\":\"user\",\"x\":\"{}\"}}\n{second}\n", "a".repeat(65 << 20)),
    );
    let output = bench.run(&["s.jsonl"]).stdout;
    assert!(output.contains("1 line: above the limit of 64 MiB") && output.contains("s.jsonl:2"), "{output}");
    assert_eq!(bench.totals(), json!([["s", 2, 220]]));
}

#[test]
fn a_missing_path_owner_or_key_is_an_error_that_names_it() {
    let bench = Bench::new();
    for (args, cause) in [
        (&["nowhere"][..], "cannot read nowhere"),
        (&[], "found no transcripts"),
        (&["--owner", "zed@example.com"], "no active user zed@example.com"),
        (&["--server", "http://127.0.0.1:1"], "set WAKELINE_KEY"),
    ] {
        let output = bench.run(args);
        assert!(output.code == 1 && output.stderr.contains(cause), "{output:?}");
    }
}

#[test]
fn history_past_retention_is_left_out_and_comes_in_once_it_would_be_kept() {
    let home = Home::new();
    let days_ago =
        |days: u64| (wakeline_core::Clock::system().now() - Duration::from_hours(24 * days)).to_string();
    let lines =
        [500, 100, 1].map(|days| format!("{}\n", claude_line("s", &format!("m{days}"), &days_ago(days), 1)));
    home.write("s.jsonl", lines.concat());
    let users = "users: [{ email: a@x.y, platform_admin: true }]";
    home.write_config(users);
    let output = home.run(&["import", "s.jsonl"]).stdout;
    assert!(output.contains("1 request: older than usage.retention_days"), "{output}");
    assert!(output.contains("Older than request_logs.retention_days: 1 request."), "{output}");
    assert_eq!(home.run(&["sessions", "--json"]).json()["total"], 2);

    home.write_config(format!("{KEEP_ALL}{users}"));
    assert_eq!(home.run(&["import", "s.jsonl", "--json"]).json()["total"]["requests"], 3);
}

#[test]
fn the_payload_policy_leaves_only_usage() {
    let bench = Bench::with(&format!("{KEEP_ALL}payload_policy: headers_only")).later();
    ["claude-code", "codex", "gemini-cli", "opencode", "pi"]
        .iter()
        .for_each(|name| unpack(&bench.home, name));
    bench.import(&[]);
    let sessions = bench.gateway.sessions();
    assert_eq!(sessions.iter().map(tokens).sum::<u64>(), 1_427_396 + 714_431 + 1_216_528 + 649_781 + 517_815);
    for session in &sessions {
        assert_eq!(
            pick(session, "activity report/sections/tools/state report/sections/skills/state"),
            json!([[], "unknown", "unknown"])
        );
    }
}

#[test]
fn no_response_is_lost_without_a_word() {
    let bench = Bench::new();
    let [mut alike, mut undated, mut first, mut second] =
        ["m1", "m2", "m3", "m4"].map(|id| claude_line("s", id, AT, 10));
    (alike["uuid"], undated["timestamp"]) = ("m1".into(), "soon".into());
    (first["message"]["id"], second["message"]["id"]) = (Value::Null, Value::Null);
    bench.write_lines("s.jsonl", &[alike, undated, claude_line("s", "m2", AT, 20), first, second]);
    assert_eq!(bench.import(&["s.jsonl"])["skipped"]["corrupt"]["count"], 3);
    assert_eq!(bench.totals(), json!([["s", 2, 230]]));
}

#[test]
fn an_owner_who_was_deleted_can_import_their_history_again() {
    let bench = Bench::new().later();
    bench.write_lines(".claude/projects/p/s.jsonl", &[claude_line("s", "m1", AT, 10)]);
    for is_upload in [false, true, true, false] {
        let output = if is_upload { bench.upload(&bench.gateway.url(), KEY) } else { bench.run(&[]) };
        assert_eq!(bench.totals(), json!([["s", 1, 110]]), "{output:?}");
        let deletion =
            bench.home.run_with(&bench.gateway.config_path(), &["delete-owner", "ada@example.com", "--yes"]);
        assert_eq!(bench.totals(), json!([]), "{deletion:?}");
        // As any start does.
        bench.home.run_with(&bench.gateway.config_path(), &["report"]);
    }
}

#[test]
fn the_top_findings_are_of_every_session() {
    let (bench, now) = (Bench::new(), wakeline_core::Clock::system().now().to_string());
    let cut_off = |n: u64| {
        let mut line = claude_line(&format!("s{n}"), &format!("m{n}"), if n == 0 { &now } else { AT }, 1000);
        line["message"]["stop_reason"] = "max_tokens".into();
        line
    };
    bench.write_lines("s.jsonl", &Vec::from_iter((0..120).map(cut_off)));
    let summary = bench.run(&["s.jsonl", "--json"]).json();
    assert_eq!(
        pick(&summary["findings"][0], "cause sessions cost_usd"),
        json!(["output_cut_off", 120, "1.8"])
    );
    let text = bench.run(&["s.jsonl", "--again"]).stdout;
    assert!(text.contains("$1.80 (measured), in 120 sessions"), "{text}");
}
