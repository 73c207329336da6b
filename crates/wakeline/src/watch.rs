//! Watches the budgets. It keeps the verdicts in memory, so that a request never waits for the database, and
//! in the state folder, for a start without it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use wakeline_analysis::budgets::{Breach, Budgets, Holds, Reading, Subject};
use wakeline_core::{Billing, Clock, Request};
use wakeline_store::{Delivery, Result, Store};

use crate::private_file;

pub struct Watch {
    pub budgets: Arc<Budgets>,
    store: Arc<Store>,
    clock: Clock,
    delivery: Delivery,
    holds: RwLock<Holds>,
    /// Locked during a refresh, so that older ones never replace newer ones.
    breaches: Mutex<Arc<[Breach]>>,
    /// The breaches that are known to have their alert.
    raised: Mutex<HashSet<[u8; 16]>>,
    file: PathBuf,
    /// What was last written to it.
    saved: Mutex<Option<Vec<Breach>>>,
}

impl Watch {
    pub fn new(
        budgets: Budgets,
        has_webhook: bool,
        store: Arc<Store>,
        clock: Clock,
        state_dir: &Path,
    ) -> Self {
        let delivery = if has_webhook { Delivery::Pending } else { Delivery::NoWebhook };
        let (holds, breaches, raised, saved) = Default::default();
        Self {
            budgets: Arc::new(budgets),
            store,
            clock,
            delivery,
            holds,
            breaches,
            raised,
            file: state_dir.join("limits"),
            saved,
        }
    }

    /// Why `request` is refused, if it is.
    pub fn refusal(&self, request: &Request, billing: Billing) -> Option<String> {
        self.holds.read().against(request, billing).map(Breach::refusal)
    }

    /// Takes up the verdicts of the last process, where their limits are still the same.
    pub(crate) fn recall(&self) {
        let saved = fs::read(&self.file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut breaches: Vec<Breach> = saved.unwrap_or_default();
        breaches.retain(|breach| match (&breach.subject, breach.reading) {
            (_, Reading::Repeats { threshold, .. }) => self.budgets.session_repeats.limit == Some(threshold),
            (Subject::Session { .. }, Reading::Spend { threshold, .. }) => {
                self.budgets.session_spend.limit == Some(threshold)
            }
            (Subject::Budget(holder, period), Reading::Spend { threshold, .. }) => {
                self.budgets.of(holder, *period).limit == Some(threshold)
            }
        });
        *self.holds.write() = Holds::of(&breaches);
    }

    /// If it fails, the last verdicts stay until their periods end.
    pub fn refresh(&self) -> Result<()> {
        self.refresh_from(&self.store)
    }

    pub(crate) fn refresh_from(&self, store: &Store) -> Result<()> {
        if self.budgets.is_off() {
            return Ok(());
        }
        let mut breaches = self.breaches.lock();
        *breaches = store.breaches(&self.budgets, self.clock.now())?.into();
        self.save(&breaches);
        let mut holds = Holds::of(&breaches);
        // The old ones are freed after the lock is.
        std::mem::swap(&mut *self.holds.write(), &mut holds);
        Ok(())
    }

    /// If it fails, the next refresh tries again. A full disk is reported by the spool.
    fn save(&self, breaches: &[Breach]) {
        let mut limits = Vec::from_iter(breaches.iter().filter(|breach| breach.refuses()).cloned());
        limits.sort_by_cached_key(Breach::id);
        let write =
            || serde_json::to_vec(&limits).is_ok_and(|json| private_file::put(&self.file, &json).is_ok());
        let mut saved = self.saved.lock();
        if saved.as_ref() != Some(&limits) && write() {
            *saved = Some(limits);
        }
    }

    /// Says whether there was a session to search.
    pub fn search_loops(&self) -> Result<bool> {
        let is_wanted = self.budgets.session_repeats.lowest().is_some();
        Ok(is_wanted && self.store.search_loops(&self.budgets, self.clock.now())? > 0)
    }

    /// Stores an alert for each breach that the last refresh found, unless it has one.
    pub fn raise(&self) -> Result<()> {
        let (mut raised, breaches) = (self.raised.lock(), self.breaches.lock().clone());
        let new: Vec<_> = breaches.iter().filter(|breach| !raised.contains(&breach.id())).collect();
        self.store.raise(&new, self.delivery, self.clock.now())?;
        *raised = breaches.iter().map(Breach::id).collect();
        Ok(())
    }

    /// Does at once what the background threads do in turn.
    pub fn check(&self) -> Result<()> {
        self.search_loops()?;
        self.refresh()?;
        self.raise()
    }
}
