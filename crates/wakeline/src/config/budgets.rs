//! `budgets`. With none of it, nothing is watched.

use serde::{Deserialize, Deserializer};
use serde_saphyr::Spanned;
use wakeline_analysis::budgets::{Allowance, Budgets, Holder, Thresholds};
use wakeline_analysis::findings::MIN_REPEATS;
use wakeline_core::{Money, OwnerId};
use wakeline_gateway::Network;

use super::{Config, Fault, Secret, section};
use crate::webhook::{self, Webhook};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BudgetsEntry {
    webhook: Option<WebhookEntry>,
    #[serde(deserialize_with = "section")]
    session: SessionEntry,
    #[serde(deserialize_with = "section")]
    users: KindEntry,
    #[serde(deserialize_with = "section")]
    service_accounts: KindEntry,
    #[serde(deserialize_with = "section")]
    teams: KindEntry,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WebhookEntry {
    url: Spanned<Secret>,
    secret: Option<Spanned<Secret>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SessionEntry {
    spend: Option<Levels>,
    repeats: Option<Levels>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct KindEntry {
    #[serde(deserialize_with = "section")]
    default: DefaultEntry,
    #[serde(deserialize_with = "section")]
    overrides: Vec<OverrideEntry>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct DefaultEntry {
    day: Option<Levels>,
    month: Option<Levels>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OverrideEntry {
    name: Spanned<String>,
    day: Option<Levels>,
    month: Option<Levels>,
}

/// Amounts are read from the digits as written, never through a float.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Levels {
    #[serde(default, deserialize_with = "even_if_empty")]
    alert: Option<Spanned<String>>,
    #[serde(default, deserialize_with = "even_if_empty")]
    limit: Option<Spanned<String>>,
}

/// A key whose value was lost must not pass for no limit.
fn even_if_empty<'de, D: Deserializer<'de>>(yaml: D) -> Result<Option<Spanned<String>>, D::Error> {
    let Spanned { value, referenced, defined, .. } = Spanned::<Option<String>>::deserialize(yaml)?;
    Ok(Some(Spanned::new(value.unwrap_or_default(), referenced, defined)))
}

impl Config {
    pub fn budgets(&self) -> Result<Budgets, Fault> {
        let entry = &self.budgets;
        let repeats = |text: &str| match text.parse() {
            _ if !self.agent_analysis.is_enabled() => {
                Err("loops are found only with agent_analysis enabled".into())
            }
            Ok(count) if count >= MIN_REPEATS as u64 => Ok(count),
            _ => Err(format!("expected a whole number of calls from {MIN_REPEATS}, the first one included")),
        };
        let mut budgets = Budgets {
            session_spend: self
                .levels(&entry.session.spend, "budgets.session.spend", dollars)?
                .unwrap_or_default(),
            session_repeats: self
                .levels(&entry.session.repeats, "budgets.session.repeats", repeats)?
                .unwrap_or_default(),
            ..Budgets::default()
        };
        let mut kind = |name: &str, entry: &KindEntry, holder: fn(&str) -> Holder| {
            let names = entry.overrides.iter().map(|one| &one.name);
            self.check_unique(&format!("budgets.{name}.overrides[{{}}].name"), names)?;
            for (index, one) in entry.overrides.iter().enumerate() {
                let allowance =
                    self.allowance(&one.day, &one.month, &format!("budgets.{name}.overrides[{index}]"))?;
                let name = one.name.value.trim();
                budgets.overrides.insert(holder(name).folded(), (name.into(), allowance));
            }
            self.allowance(&entry.default.day, &entry.default.month, &format!("budgets.{name}.default"))
        };
        let users = kind("users", &entry.users, |email| Holder::User(OwnerId::of_user(email)))?;
        let service_accounts = kind("service_accounts", &entry.service_accounts, |name| {
            Holder::ServiceAccount(OwnerId::of_service_account(name))
        })?;
        let teams = kind("teams", &entry.teams, |id| Holder::Team(id.into()))?;
        Ok(Budgets { users, service_accounts, teams, ..budgets })
    }

    pub fn has_webhook(&self) -> bool {
        self.budgets.webhook.is_some()
    }

    pub fn webhook(&self, network: Network) -> Result<Option<Webhook>, Fault> {
        let Some(entry) = &self.budgets.webhook else { return Ok(None) };
        let (url_key, secret_key) = ("budgets.webhook.url", "budgets.webhook.secret");
        let url = self.reveal(&entry.url, url_key)?.expose().parse();
        let signing_key = entry.secret.as_ref().map(|secret| {
            webhook::signing_key(&self.reveal(secret, secret_key)?)
                .map_err(|problem| self.fault(secret, secret_key, problem))
        });
        Ok(Some(Webhook {
            url: url.map_err(|problem: &str| self.fault(&entry.url, url_key, problem))?,
            signing_key: signing_key.transpose()?,
            console_url: self.server.public_url.as_ref().map(ToString::to_string),
            network,
        }))
    }

    fn allowance(&self, day: &Option<Levels>, month: &Option<Levels>, key: &str) -> Result<Allowance, Fault> {
        Ok(Allowance {
            day: self.levels(day, &format!("{key}.day"), dollars)?,
            month: self.levels(month, &format!("{key}.month"), dollars)?,
        })
    }

    fn levels<T: Ord>(
        &self,
        entry: &Option<Levels>,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<Thresholds<T>>, Fault> {
        let Some(entry) = entry else { return Ok(None) };
        let read = |text: &Option<Spanned<String>>, name: &str| {
            let parse = |text: &Spanned<String>| {
                parse(text.value.trim()).map_err(|problem| self.fault(text, format!("{key}.{name}"), problem))
            };
            text.as_ref().map(parse).transpose()
        };
        let (alert, limit) = (read(&entry.alert, "alert")?, read(&entry.limit, "limit")?);
        match &entry.alert {
            Some(text) if limit.is_some() && alert >= limit => {
                Err(self.fault(text, format!("{key}.alert"), "it must be below `limit`, which alerts too"))
            }
            _ => Ok(Some(Thresholds { alert, limit })),
        }
    }
}

fn dollars(text: &str) -> Result<Money, String> {
    let digits = text.trim_start_matches('$').trim_start();
    let may_be_thousands = digits
        .split_once('.')
        .is_some_and(|(whole, rest)| (1..=3).contains(&whole.len()) && whole != "0" && rest.len() == 3);
    match digits.parse() {
        _ if text.is_empty() => Err("it is empty; leave it out to have none".into()),
        // Some would mean "nothing" by it, and some "anything".
        Ok(Money::ZERO) => Err("it must be above 0; leave it out to have none".into()),
        Ok(_) if may_be_thousands => Err(format!(
            "`{text}` may mean thousands; write {}, or dollars and cents",
            digits.replace('.', "")
        )),
        Ok(amount) => Ok(amount),
        Err(_) => Err(format!("`{text}` is not an amount in dollars, such as 1500 or 12.50")),
    }
}
