//! The same transcripts give the same sessions, however they are cut, ordered or repeated.

use std::io::{BufRead, BufReader, Write};

use super::*;

const LINE_FORMATS: [&str; 4] = ["claude-code", "codex", "gemini-cli", "pi"];

fn at_once(names: &[&str]) -> Vec<Value> {
    let bench = Bench::new().later();
    names.iter().for_each(|name| unpack(&bench.home, name));
    bench.import(&[]);
    essence(&bench.gateway)
}

#[test]
fn files_that_grow_between_runs() {
    const RUNS: usize = 23;
    let (bench, files) = (Bench::new().later(), LINE_FORMATS.map(files_of).concat());
    for run in 1..=RUNS {
        for (path, text) in &files {
            // Each cut is in the middle of a line.
            let lines: Vec<_> = text.split_inclusive('\n').collect();
            let (whole, rest) = lines.split_at(lines.len() * run / RUNS);
            bench.home.write(
                path,
                [
                    whole.concat().as_bytes(),
                    rest.first().map_or(&[], |line| &line.as_bytes()[..line.len() / 2]),
                ]
                .concat(),
            );
        }
        assert_eq!(bench.import(&[])["skipped"]["corrupt"], Value::Null);
    }
    assert_eq!(essence(&bench.gateway), at_once(&LINE_FORMATS));
}

#[test]
fn forks_and_sub_agents_before_their_parents() {
    let bench = Bench::new().later();
    for (path, text) in LINE_FORMATS.map(files_of).concat().into_iter().rev() {
        bench.import(&[bench.home.write(&path, text).to_str().unwrap()]);
    }
    assert_eq!(essence(&bench.gateway), at_once(&LINE_FORMATS));
}

#[test]
fn a_fork_whose_parent_is_gone_keeps_the_parents_usage_in_the_parents_session() {
    let bench = Bench::new().later();
    let (path, fork) = files_of("claude-code").pop().unwrap();
    bench.home.write(&path, fork);
    bench.import(&[]);
    let sessions = bench.gateway.sessions();
    let counts: Vec<_> = sessions
        .iter()
        .map(|session| {
            json!([session["external_session_id"].as_str().unwrap()[..4], session["request_count"]])
        })
        .collect();
    assert_eq!(json!(counts), json!([["c262", 18], ["e9b6", 1]]));
    assert!(sessions[0]["report"]["data_limits"].to_string().contains("only_copy_found"));
}

#[test]
fn repeated_lines_backups_and_repeated_runs_add_nothing() {
    let bench = Bench::new().later();
    for (path, text) in LINE_FORMATS.map(files_of).concat() {
        let twice: String = text.split_inclusive('\n').flat_map(|line| [line; 2]).collect();
        bench.home.write(&path, format!("\u{feff}{}", twice.replace('\n', "\r\n")).trim_end());
        bench.home.write(&format!("my bäckup/{path}"), text);
    }
    bench.import(&[]);
    let expected = at_once(&LINE_FORMATS);
    assert_eq!(essence(&bench.gateway), expected);
    assert_eq!(pick(&bench.import(&[]), "transcripts requests unchanged_transcripts"), json!([{}, {}, 13]));
    assert_eq!(
        bench.import(&["my bäckup"])["requests"],
        json!({"claude-code": 26, "codex": 26, "gemini-cli": 20, "pi": 20})
    );
    assert_eq!(bench.import(&["--again", "."])["requests"]["codex"], 26);
    assert_eq!(essence(&bench.gateway), expected);
}

#[test]
fn a_live_database_is_read_where_it_changed_and_left_as_it_is() {
    let bench = Bench::new().later();
    unpack(&bench.home, "opencode");
    let path = bench.home.path(".local/share/opencode/opencode.db");
    let live = rusqlite::Connection::open(&path).unwrap();
    let later = "WHERE time_updated > 1798865845000";
    live.execute_batch(&format!("PRAGMA foreign_keys = OFF; CREATE TABLE later AS SELECT * FROM message {later}; DELETE FROM message {later}")).unwrap();
    assert_eq!(bench.import(&[])["requests"]["opencode"], 16);
    live.execute_batch("INSERT INTO message SELECT * FROM later").unwrap();
    bench.import(&[]);
    assert_eq!(essence(&bench.gateway), at_once(&["opencode"]));

    drop(live);
    let before = fs::read(&path).unwrap();
    bench.import(&["--again"]);
    assert_eq!(
        (fs::read_dir(path.parent().unwrap()).unwrap().count(), fs::read(&path).unwrap()),
        (1, before)
    );
}

#[test]
fn cursors_belong_to_one_file_one_owner_and_one_database() {
    let home = Home::new();
    home.write_config(format!(
        "{KEEP_ALL}users: [{{ email: a@x.y, platform_admin: true }}, {{ email: b@x.y }}]"
    ));
    let write = |id| home.write("t", format!("{}\n", claude_line("s", id, "2026-12-28T10:00:00Z", 1)));
    let stored = |args: &[&str]| {
        home.run(&[&["import", "--json", "t"], args].concat()).json()["total"]["requests"].take()
    };
    write("m1");
    assert_eq!([stored(&[]), stored(&["--owner", "b@x.y"])], [1, 1]);
    write("a-longer-id");
    assert_eq!(stored(&[]), 2);
    fs::remove_file(home.path(".local/share/wakeline/wakeline.db")).unwrap();
    assert_eq!(stored(&[]), 1);
}

#[test]
fn watching_follows_a_live_file() {
    let (home, line) = (Home::new(), |id| claude_line("s", id, "2026-12-28T10:00:00Z", 1));
    let path = home.write(".claude/projects/p/s.jsonl", format!("{}\n", line("m1")));
    let mut child = home.command(&["import", "--watch"]).spawn().unwrap();
    let mut printed = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(printed.any(|line| line.contains("Total")));
    writeln!(fs::File::options().append(true).open(path).unwrap(), "{}", line("m2")).unwrap();
    let is_seen = printed.any(|line| line.ends_with("Read 1 request in 1 transcript."));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(is_seen);
    assert_eq!(home.run(&["sessions", "s", "--json"]).json()["request_count"], 2);
}
