//! Nothing in a transcript, and no path, reaches a store or the bytes of an upload.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use super::MARK;
use crate::import::{Bench, unpack_with};
use crate::support::*;

/// Prompts, answers, paths, commands, results and a remote's host, as the recordings have them.
const CONTENT: [&str; 10] = [
    "/home/dev",
    "home-dev",
    "calc.py",
    "NOTES",
    "TASK-",
    "lorem",
    "Working on it",
    "unittest",
    "CALC-1",
    "git.example.com",
];

fn marked_transcripts() -> Bench {
    let bench = Bench::new().later();
    let mark = |text: String| {
        CONTENT.iter().fold(text, |text, content| text.replace(content, &format!("{content}{MARK}")))
    };
    ["claude-code", "codex", "gemini-cli", "opencode", "pi"]
        .iter()
        .for_each(|name| unpack_with(&bench.home, name, mark));
    bench
}

fn assert_clean(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    assert!(text.contains("release-notes") && text.contains("acme/calc"), "the search covers no facts");
    for content in CONTENT.iter().chain(&[MARK, "home é", ".jsonl"]) {
        assert!(!text.contains(content), "{content} was kept");
    }
}

fn all_bytes_in(folder: &std::path::Path) -> Vec<u8> {
    let read = |path: std::path::PathBuf| {
        if path.is_dir() { all_bytes_in(&path) } else { std::fs::read(path).unwrap_or_default() }
    };
    std::fs::read_dir(folder).unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

#[test]
fn an_import_keeps_no_marker() {
    let bench = marked_transcripts();
    let output = bench.run(&[]);
    assert_clean(
        &[all_bytes_in(bench.gateway.folder.path()), output.stdout.into(), output.stderr.into()].concat(),
    );
}

#[test]
fn an_upload_sends_no_marker() {
    let (bench, tap, (sender, sent)) =
        (marked_transcripts(), TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let (url, server) =
        (format!("http://{}", tap.local_addr().unwrap()), bench.gateway.url().replace("http://", ""));
    std::thread::spawn(move || {
        for mut client in tap.incoming().map(Result::unwrap) {
            let (mut upstream, sender) = (TcpStream::connect(&server).unwrap(), sender.clone());
            let (mut answers, mut back) = (upstream.try_clone().unwrap(), client.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut answers, &mut back));
            std::thread::spawn(move || {
                let mut bytes = [0; 8192];
                while let Ok(count @ 1..) = client.read(&mut bytes) {
                    sender.send(bytes[..count].to_vec()).unwrap();
                    upstream.write_all(&bytes[..count]).unwrap();
                }
            });
        }
    });
    let output = bench.upload(&url, KEY);
    assert_eq!(output.code, 0, "{output:?}");
    assert_clean(
        &[sent.try_iter().flatten().collect(), all_bytes_in(&bench.home.path(".local/share/wakeline"))]
            .concat(),
    );
}
