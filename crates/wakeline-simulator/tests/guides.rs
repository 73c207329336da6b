//! The simulator against the rules and worked examples of the providers' guides.
#![cfg(test)]

use serde_json::{Value, json};
use wakeline_simulator::{Cause, Protocol, Request, Role, Served, Simulator};

fn serve(simulator: &mut Simulator, protocol: Protocol, body: Value, at: u64) -> Served {
    let (account, thread) = (String::new(), String::new());
    simulator.serve(&Request { protocol, body, account, thread, role: Role::Turn, at, output: 0 }).unwrap()
}

/// Blocks of 1,003 tokens, with a marker on the last.
fn marked(model: &str, blocks: usize) -> Value {
    let mut content: Vec<_> =
        (0..blocks).map(|n| json!({"type": "text", "text": format!("{n:4196}")})).collect();
    content[blocks - 1]["cache_control"] = json!({"type": "ephemeral"});
    json!({"model": model, "messages": [{"role": "user", "content": content}]})
}

fn blocks_read(model: &str, turns: &[(usize, u64)]) -> Vec<u64> {
    let mut simulator = Simulator::new(1);
    let read =
        |&(blocks, at)| serve(&mut simulator, Protocol::Messages, marked(model, blocks), at).usage.read;
    turns.iter().map(read).map(|tokens| tokens / 1003).collect()
}

#[test]
fn anthropic_looks_back_twenty_positions() {
    assert_eq!(blocks_read("claude-sonnet-4-6", &[(10, 0), (15, 1), (35, 2), (54, 3)]), [0, 10, 0, 35]);
}

#[test]
fn a_read_renews_an_entry_and_a_short_prefix_has_none() {
    assert_eq!(blocks_read("claude-sonnet-4-6", &[(3, 0), (3, 290), (3, 580), (3, 890)]), [0, 3, 3, 0]);
    assert_eq!(blocks_read("claude-haiku-4-5", &[(4, 0), (5, 1), (6, 2)]), [0, 0, 5]);
}

#[test]
fn a_miss_costs_the_write_rate_less_the_read_rate() {
    let mut simulator = Simulator::new(1);
    serve(&mut simulator, Protocol::Messages, marked("claude-sonnet-4-6", 10), 0);
    let miss = serve(&mut simulator, Protocol::Messages, marked("claude-sonnet-4-6", 12), 301).miss.unwrap();
    assert_eq!((miss.causes, miss.tokens, miss.cost), (vec![Cause::Expired], 10_030, 10_030 * (3750 - 300)));
}

#[test]
fn openai_read_any_prefix_in_steps_and_now_reads_only_whole_prompts() {
    for (model, read) in [("gpt-5.4", 1920), ("gpt-5.6-sol", 0)] {
        let mut simulator = Simulator::new(1);
        let mut ask = |question| {
            let body =
                json!({"model": model, "instructions": "a".repeat(8400), "input": [{"content": question}]});
            serve(&mut simulator, Protocol::Responses, body, 0).usage.read
        };
        assert_eq!([ask("one"), ask("two")], [0, read]);
    }
}
