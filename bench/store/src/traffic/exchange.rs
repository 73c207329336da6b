//! Records as a busy gateway would make them.

use std::time::Duration;

use wakeline_core::*;

const TOOLS: u64 = 20;

/// One turn: its request and its call, the two messages that are new in its prompt, and at first its 20 tools.
pub fn exchange(sequence: u64, session: u64, turn: u64, at: Time, name: Option<&Name>) -> [Record; 2] {
    // Each trait has common values and a rare one, since a filter's cost depends on how much it finds.
    let pick = |salt: u64, values: [&'static str; 3]| match (session ^ salt)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        >> 52
    {
        0 => values[2],
        draw => values[(draw % 3 / 2) as usize],
    };
    // One session in 50 has each squad, and one in 200 each cell.
    let lot = (session ^ 1 << 43).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 40;
    let env = pick(1 << 41, ["", "env=ci;", "env=release;"]);
    let draw =
        |salt: u64, choices: u64| ((session ^ salt).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 40) % choices;
    // Each of the 20 teams has 15 projects, and half of the sessions carry one of 8 servers that they never call.
    let (project, server) = (session % 500 / 25 * 15 + draw(1 << 46, 15), draw(1 << 44, 16));
    let origin = Origin {
        owner: OwnerId::of_user(&format!("user{}@example.com", session % 500)),
        agent: Some(pick(1 << 40, ["claude-code", "codex", "pi"]).into()),
        team: Some(format!("team{}", session % 500 / 25).as_str().into()),
        tags: format!("{env}squad={};cell={}", lot % 50, lot / 50 % 200).parse().unwrap_or_default(),
        project: Some(format!("acme/project{project}").as_str().into()),
        agent_version: Some(format!("2.1.{}", at.day() / 7 % 1000).as_str().into()),
        external_session: name
            .cloned()
            .or(Some(Name::new(&format!("{:036x}", session.wrapping_mul(0x9e37_79b9_7f4a_7c15))))),
        ..Origin::default()
    };
    let print = |position: u64| Fingerprint((session ^ (position << 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let result = ToolResult {
        key: print(turn),
        failed: Some(turn.is_multiple_of(7)),
        bytes: 3000,
        ..ToolResult::default()
    };
    let block = |position: u64| Block {
        id: print(position),
        parent: position.checked_sub(1).map(print),
        content: print(position),
        bytes: 3000,
        notes: (position % 2 == 1).then(|| Note::Result(result.clone())).into_iter().collect(),
        ..Block::default()
    };
    let tool = |index: u64| ToolName {
        server: (index >= 15 && server < 8).then(|| format!("server{server}").as_str().into()),
        name: format!("tool{}", index % TOOLS).as_str().into(),
    };
    let schema = |index: u64| Block {
        id: Fingerprint(index),
        parent: index.checked_sub(1).map(Fingerprint),
        kind: BlockKind::Tool,
        bytes: 2000,
        notes: vec![Note::Offered {
            tool: tool(index),
            bytes: 2000,
            deferred: false,
            schema: Fingerprint(index),
        }],
        ..Block::default()
    };
    let blocks = Record::Blocks {
        owner: origin.owner,
        conversation: origin.conversation(),
        seen_at: at,
        blocks: [2 * turn, 2 * turn + 1]
            .map(block)
            .into_iter()
            .chain((0..TOOLS).filter(|_| turn == 0).map(schema))
            .collect(),
    };
    let usage = Usage {
        fresh_input: Some(10),
        cache_read: Some(20_000 + 1500 * turn.min(100)),
        cache_write: Some(1500),
        output: Some(100 + sequence % 900),
        reasoning: Some(50),
    };
    let request = Request {
        sources: Source::Gateway.into(),
        id: RequestId::new(at, sequence),
        origin,
        provider: "anthropic".into(),
        model: Some(pick(1 << 42, ["claude-sonnet-4-6", "claude-haiku-4-5", "unlisted"]).into()),
        started_at: at,
        ended_at: at + Duration::from_millis(2000 + sequence % 5000),
        status: Some(200),
        outcome: if session % 97 == 1 { Outcome::Failed } else { Outcome::Succeeded },
        finish: Some(if turn == 0 && draw(1 << 45, 10) == 0 { Finish::Length } else { Finish::ToolUse }),
        response_id: Some(format!("msg_{sequence:024}").as_str().into()),
        provider_request_id: Some(format!("req_{sequence:024}").as_str().into()),
        prompt: Some(print(2 * turn + 1)),
        context_tokens: usage.total_input(),
        bill: Bill {
            catalog: "anthropic".into(),
            parts: vec![Part { usage, ..Part::default() }],
            ..Bill::default()
        },
        ..Request::default()
    };
    let tips = Tips { history: request.prompt, tools: Some(Fingerprint(TOOLS - 1)), system: None };
    let edit = Action { deed: Deed::File(FileOp::Edit, print(turn % 50)), evidence: Evidence::Full };
    let call = Call { key: print(turn + 1), tool: tool(turn % 5), actions: vec![edit], ..Call::default() };
    let log = RequestLog {
        tips: Some(tips),
        calls: Some(vec![call]),
        tools_understood: true,
        ..RequestLog::default()
    };
    [blocks, Record::Request(Box::new((request, log)))]
}
