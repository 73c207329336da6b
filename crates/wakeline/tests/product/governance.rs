//! Governance through HTTP: sessions go in by the agent API and the gateway, and come out of GraphQL.

/// Makes a test of each function for each engine. The function takes a fresh [`Company`].
macro_rules! on_every_engine {
    ($($test:ident),+ $(,)?) => {
        on_every_engine!(sqlite: $($test),+);
        on_every_engine!(postgres: $($test),+);
        mod clickhouse {
            $(#[test] fn $test() { crate::governance::Company::on_clickhouse(super::$test) })+
        }
    };
    ($engine:ident: $($test:ident),+) => {
        mod $engine {
            $(#[test] fn $test() { super::$test(&crate::governance::Company::$engine()) })+
        }
    };
}

mod access;
mod agent_api;
mod beyond;
mod counts;
#[expect(dead_code, reason = "the store's tests use the rest")]
#[path = "../../../wakeline-store/tests/store/database.rs"]
pub mod database;
mod graphql;

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use wakeline_core::{Declaration, Event, Machine, Origin, OwnerId, Record, Source, Time};
use wakeline_store::Location;

use self::database::Database;
use crate::support::*;
use crate::warehouse::{Warehouse, assert_only_clickhouse_answered};

const NOW: &str = "2027-07-03T15:30:00Z";
const DAY: Duration = Duration::from_hours(24);
const SESSIONS: &str = "/api/v1/agents/sessions";
const IDENTITIES: &str = "/api/v1/agents/identities";
const ON: &str = "ai_governance: { dashboard_enabled: true }";
const PEOPLE: &str = "
teams: [{ id: red, groups: [acme/red, labs] }, { id: blue, groups: [acme/blue] }]
users:
  - { email: ada@example.com, platform_admin: true, keys: [wl_ada_key], admin_tokens: [wl_ada_admin] }
  - { email: bob@example.com, keys: [wl_bob_key], admin_tokens: [member], membership: { team: red } }
  - { email: cy@example.com, admin_tokens: [owner], membership: { team: red, role: owner } }
  - { email: di@example.com, admin_tokens: [admin], membership: { team: red, role: admin } }
  - { email: ed@example.com, admin_tokens: [other], membership: { team: blue, role: owner } }";

pub struct Company {
    gateway: Gateway,
    opened: AtomicU32,
}

impl Company {
    fn sqlite() -> Self {
        Self::with(ON)
    }

    fn postgres() -> Self {
        let Location::Postgres(url) = Database::postgres().location else { unreachable!() };
        Self::with(&format!("{ON}\ndatabase: {{ url: '{}' }}", url.expose()))
    }

    fn on_clickhouse(test: fn(&Self)) {
        let warehouse = Warehouse::new();
        let on = ON.replace(" }", ", use_clickhouse_for_analytics: true }");
        let company = Self::with(&format!("{on}\n{}", crate::mirror::clickhouse(&warehouse)));
        let store = &company.gateway.deployment.store;
        store.mirror().unwrap().sync().unwrap();
        test(&company);
        // Some tests read no figures of their own.
        company.counts("group labs");
        assert_only_clickhouse_answered(store);
    }

    fn with(yaml: &str) -> Self {
        let subscription = "  - { id: own, type: anthropic, base_url: '{provider}' }\n";
        let gateway = Gateway::with(&format!("{PROVIDERS}{subscription}{yaml}{PEOPLE}"));
        gateway
            .clock
            .advance(Duration::from_millis(NOW.parse::<Time>().unwrap().millis_since(gateway.clock.now())));
        Self { gateway, opened: AtomicU32::default() }
    }

    fn send(&self, token: &str, method: &str, path: &str, body: &Value) -> Message {
        let call = self.gateway.anonymous(method, path).header("authorization", &format!("Bearer {token}"));
        call.body(body.to_string()).send()
    }

    fn get(&self, token: &str, path: &str) -> Message {
        self.send(token, "GET", path, &json!({}))
    }

    /// Opens a new session of Ada's, in `acme/api` unless `fields` say where.
    fn open(&self, mut fields: Value) -> Value {
        if fields.get("namespace").is_none() && fields.get("project").is_none() {
            fields["project"] = "acme/api".into();
        }
        if fields.get("external_id").is_none() {
            fields["external_id"] = self.opened.fetch_add(1, Ordering::SeqCst).to_string().into();
        }
        accepted(&self.send(KEY, "POST", SESSIONS, &fields))
    }

    /// Gives the id of Ada's identity in `acme/api`.
    fn register(&self, agent_type: &str, machine: &str) -> String {
        let identity =
            json!({"project": "acme/api", "agent_type": agent_type, "machine_fingerprint": machine});
        accepted(&self.send(KEY, "POST", IDENTITIES, &identity))["id"].as_str().unwrap().into()
    }

    /// Stores what Ada's hooks say of a session of Claude Code.
    fn hook(&self, session: &str, machine: &str, events: &[Event]) {
        let origin = Origin {
            owner: OwnerId::of_user("ada@example.com"),
            agent: Some("claude-code".into()),
            is_coding_agent: true,
            external_session: Some(session.into()),
            project: Some("acme/api".into()),
            machine: Machine::parse(machine),
            ..Origin::default()
        };
        self.store(events.iter().map(|event| (Source::Hook, origin.clone(), *event)));
    }

    fn store(&self, said: impl Iterator<Item = (Source, Origin, Event)>) {
        let at = self.gateway.clock.now();
        let record = |(source, origin, event)| {
            Record::Declaration(Box::new(Declaration { source, origin, at, event, definition: None }))
        };
        assert_eq!(self.gateway.deployment.store.ingest(&Vec::from_iter(said.map(record))).unwrap(), [0; 0]);
    }

    fn graphql(&self, token: &str, query: &str) -> Value {
        accepted(&self.send(token, "POST", "/api/graphql", &json!({"query": query})))
    }

    /// `scope` is `group acme`, or `project acme/api`.
    fn metrics(&self, scope: &str, arguments: &str, fields: &str) -> Value {
        let (kind, path) = scope.split_once(' ').unwrap();
        let arguments = if arguments.is_empty() { String::new() } else { format!("({arguments})") };
        let query = format!(
            r#"{{ {kind}(fullPath: "{path}") {{ aiGovernanceMetrics{arguments} {{ {fields} }} }} }}"#
        );
        let answer = self.graphql(ADMIN_TOKEN, &query);
        assert_eq!(answer.get("errors"), None);
        answer["data"][kind]["aiGovernanceMetrics"].clone()
    }

    /// Sessions and agents in the last 7 days.
    fn counts(&self, scope: &str) -> Value {
        pick(&self.metrics(scope, "", "sessions { count } agents { count }"), "sessions/count agents/count")
    }
}

#[track_caller]
fn accepted(response: &Message) -> Value {
    assert_eq!(response.status(), 200, "{}", response.text());
    response.json()
}

#[track_caller]
fn assert_refused(response: &Message, status: u16, cause: &str) {
    assert!(
        response.status() == status && response.text().contains(cause),
        "{}: {}",
        response.line,
        response.text()
    );
}

/// [`pick`], from each item of a list.
fn each(list: &Value, names: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| pick(item, names)).collect()
}
