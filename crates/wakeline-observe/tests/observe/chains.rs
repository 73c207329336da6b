use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::{Value, json};
use wakeline_core::*;
use wakeline_observe::Observer;

fn read(observer: &Observer, email: &str, session: &str, body: &str) -> (Request, Tips, Vec<Block>) {
    let mut begun = crate::begin(
        observer,
        email,
        Operation::Messages,
        &[("x-wakeline-session-id", session)],
        body.as_bytes(),
    );
    let blocks = match begun.new_blocks.take() {
        Some(Record::Blocks { blocks, .. }) => blocks,
        _ => Vec::new(),
    };
    let (request, log) = crate::answer(begun, &[], []);
    (request, log.tips.unwrap(), blocks)
}

fn tips(body: Value) -> Tips {
    read(&Observer::default(), "ada", "s", &body.to_string()).1
}

fn history(turns: &[u8]) -> String {
    let message = |(index, text): (usize, &u8)| match index + 1 == turns.len() {
        true => {
            json!({"role": "user", "content": [{"type": "text", "text": format!("é\"{text}"), "cache_control": {}}]})
        }
        false => json!({"role": "user", "content": format!("é\"{text}")}),
    };
    json!({"tools": [{"name": "a"}], "system": "s", "messages": Value::from_iter(turns.iter().enumerate().map(message))}).to_string()
}

#[test]
fn cache_markers_layout_and_the_attribution_line_do_not_change_a_chain() {
    let marker = json!({"type": "ephemeral", "ttl": "1h"});
    let result =
        |content: Value| json!({"role": "user", "content": [{"type": "tool_result", "content": content}]});
    let plain = json!({"tools": [{"name": "a"}], "system": "s", "messages": [{"role": "user", "content": "x"}, result("r".into())]});
    let marked = json!({
        "tools": [{"cache_control": marker, "name": "a"}],
        "system": [{"type": "text", "text": "x-anthropic-billing-header: cc_version=1"}, {"type": "text", "text": "s", "cache_control": marker}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "x", "prompt_cache_breakpoint": {}}]},
            result(json!([{"type": "text", "text": "r", "cache_control": marker}])),
        ],
    });
    let (request, pretty, _) = read(&Observer::default(), "ada", "s", &format!("{marked:#}"));
    assert_eq!((tips(marked), pretty), (tips(plain.clone()), tips(plain)));
    assert_eq!(request.bill.terms.asked_lifetime, Some(Lifetime::OneHour));
}

#[test]
fn any_real_change_moves_only_its_own_chain() {
    let body =
        |tools: Value, text: &str| json!({"tools": tools, "messages": [{"role": "user", "content": text}]});
    let base = tips(body(json!([{"name": "a"}, {"name": "b"}]), "x"));
    let schema = json!({"name": "b", "input_schema": {"properties": {"cache_control": {}}}});
    for tools in
        [json!([{"name": "b"}, {"name": "a"}]), json!([{"name": "a"}]), json!([{"name": "a"}, schema])]
    {
        let changed = tips(body(tools, "x"));
        assert!(changed.tools != base.tools && changed.history == base.history);
    }
    assert_ne!(tips(body(json!([]), "y")).history, base.history);
}

#[test]
fn a_turn_reports_only_its_new_blocks_once_per_conversation() {
    let observer = Observer::default();
    let new_blocks = |session: &str, turns: &[u8]| read(&observer, "ada", session, &history(turns)).2.len();
    assert_eq!([new_blocks("a", &[1]), new_blocks("a", &[1, 2, 3]), new_blocks("a", &[1, 2, 3])], [3, 2, 0]);
    assert_eq!([new_blocks("a", &[1, 9, 3]), new_blocks("fork", &[1, 2, 3])], [2, 5]);
}

#[test]
fn owners_share_no_fingerprints() {
    let observer = Observer::default();
    let [ada, bob] = ["ada", "bob"].map(|email| read(&observer, email, "s", &history(&[1])).2);
    assert!(ada.iter().zip(&bob).all(|(a, b)| a.id != b.id && a.content != b.content) && ada.len() == 3);
}

#[test]
fn an_absurd_number_of_blocks_is_cut_and_flagged() {
    let body = format!(r#"{{"messages":[{}{{}}],"model":"m"}}"#, "{},".repeat(30_000));
    let (request, _, blocks) = read(&Observer::default(), "ada", "s", &body);
    assert_eq!((blocks.len(), request.prompt, request.model), (20_000, None, Some("m".into())));
    assert!(request.limits.contains(Limit::BlockLimitReached));
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn clearing_memory_at_random_changes_no_fact(
        steps in prop::collection::vec((prop::collection::vec(0..3_u8, 0..6), 0..2_u8, any::<bool>()), 1..12),
    ) {
        let run = |forgets: bool| {
            let (observer, mut stored, mut facts) = (Observer::default(), BTreeMap::new(), Vec::new());
            for (turns, session, forget) in &steps {
                if forgets && *forget {
                    observer.forget();
                }
                let (request, tips, blocks) = read(&observer, "ada", &session.to_string(), &history(turns));
                stored.extend(blocks.into_iter().map(|block| ((*session, block.id), block)));
                let chain = std::iter::successors(tips.history, |id| stored[&(*session, *id)].parent);
                assert_eq!(chain.count(), turns.len());
                facts.push((request, tips));
            }
            (stored, facts)
        };
        prop_assert_eq!(run(true), run(false));
    }
}

#[test]
fn clearing_memory_changes_no_fact_of_a_real_agent() {
    for name in ["claude-code", "codex", "opencode", "pi"] {
        let path = format!("{}/../../testdata/captures/{name}.json.zst", env!("CARGO_MANIFEST_DIR"));
        let capture: Value =
            serde_json::from_slice(&zstd::decode_all(&*std::fs::read(path).unwrap()).unwrap()).unwrap();
        let run = |forgets: &dyn Fn(usize) -> bool| {
            let (observer, mut stored, mut facts) = (Observer::default(), BTreeMap::new(), Vec::new());
            for (index, exchange) in capture["exchanges"]
                .as_array()
                .unwrap()
                .iter()
                .enumerate()
                .filter(|(_, e)| e["status"] == 200)
            {
                let text = |key: &str| exchange[key].as_str().unwrap();
                let operation = match text("path") {
                    "/v1/responses" => Operation::Responses,
                    "/v1/chat/completions" => Operation::Chat,
                    _ => Operation::Messages,
                };
                if forgets(index) {
                    observer.forget();
                }
                let headers: Vec<_> = exchange["headers"]
                    .as_object()
                    .unwrap()
                    .iter()
                    .map(|(name, value)| (&**name, value.as_str().unwrap()))
                    .collect();
                let mut begun = crate::begin(&observer, "ada", operation, &headers, text("body").as_bytes());
                if let Some(Record::Blocks { conversation, blocks, .. }) = begun.new_blocks.take() {
                    blocks
                        .into_iter()
                        .for_each(|block| _ = stored.entry((conversation, block.id)).or_insert(block));
                }
                facts.push(crate::answer(
                    begun,
                    &[("content-type", "text/event-stream")],
                    [text("response").as_bytes()],
                ));
            }
            assert!(
                facts
                    .iter()
                    .filter(|(_, log)| log.calls.as_ref().is_some_and(|calls| !calls.is_empty()))
                    .count()
                    > 10
            );
            (stored, facts)
        };
        let remembered = run(&|_| false);
        assert!(run(&|_| true) == remembered && run(&|index| index * 7 % 5 < 2) == remembered, "{name}");
    }
}
