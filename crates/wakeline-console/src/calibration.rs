//! What an admin does to calibrate. The command, the page and the API all go through [`Calibrator`].

mod sample;
mod status;

use wakeline_analysis::calibration::{
    Calibration, Day, Grouping, Groups, Period, PriceComparison, Sensitivity, Statement, Verdict, read_total,
};
use wakeline_analysis::report::Policy;
use wakeline_core::{Name, Time};
use wakeline_store::{Approval, AuditEntry, Mark, Store};

pub use self::sample::{SampleList, SampleView};
pub use self::status::{Check, StatusView, settings_to_enable};
use crate::directory::Done;
use crate::failure::Failure;
use crate::routes::Call;
use crate::words;

pub struct Calibrator<'a> {
    store: &'a Store,
    policy: &'a Policy,
    /// Who acts, and when, for the audit log.
    by: (&'a Name, Time),
}

/// A provider's own figure for a period.
#[derive(Default)]
pub struct Invoice {
    pub provider: Option<Name>,
    /// A CSV file's own dates stand in for those that are left out.
    pub from: Option<Day>,
    pub to: Option<Day>,
    pub total: Option<Name>,
    pub csv: Option<Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Store(#[from] wakeline_store::Error),
}

fn refused(problem: impl ToString) -> Error {
    Error::Refused(problem.to_string())
}

impl<'a> Calibrator<'a> {
    pub fn try_new(
        store: &'a Store,
        policy: Option<&'a Policy>,
        by: (&'a Name, Time),
    ) -> Result<Self, Error> {
        let policy =
            policy.ok_or_else(|| refused("agent_analysis.enabled is false, so there are no scores"))?;
        Ok(Self { store, policy, by })
    }

    pub fn sample(&self) -> Result<Vec<SampleView>, Error> {
        Ok(self.store.calibration_sample()?.into_iter().map(SampleView::of).collect())
    }

    pub fn mark(&self, marks: &[Mark]) -> Result<(), Error> {
        if marks.is_empty() {
            return Ok(());
        }
        let wrong = marks.iter().filter(|mark| mark.verdict == Verdict::Wrong).count();
        let subject = match marks {
            [only] => only.session_id.to_string(),
            _ => words::counted(marks.len() as u64, "session"),
        };
        let entry = self.entry("marked", &subject, format!("{} right, {wrong} wrong", marks.len() - wrong));
        self.store.mark_sessions(marks, &entry)?.map_err(refused)
    }

    pub fn forget_comparison(&self, provider: &Name) -> Result<(), Error> {
        match self.store.forget_price_comparison(provider, &self.entry("comparison_dropped", provider, ""))? {
            true => Ok(()),
            false => Err(refused(format!("there is no comparison for `{provider}`"))),
        }
    }

    pub fn restart(&self, since: Time) -> Result<(), Error> {
        let entry = self.entry("restarted", "all evidence", format!("from {since}"));
        Ok(self.store.restart_calibration(since, &entry)?)
    }

    pub fn status(&self) -> Result<StatusView, Error> {
        self.status_with(&self.sample()?)
    }

    pub(crate) fn status_with(&self, sample: &[SampleView]) -> Result<StatusView, Error> {
        let (evidence, id) = self.judge(sample)?;
        Ok(StatusView::of(evidence, id.as_deref(), self.store.approval(id.as_deref())?))
    }

    /// Stores the record if all passes and it is not stored yet.
    pub fn approve(&self) -> Result<StatusView, Error> {
        let (evidence, id) = self.judge(&self.sample()?)?;
        let settings = self.policy.version();
        let record = match id.clone() {
            Some(id) => {
                let entry = self.entry("approved", &id, "");
                let approval = Approval { id, approved_at: entry.at, settings, evidence: evidence.clone() };
                Some(self.store.approve(approval, &entry)?)
            }
            None => self.store.approval(None)?,
        };
        Ok(StatusView::of(evidence, id.as_deref(), record))
    }

    /// The comparison is kept whether it passes or not.
    pub fn compare(&self, invoice: Invoice) -> Result<PriceComparison, Error> {
        let provider = invoice.provider.ok_or_else(|| refused("name the provider, by its configured id"))?;
        let statement = invoice.csv.as_deref().map(Statement::parse).transpose();
        let statement =
            statement.map_err(|error| refused(format!("the CSV file cannot be used: {error}")))?;
        let (first, last) = statement.as_ref().and_then(Statement::days).unzip();
        let days = invoice.from.or(first).zip(invoice.to.or(last));
        let (from, to) =
            days.ok_or_else(|| refused("the figure has no dates, so give both `from` and `to`"))?;
        let period = Period::try_new(from, to).map_err(refused)?;
        let provider_usd = match (invoice.total, statement) {
            (Some(total), None) => read_total(&total).map_err(refused)?,
            (None, Some(statement)) => statement
                .total(period)
                .ok_or_else(|| refused(format!("the CSV file has no rows from {period}")))?,
            _ => return Err(refused("give either a total or a CSV file")),
        };
        let served = self.store.providers_in(period)?;
        let provider =
            match served.iter().filter(|id| id.eq_ignore_ascii_case(&provider)).collect::<Vec<_>>()[..] {
                [only] => Name::new(only),
                _ => provider,
            };
        let wakeline = self.store.ledger(&provider, period)?;
        if wakeline.requests == 0 {
            let why = match (wakeline.subscription_requests, served.join(", ")) {
                (1.., _) => "Its requests were under a subscription, which no invoice itemises".into(),
                (0, others) if others.is_empty() => "No requests are stored for those days".into(),
                (0, others) => format!("These served requests: {others}"),
            };
            return Err(refused(format!(
                "there is nothing to compare for `{provider}` from {period}. {why}"
            )));
        }
        let comparison = PriceComparison { provider, period, provider_usd, wakeline };
        let verdict = if comparison.passes() { "passes" } else { "does not pass" };
        let detail = format!("{} for {period}: {verdict}", provider_usd.rounded());
        self.store
            .save_price_comparison(&comparison, &self.entry("compared", &comparison.provider, detail))?;
        Ok(comparison)
    }

    fn entry(&self, verb: &str, subject: &str, detail: impl Into<String>) -> AuditEntry {
        Done::new(format!("calibration.{verb}"), &Name::new(subject), detail).by(self.by.0, self.by.1)
    }

    /// The evidence, and its approval id if it passes.
    fn judge(&self, sample: &[SampleView]) -> Result<(Calibration, Option<String>), Error> {
        let marks: Vec<_> =
            sample.iter().filter_map(|session| Some((session.id, session.verdict?))).collect();
        let (reports, unreported) = self.store.calibration_reports(self.policy.version())?;
        let evidence = Calibration {
            grouping: Grouping::of(marks.iter().map(|(_, verdict)| *verdict)),
            sensitivity: Sensitivity::of(&reports),
            groups: Groups::of(&reports, unreported),
            prices: self.store.price_comparisons()?,
        };
        let id = evidence.approval_id(self.policy.version(), &marks);
        Ok((evidence, id))
    }
}

impl Call<'_> {
    pub(crate) fn calibrator(&self) -> Result<Calibrator<'_>, Error> {
        Calibrator::try_new(&self.console.store, self.console.policy.as_ref(), self.by())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(problem) => Self::BadRequest(as_sentence(&problem)),
            Error::Store(cause) => cause.into(),
        }
    }
}

fn as_sentence(problem: &str) -> String {
    let mut letters = problem.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
