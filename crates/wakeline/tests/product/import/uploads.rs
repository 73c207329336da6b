//! `--server`, and what a server makes of an upload that no honest client would send.

use std::net::TcpListener;

use wakeline_core::{Origin, OwnerId, Part, Record, Request, RequestId, RequestLog, Source, Tips, Usage};
use wakeline_import::Entry;

use super::*;

const ALL: [&str; 5] = ["claude-code", "codex", "gemini-cli", "opencode", "pi"];

#[test]
fn an_upload_gives_what_a_local_import_gives() {
    let [remote, local] = [(); 2].map(|()| Bench::new().later());
    ALL.iter().for_each(|name| [&remote, &local].iter().for_each(|bench| unpack(&bench.home, name)));
    let output = remote.upload(&remote.gateway.url(), KEY);
    assert!(output.stdout.contains("Uploaded for ada@example.com"), "{output:?}");
    local.import(&[]);
    assert_eq!(essence(&remote.gateway), essence(&local.gateway));
    assert!(remote.upload(&remote.gateway.url(), KEY).stdout.starts_with("Nothing is new."));
    assert!(remote.upload(&remote.gateway.url(), "wl_nobody").stderr.contains("401"));

    // Even the ids of requests and files are the same.
    let before = remote.gateway.sessions();
    remote.import(&[]);
    assert_eq!(remote.gateway.sessions(), before);
}

#[test]
fn an_upload_to_this_machine_goes_around_the_proxy() {
    let (bench, proxy) = (Bench::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    bench.home.write("empty.jsonl", "");
    let mut command = bench.home.command(&["import", "--server", &bench.gateway.url(), "empty.jsonl"]);
    command.env("WAKELINE_KEY", KEY).env("http_proxy", format!("http://{}", proxy.local_addr().unwrap()));
    let output = Output::of(command.spawn().unwrap());
    assert!(output.stdout.starts_with("Read 0 requests"), "{output:?}");
    proxy.set_nonblocking(true).unwrap();
    assert!(proxy.accept().is_err());
}

fn entry(email: &str, change: impl FnOnce(&mut Request, &mut RequestLog)) -> Value {
    let (at, usage) =
        (START.parse().unwrap(), Usage { fresh_input: Some(1), output: Some(1), ..Usage::default() });
    let origin = Origin {
        owner: OwnerId::of_user(email),
        agent: Some("pi".into()),
        external_session: Some("s".into()),
        ..Origin::default()
    };
    let mut request = Request {
        id: RequestId::new(at, 1),
        sources: Source::Transcript.into(),
        origin,
        started_at: at,
        ended_at: at,
        ..Request::default()
    };
    request.bill.parts.push(Part { usage, ..Part::default() });
    let mut log = RequestLog::default();
    change(&mut request, &mut log);
    json!(Entry {
        agent: "pi".into(),
        session: Some("s".into()),
        record: Record::Request(Box::new((request, log)))
    })
}

fn post(gateway: &Gateway, key: &str, entries: &[Value]) -> Message {
    let call =
        gateway.anonymous("POST", "/api/v1/agents/uploads").header("authorization", &format!("Bearer {key}"));
    call.body(json!({"entries": entries}).to_string()).send()
}

#[test]
fn a_key_uploads_only_its_own_owners_transcripts() {
    let gateway = Gateway::start();
    let own = entry("ada@example.com", |_, _| {});
    let elsewhere = Record::Blocks {
        owner: OwnerId::of_user("ada@example.com"),
        conversation: Default::default(),
        seen_at: START.parse().unwrap(),
        blocks: Vec::new(),
    };
    for foreign in [
        entry("bob@example.com", |_, _| {}),
        entry("ada@example.com", |request, _| request.sources |= Source::Gateway),
        json!(Entry { agent: "pi".into(), session: None, record: elsewhere }),
    ] {
        assert_eq!(post(&gateway, KEY, &[own.clone(), foreign]).status(), 403);
    }
    assert_eq!(post(&gateway, ADMIN_TOKEN, std::slice::from_ref(&own)).status(), 401);
    assert_eq!(gateway.list("request-logs").len(), 0);

    // Both chose the same id.
    post(&gateway, KEY, &[own]);
    post(&gateway, "wl_bob_key", &[entry("bob@example.com", |_, _| {})]);
    assert_eq!(gateway.list("request-logs").len(), 2);
}

#[test]
fn the_server_decides_the_team_the_project_the_price_and_the_policy() {
    let gateway = Gateway::with(
        "teams: [{ id: core, groups: [acme/core], payload_policy: headers_only }]
users: [{ email: ada@example.com, platform_admin: true, membership: { team: core }, keys: [wl_ada_key], admin_tokens: [wl_ada_admin] }]",
    );
    let claimed = entry("ada@example.com", |request, log| {
        (request.origin.team, request.origin.project) = (Some("other".into()), Some("private/diary".into()));
        request.bill.reported_cost = Some(wakeline_core::Money::ZERO);
        (log.calls, log.tips) = (Some(vec![Default::default()]), Some(Tips::default()));
    });
    assert_eq!(post(&gateway, KEY, &[claimed]).json()["accepted"], 1);
    assert_eq!(
        pick(&gateway.sessions()[0], "team project cost_usd activity"),
        json!(["core", null, null, []])
    );
}

#[test]
fn impossible_and_expired_records_are_counted_and_oversized_batches_refused() {
    let gateway = Gateway::start();
    let year = Duration::from_hours(24 * 365);
    let changes: [&dyn Fn(&mut Request); 5] = [
        &|request| request.bill.parts[0].usage.output = Some(u64::MAX),
        &|request| request.ended_at = request.ended_at + year,
        &|request| {
            (request.started_at, request.ended_at) = (request.started_at + year, request.started_at + year)
        },
        &|request| request.started_at = request.started_at - year * 2,
        &|_| {},
    ];
    let entries = changes.map(|change| entry("ada@example.com", |request, _| change(request)));
    assert_eq!(post(&gateway, KEY, &entries).json(), json!({"accepted": 1, "too_old": 1, "out_of_range": 3}));

    let empty = Record::Blocks {
        owner: Default::default(),
        conversation: Default::default(),
        seen_at: Time::default(),
        blocks: Vec::new(),
    };
    let refusal =
        post(&gateway, KEY, &vec![json!(Entry { agent: "pi".into(), session: None, record: empty }); 5001]);
    assert!(refusal.status() == 400 && refusal.text().contains("at most 5000 entries"), "{}", refusal.text());
}
