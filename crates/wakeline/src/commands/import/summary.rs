//! What an import says when it ends.

use std::collections::HashMap;
use std::io::{self, Write};

use serde_json::{Value, json};
use wakeline_analysis::findings::Cause;
use wakeline_analysis::savings::Sum;
use wakeline_console::words;
use wakeline_core::{Clock, Money, Name};
use wakeline_import::{Skip, Tally};
use wakeline_store::SpendRow;

use crate::terminal::{self, TOP_FINDINGS, print_json};

/// Findings with one cause and tool server.
pub type Found = (Cause, Option<Name>, Sum);

pub struct Summary {
    pub owner: Name,
    pub tally: Tally,
    /// Requests that were imported, but whose logs are past their retention.
    pub expiring_logs: u64,
    pub totals: Totals,
}

#[derive(Default)]
pub struct Totals {
    pub by_agent: Vec<SpendRow>,
    /// The rows are of what was just uploaded, and not of all that is stored.
    pub is_uploaded: bool,
    /// Of all the owner's sessions, the dearest first.
    pub findings: Vec<Found>,
    /// What the other cache lifetime would have cost in the sessions that it does not suit.
    pub offsets: HashMap<Cause, Money>,
}

impl Summary {
    pub fn print(&self, out: &mut impl Write, as_json: bool) -> io::Result<()> {
        if as_json {
            return print_json(out, &self.json());
        }
        writeln!(out, "{}", self.headline())?;
        if !self.tally.transcripts.is_empty() {
            let rows = self.tally.transcripts.iter().map(|(agent, files)| {
                let requests = self.tally.requests.get(&Name::new(agent)).copied().unwrap_or(0);
                vec![(*agent).into(), words::count(*files), words::count(requests)]
            });
            writeln!(out)?;
            terminal::table(out, "  ", &["Agent", "Transcripts", "Requests"], 1, rows)?;
        }
        if !self.tally.skipped.is_empty() {
            writeln!(out, "\nSkipped")?;
            self.skips(out, |_| true)?;
        }
        if self.expiring_logs > 0 {
            let requests = words::counted(self.expiring_logs, "request");
            writeln!(
                out,
                "\nOlder than request_logs.retention_days: {requests}. Their usage and reports stay, but a server will delete their logs."
            )?;
        }
        self.spend(out)?;
        self.findings(out)?;
        if !self.totals.is_uploaded && !self.totals.by_agent.is_empty() {
            writeln!(
                out,
                "\n`wakeline sessions last` explains your latest session. `wakeline serve` shows them all in your browser."
            )?;
        }
        Ok(())
    }

    /// For a later pass of `--watch`. A live file's last line is often half-written, and that is no news.
    pub fn print_news(&self, out: &mut impl Write, as_json: bool) -> io::Result<()> {
        let is_news =
            |reason: Skip| !matches!(reason, Skip::Unfinished | Skip::NotATranscript | Skip::Unreadable);
        if self.tally.requests.is_empty() && !self.tally.skipped.keys().copied().any(is_news) {
            return Ok(());
        }
        if as_json {
            return print_json(out, &self.json());
        }
        writeln!(out, "{}  {}", terminal::local(Clock::system().now()), self.found())?;
        self.skips(out, is_news)
    }

    fn found(&self) -> String {
        let requests = words::counted(self.tally.requests.values().sum(), "request");
        format!("Read {requests} in {}.", words::counted(self.tally.transcripts.values().sum(), "transcript"))
    }

    fn headline(&self) -> String {
        let Tally { copies, unchanged_transcripts: unchanged, .. } = self.tally;
        let copies = (copies > 0).then(|| {
            format!(
                "{} also stood in a fork or a backup, and counted once.",
                words::counted(copies, "request")
            )
        });
        let unchanged =
            (unchanged > 0).then(|| format!("{} had not changed.", words::counted(unchanged, "transcript")));
        let found = if self.tally.transcripts.is_empty() && unchanged.is_some() {
            "Nothing is new.".into()
        } else {
            self.found()
        };
        [found].into_iter().chain(copies).chain(unchanged).collect::<Vec<_>>().join(" ")
    }

    fn skips(&self, out: &mut impl Write, is_shown: impl Fn(Skip) -> bool) -> io::Result<()> {
        for (reason, skipped) in self.tally.skipped.iter().filter(|(reason, _)| is_shown(**reason)) {
            let (noun, why) = reason.explanation();
            writeln!(out, "  {}: {why}", words::counted(skipped.count, noun))?;
            if let Some(place) = &skipped.first {
                writeln!(
                    out,
                    "    {}{}",
                    if skipped.count > 1 { "first: " } else { "" },
                    place.replace(char::is_control, "?")
                )?;
            }
        }
        Ok(())
    }

    fn spend(&self, out: &mut impl Write) -> io::Result<()> {
        if self.totals.by_agent.is_empty() {
            return Ok(());
        }
        match self.totals.is_uploaded {
            true => writeln!(out, "\nUploaded for {}, at list prices", self.owner)?,
            false => writeln!(out, "\nNow stored for {}", self.owner)?,
        }
        let total = self.total();
        let rows = self
            .totals
            .by_agent
            .iter()
            .map(|row| (words::or_unknown(agent(row)), row))
            .chain([("Total".into(), &total)]);
        let cells = |(name, row): (String, &SpendRow)| {
            vec![
                name,
                words::count(row.requests),
                words::tokens(row.input_tokens),
                words::tokens(row.output_tokens),
                row.spend.describe(row.requests),
            ]
        };
        terminal::table(out, "  ", &["Agent", "Requests", "Input", "Output", "Cost"], 1, rows.map(cells))
    }

    fn findings(&self, out: &mut impl Write) -> io::Result<()> {
        let costly = self.totals.findings.iter().filter(|(.., sum)| sum.cost() != Some(Money::ZERO));
        for (rank, (cause, server, sum)) in costly.take(TOP_FINDINGS).enumerate() {
            if rank == 0 {
                writeln!(out, "\nTop findings")?;
            }
            let (cost, sessions) = (sum.spend.describe(sum.requests), words::counted(sum.count, "session"));
            let basis = if sum.estimated > 0 { "estimated" } else { "measured" };
            writeln!(out, "  {}: {cost} ({basis}), in {sessions}", cause.title())?;
            writeln!(out, "    {}.", self.advice(*cause, server.as_ref(), sum))?;
        }
        Ok(())
    }

    fn advice(&self, cause: Cause, server: Option<&Name>, sum: &Sum) -> String {
        sum.advice(cause, server, self.totals.offsets.get(&cause).copied())
    }

    fn total(&self) -> SpendRow {
        let mut total = SpendRow::default();
        self.totals.by_agent.iter().for_each(|row| total.add(row));
        total
    }

    fn json(&self) -> Value {
        let row = |row: &SpendRow| {
            json!({
                "agent": agent(row), "requests": row.requests, "input_tokens": row.input_tokens, "output_tokens": row.output_tokens,
                "cost_usd": row.spend.to_show(row.requests), "spend": row.spend,
            })
        };
        let finding = |(cause, server, sum): &Found| {
            json!({
                "kind": cause.kind(), "cause": cause, "server": server, "cost_usd": sum.cost(), "sessions": sum.count,
                "requests": sum.requests, "is_estimate": sum.estimated > 0, "advice": self.advice(*cause, server.as_ref(), sum),
            })
        };
        json!({
            "owner": self.owner,
            "read": self.tally,
            "expiring_logs": self.expiring_logs,
            "by_agent": self.totals.by_agent.iter().map(row).collect::<Vec<_>>(),
            "findings": self.totals.findings.iter().map(finding).collect::<Vec<_>>(),
            "total": row(&self.total()),
        })
    }
}

fn agent(row: &SpendRow) -> Option<&String> {
    row.key.first()?.as_ref()
}
