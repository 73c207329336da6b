//! Who works at Acme, and with what.

use wakeline_core::Billing::{self, Metered, Subscription};

use crate::agent::Agent::{self, ClaudeCode, Codex, GeminiCli, OpenCode, Pi};

pub const PLATFORM_ADMIN: &str = "ada@example.com";
pub const TEAM_ADMIN: &str = "priya@example.com";
pub const MEMBER: &str = "marco@example.com";

pub(crate) const OPUS: &str = "claude-opus-5-6";
pub(crate) const SONNET: &str = "claude-sonnet-5-6";
pub(crate) const HAIKU: &str = "claude-haiku-5-5";
const SOL: &str = "gpt-6.2-sol";
/// Self-hosted, and so in no price catalog.
pub(crate) const IN_HOUSE: &str = "acme-coder-32b";

#[derive(Clone, Copy)]
pub struct Person {
    pub email: &'static str,
    pub team: &'static str,
    pub role: &'static str,
    pub(crate) agent: Agent,
    pub(crate) model: &'static str,
    pub(crate) billing: Billing,
    /// The chance, in percent, of a session in each third of a working day.
    pub(crate) keenness: u64,
}

pub const PEOPLE: [Person; 12] = [
    person(PLATFORM_ADMIN, "platform", "owner", (ClaudeCode, OPUS, Metered), 40),
    person("tomas@example.com", "platform", "member", (Codex, SOL, Metered), 40),
    person("yuki@example.com", "platform", "member", (Pi, IN_HOUSE, Metered), 15),
    person(TEAM_ADMIN, "payments", "admin", (ClaudeCode, SONNET, Metered), 30),
    person(MEMBER, "payments", "member", (ClaudeCode, OPUS, Metered), 50),
    person("lena@example.com", "payments", "member", (Codex, SOL, Subscription), 30),
    person("noor@example.com", "storefront", "admin", (ClaudeCode, OPUS, Subscription), 30),
    person("felix@example.com", "storefront", "member", (OpenCode, SONNET, Metered), 30),
    person("imani@example.com", "storefront", "member", (ClaudeCode, SONNET, Subscription), 20),
    person("chen@example.com", "data", "admin", (GeminiCli, "gemini-4-neon", Metered), 30),
    person("sofia@example.com", "data", "member", (Codex, "gpt-6.3-astra", Metered), 20),
    person("owen@example.com", "data", "member", (Pi, SONNET, Metered), 15),
];

/// Those who have a part in a story.
pub(crate) const TOMAS: Person = PEOPLE[1];
pub(crate) const PRIYA: Person = PEOPLE[3];
pub(crate) const MARCO: Person = PEOPLE[4];
pub(crate) const NOOR: Person = PEOPLE[6];
pub(crate) const CHEN: Person = PEOPLE[9];

/// A service account, which reviews the day's changes every night.
pub const CI: Person = person("ci", "platform", "member", (Codex, "gpt-6.1-terra", Metered), 0);

const fn person(
    email: &'static str,
    team: &'static str,
    role: &'static str,
    (agent, model, billing): (Agent, &'static str, Billing),
    keenness: u64,
) -> Person {
    Person { email, team, role, agent, model, billing, keenness }
}

impl Person {
    pub(crate) fn projects(&self) -> &'static [&'static str] {
        match self.team {
            "payments" => &["acme/payments/billing", "acme/payments/billing", "acme/payments/core/ledger"],
            "storefront" => &["acme/storefront/web", "acme/storefront/web", "acme/storefront/mobile"],
            "data" => &["acme/data/warehouse"],
            _ => &["acme/platform/infra", "acme/platform/api"],
        }
    }

    /// The extension of the team's source files, and its test and lint commands.
    pub(crate) fn stack(&self) -> (&'static str, [&'static str; 2]) {
        match self.team {
            "storefront" => ("ts", ["npm test", "npx eslint ."]),
            "data" => ("py", ["pytest", "ruff check"]),
            _ => ("rs", ["cargo test", "cargo clippy"]),
        }
    }
}
