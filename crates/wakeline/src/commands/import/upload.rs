//! Imports into a server's database. Only facts are sent.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use wakeline_analysis::price::PriceBook;
use wakeline_analysis::session::Spend;
use wakeline_console::uploads::{MAX_BYTES, MAX_ENTRIES, Receipt, UploadTerms};
use wakeline_core::{Credential, Name, Record, Request, Time};
use wakeline_gateway::BaseUrl;
use wakeline_import::{Admission, Entry, Skip, Tally};
use wakeline_store::SpendRow;

use super::summary::Totals;
use super::target::{Target, Terms};
use crate::account::Account;
use crate::remote::{self, KEY_VARIABLE, Remote};
use crate::surroundings;

const PATH: &str = "uploads";
const PATIENCE: Duration = Duration::from_secs(60);

struct Uploader {
    remote: Remote,
    /// The server's own prices are not known here.
    list_prices: PriceBook,
    sent: BTreeMap<Name, SpendRow>,
}

pub fn connect(url: &BaseUrl) -> Result<(Terms, Box<dyn Target>)> {
    let key = remote::key_in_environment()
        .with_context(|| format!("set {KEY_VARIABLE} to your key for the server"))?;
    let remote = Remote::new(url.clone(), Credential::new(key.trim()))?.with_patience(PATIENCE);
    let account = Account::at(&remote)?;
    let given: UploadTerms = remote.get(PATH)?;
    let days = |count: u32| Duration::from_hours(24) * count;
    let terms = Terms {
        account,
        database: given.database,
        usage_retention: days(given.usage_retention_days),
        log_retention: days(given.request_log_retention_days),
        ledger_folder: surroundings::data_folder()?.join("uploads"),
    };
    Ok((terms, Box::new(Uploader { remote, list_prices: PriceBook::default(), sent: BTreeMap::new() })))
}

impl Target for Uploader {
    fn store(&mut self, entries: Vec<Entry>, _: &Admission<'_>, tally: &mut Tally) -> Result<()> {
        for entry in &entries {
            if let Record::Request(facts) = &entry.record {
                self.count(&entry.agent, &facts.0);
            }
        }
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let mut waiting: Vec<_> = entries.into_iter().rev().collect();
        while let Some(entry) = waiting.pop() {
            let text = serde_json::to_string(&entry)?;
            if text.len() > MAX_BYTES / 2
                && let Some([first, second]) = halves(entry)
            {
                waiting.extend([second, first]);
                continue;
            }
            if bytes + text.len() > MAX_BYTES / 2 || batch.len() == MAX_ENTRIES {
                self.send(&std::mem::take(&mut batch), tally)?;
                bytes = 0;
            }
            if text.len() > MAX_BYTES - 1024 {
                tally.skip(Skip::OutOfRange, 1, || None);
                continue;
            }
            bytes += text.len();
            batch.push(text);
        }
        self.send(&batch, tally)
    }

    fn totals(&mut self, _: Option<Time>, _: &ProgressBar) -> Result<Totals> {
        let keyed = |(agent, row): (Name, SpendRow)| SpendRow { key: vec![Some(agent.to_string())], ..row };
        Ok(Totals {
            by_agent: std::mem::take(&mut self.sent).into_iter().map(keyed).collect(),
            is_uploaded: true,
            ..Totals::default()
        })
    }
}

impl Uploader {
    fn send(&self, entries: &[String], tally: &mut Tally) -> Result<()> {
        if !entries.is_empty() {
            let body = format!(r#"{{"entries":[{}]}}"#, entries.join(","));
            let receipt: Receipt = self.remote.post(PATH, body.into())?;
            tally.skip(Skip::TooOld, receipt.too_old, || None);
            tally.skip(Skip::OutOfRange, receipt.out_of_range, || None);
        }
        Ok(())
    }

    fn count(&mut self, agent: &Name, request: &Request) {
        let (usage, priced) = (request.bill.usage(), self.list_prices.price(request.clone()));
        self.sent.entry(agent.clone()).or_default().add(&SpendRow {
            requests: 1,
            spend: Spend::of(&priced),
            input_tokens: usage.total_input(),
            output_tokens: usage.output,
            ..SpendRow::default()
        });
    }
}

/// Only a list of blocks can be split.
fn halves(mut entry: Entry) -> Option<[Entry; 2]> {
    let Record::Blocks { owner, conversation, seen_at, blocks } = &mut entry.record else { return None };
    let rest = Some(blocks.len() / 2).filter(|half| *half > 0).map(|half| blocks.split_off(half))?;
    let record =
        Record::Blocks { owner: *owner, conversation: *conversation, seen_at: *seen_at, blocks: rest };
    let second = Entry { agent: entry.agent.clone(), session: entry.session.clone(), record };
    Some([entry, second])
}
