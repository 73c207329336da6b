//! A breach in words.

use std::time::Duration;

use super::{Breach, Holder, Level, Period, Reading, Subject, Used};

/// Takes no room on a screen.
const WORD_JOINER: char = '\u{2060}';

impl Breach {
    /// For those who are alerted. `name` is the owner's or the team's.
    pub fn announcement(&self, name: &str) -> String {
        let (who, scope) = match &self.subject {
            Subject::Budget(Holder::User(_), period) => (format!("User {name}"), adjective(*period)),
            Subject::Budget(Holder::ServiceAccount(_), period) => {
                (format!("Service account {name}"), adjective(*period))
            }
            Subject::Budget(Holder::Team(_), period) => (format!("Team {name}"), adjective(*period)),
            Subject::Session { .. } => (format!("A session of {name}"), "session"),
        };
        let reached = format!("{who} {}.", self.reached(scope));
        match self.level {
            Level::Alert => reached,
            Level::Limit if self.refuses() => format!("{reached} Requests are refused until {}.", self.end()),
            Level::Limit => format!("{reached} The gateway cannot refuse this session's requests."),
        }
    }

    /// For the agent. Pi and OpenCode retry any error whose text looks transient to them, whatever its status. So
    /// this quotes no name, and no amount reads as a status such as 500. Pi with a ChatGPT sign-in retries all
    /// that lack the words "usage limit".
    pub fn refusal(&self) -> String {
        let (who, scope, way_out) = match &self.subject {
            Subject::Budget(holder, period) => {
                let who = match holder {
                    Holder::User(_) => "your account",
                    Holder::ServiceAccount(_) => "this service account",
                    Holder::Team(_) => "your team",
                };
                (who, adjective(*period), "Your Wakeline admin can raise it.")
            }
            Subject::Session { has_external_id: true, .. } => {
                ("this session", "session", "A new session can start now.")
            }
            Subject::Session { .. } => (
                "this session",
                "session",
                "This agent sends no session id, so all its requests count as one session.",
            ),
        };
        let text = format!(
            "Wakeline usage limit: {who} {}. It resets at {}. {way_out}",
            self.reached(scope),
            self.end()
        );
        let mut safe = String::with_capacity(text.len());
        for (index, letter) in text.char_indices() {
            safe.push(letter);
            if let [b'4', b'2', b'9', ..] | [b'5', b'0' | b'2', b'0'..=b'9', ..] = text.as_bytes()[index..] {
                safe.push(WORD_JOINER);
            }
        }
        safe
    }

    fn reached(&self, scope: &str) -> String {
        let level = if self.level == Level::Alert { "alert threshold" } else { "limit" };
        match self.reading {
            Reading::Spend { threshold, used } => {
                format!(
                    "has reached the {scope} {level} of {}, having spent {}",
                    threshold.rounded(),
                    used.describe()
                )
            }
            Reading::Repeats { threshold, count } => {
                format!(
                    "has reached the loop {level} of {threshold}, having made the same tool call {count} times"
                )
            }
        }
    }

    /// Rounded up to the minute.
    fn end(&self) -> String {
        (self.until + Duration::from_millis(59_999)).timestamp().strftime("%Y-%m-%d %H:%M UTC").to_string()
    }
}

impl Used {
    /// Such as "at least $1.20 (2 requests not fully priced)".
    pub fn describe(self) -> String {
        let amount = self.cost.rounded();
        let gap = format!(
            "{} request{} not fully priced",
            self.unpriced,
            if self.unpriced == 1 { "" } else { "s" }
        );
        match self.known() {
            _ if self.unpriced == 0 => amount,
            Some(_) => format!("at least {amount} ({gap})"),
            None => format!("an unknown amount ({gap})"),
        }
    }
}

fn adjective(period: Period) -> &'static str {
    match period {
        Period::Day => "daily",
        Period::Month => "monthly",
    }
}
