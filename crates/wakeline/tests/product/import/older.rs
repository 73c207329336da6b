//! Shapes that earlier versions of the agents write. The lines are model-written, after public descriptions.

use super::*;

fn at(second: u32) -> String {
    format!("2026-12-28T10:00:{second:02}.000Z")
}

#[test]
fn claude_code_that_copies_without_a_mark_and_keeps_sub_agents_inline() {
    let bench = Bench::new();
    let mut streaming = claude_line("a", "m1", &at(1), 1);
    streaming["message"]["stop_reason"] = Value::Null;
    let mut sidechain = claude_line("a", "m2", &at(3), 20);
    sidechain["isSidechain"] = true.into();
    let mut synthetic = claude_line("a", "m3", &at(4), 0);
    synthetic["message"]["model"] = "<synthetic>".into();
    let summary = json!({"type": "summary", "summary": "x", "leafUuid": "u"});
    let original = [summary, streaming, claude_line("a", "m1", &at(2), 10), sidechain, synthetic];
    let copy = |session: &str| {
        original
            .clone()
            .map(|line| serde_json::from_str(&line.to_string().replace("\"a\"", session)).unwrap())
            .to_vec()
    };
    bench.write_lines("p/z.jsonl", &original);
    let long_ago = std::time::UNIX_EPOCH + Duration::from_secs(1 << 30);
    fs::File::options()
        .write(true)
        .open(bench.home.path("p/z.jsonl"))
        .unwrap()
        .set_modified(long_ago)
        .unwrap();
    bench.write_lines("p/b.jsonl", &[copy("\"b\""), vec![claude_line("b", "m4", &at(9), 40)]].concat());
    bench.import(&["p"]);
    bench.write_lines("p/c.jsonl", &[copy("\"c\""), vec![claude_line("c", "m5", &at(20), 50)]].concat());
    bench.import(&["p"]);
    assert_eq!(bench.totals(), json!([["a", 2, 230], ["b", 1, 140], ["c", 1, 150]]));
    assert_eq!(items(&bench.gateway.sessions()[0]["report"]["cost"]["by_thread"]).count(), 2);
}

#[test]
fn claude_code_that_never_writes_the_final_count_gives_a_lower_bound() {
    let bench = Bench::new();
    let mut line = claude_line("a", "m1", &at(1), 1);
    line["message"]["stop_reason"] = Value::Null;
    bench.write_lines("a.jsonl", &[line]);
    assert!(bench.run(&["a.jsonl"]).stdout.contains("at least $"));
}

/// A version 7 UUID of that second.
fn uuid(second: u32) -> String {
    let millis = at(second).parse::<Time>().unwrap().millis();
    format!("{:08x}-{:04x}-7000-8000-000000000000", millis >> 16, millis & 0xffff)
}

#[test]
fn codex_with_only_running_counts_and_a_fork_that_replays_them() {
    let line = |second, kind: &str, payload: Value| json!({"timestamp": at(second), "type": kind, "payload": payload});
    let usage =
        |input: u64| json!({"input_tokens": input, "cached_input_tokens": 0, "output_tokens": input / 10});
    let count = |second, total, last| {
        line(
            second,
            "event_msg",
            json!({"type": "token_count", "info": {"total_token_usage": usage(total), "last_token_usage": usage(last)}}),
        )
    };
    let turn = |second, id: Value| {
        line(second, "turn_context", json!({"turn_id": id, "cwd": "/p", "model": "gpt-5"}))
    };
    let says = |second| {
        line(second, "response_item", json!({"type": "message", "role": "assistant", "content": [second]}))
    };
    let command = json!({"command": ["bash", "-lc", "cargo test"]}).to_string();
    let output = r#"{"output":"x","metadata":{"exit_code":101}}"#;
    for has_turn_ids in [true, false] {
        let (bench, id) = (Bench::new(), |second| json!(has_turn_ids.then(|| uuid(second))));
        let parent = [
            line(0, "session_meta", json!({"id": uuid(0), "cwd": "/p"})),
            turn(1, id(1)),
            line(1, "event_msg", json!({"type": "token_count", "info": null})),
            line(
                2,
                "response_item",
                json!({"type": "function_call", "name": "shell", "call_id": "c1", "arguments": command}),
            ),
            line(
                3,
                "response_item",
                json!({"type": "function_call_output", "call_id": "c1", "output": output}),
            ),
            count(3, 100, 100),
            count(4, 100, 100),
            says(5),
            count(5, 300, 200),
        ];
        let mut fork = vec![line(30, "session_meta", json!({"id": uuid(30), "forked_from_id": uuid(0)}))];
        fork.extend(
            parent.iter().map(|copied| line(30, copied["type"].as_str().unwrap(), copied["payload"].clone())),
        );
        fork.extend([turn(35, id(35)), says(36), count(36, 700, 400)]);
        bench.write_lines("p/parent.jsonl", &parent);
        bench.write_lines("p/fork.jsonl", &fork);
        bench.import(&["p"]);
        assert_eq!(bench.totals(), json!([[uuid(0), 2, 330], [uuid(30), 1, 440]]));
        let tools: Vec<_> = bench
            .gateway
            .sessions()
            .iter()
            .map(|s| pick(&s["report"]["sections"], "tools/calls tools/failed outcomes/checks"))
            .collect();
        assert_eq!(json!(tools), json!([[1, 1, 1], [0, 0, 0]]));
    }
}

#[test]
fn codex_gives_the_same_tokens_from_its_running_counts_as_from_its_records() {
    let bench = Bench::new().later();
    let without_records = |text: String| {
        text.split_inclusive('\n').filter(|line| !line.contains(r#""type":"token_usage_record""#)).collect()
    };
    unpack_with(&bench.home, "codex-classic", without_records);
    bench.import(&[]);
    assert_eq!(bench.gateway.sessions().iter().map(tokens).sum::<u64>(), 688_547);
}

#[test]
fn gemini_cli_with_one_document_that_is_rewritten() {
    let bench = Bench::new();
    let result = json!([{"functionResponse": {"name": "replace", "response": {"error": "no match"}}}]);
    let message = |id: &str, second, calls: Value| {
        let tokens =
            json!({"input": 100, "output": 10, "cached": 40, "thoughts": 5, "tool": 0, "total": 115});
        json!({"id": id, "timestamp": at(second), "type": "gemini", "content": "", "model": "gemini-2.5-pro", "tokens": tokens, "toolCalls": calls})
    };
    let messages = [
        message("g1", 1, json!([{"name": "replace", "args": {"file_path": "/p/a"}, "result": result}])),
        message("g2", 2, json!([])),
    ];
    for count in [1, 2] {
        let list = serde_json::to_string_pretty(&messages[..count]).unwrap();
        bench.home.write(
            "session.json",
            format!("{{\n  \"sessionId\": \"g\",\n  \"projectHash\": \"0\",\n  \"messages\": {list}\n}}"),
        );
        bench.import(&["session.json"]);
        assert_eq!(bench.totals(), json!([["g", count, 115 * count]]));
    }
    assert_eq!(bench.gateway.sessions()[0]["report"]["sections"]["tools"]["failed"], 1);
}
