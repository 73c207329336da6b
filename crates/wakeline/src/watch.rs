//! Watches the budgets. It keeps the verdicts in memory, so that a request never waits for the database.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use wakeline_analysis::budgets::{Breach, Budgets, Holds};
use wakeline_core::{Billing, Clock, Request};
use wakeline_store::{Delivery, Result, Store};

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
}

impl Watch {
    pub fn new(budgets: Budgets, has_webhook: bool, store: Arc<Store>, clock: Clock) -> Self {
        let delivery = if has_webhook { Delivery::Pending } else { Delivery::NoWebhook };
        let (holds, breaches, raised) = Default::default();
        Self { budgets: Arc::new(budgets), store, clock, delivery, holds, breaches, raised }
    }

    /// Why `request` is refused, if it is.
    pub fn refusal(&self, request: &Request, billing: Billing) -> Option<String> {
        self.holds.read().against(request, billing).map(Breach::refusal)
    }

    /// If it fails, the last verdicts stay until their periods end.
    pub fn refresh(&self) -> Result<()> {
        let mut breaches = self.breaches.lock();
        *breaches = self.store.breaches(&self.budgets, self.clock.now())?.into();
        let mut holds = Holds::of(&breaches);
        // The old ones are freed after the lock is.
        std::mem::swap(&mut *self.holds.write(), &mut holds);
        Ok(())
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
