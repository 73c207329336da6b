//! What all sessions share: the time, the dice, the observer and what it has recorded.

use wakeline_core::{DeploymentSecret, Record, Time};
use wakeline_observe::Observer;

use crate::dice::Dice;

pub struct World<'a> {
    pub now: Time,
    pub dice: Dice,
    pub records: Vec<Record>,
    pub secret: &'a DeploymentSecret,
    pub observer: Observer,
}

impl<'a> World<'a> {
    pub fn new(secret: &'a DeploymentSecret, now: Time) -> Self {
        Self { now, dice: Dice(7), records: Vec::new(), secret, observer: Observer::default() }
    }
}
