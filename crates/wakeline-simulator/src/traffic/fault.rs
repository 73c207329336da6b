//! The ways in which a session is made to go wrong.

use super::client::Purpose;
use super::conversation::{Conversation, Entry, text};
use super::{Answer, Session};
use crate::{HOUR, MINUTE, Protocol, Role, Seconds};

/// What is made to go wrong. Whether it causes a miss is for the simulator to say.
#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub enum Fault {
    Pause,
    SlowAnswer,
    Model,
    Failover,
    Tools,
    System,
    ClockInSystem,
    History,
    Parameter,
    SmallPrompt,
    Compaction,
    ManyBlocks,
    Eviction,
}

impl Session {
    pub(super) fn plant(
        &mut self,
        fault: Fault,
        main: &mut Conversation,
        role: &mut Role,
        other_model: &'static str,
        lifetime: Seconds,
    ) {
        match fault {
            Fault::Pause => {
                self.now += lifetime + self.rng.u64(MINUTE..[20 * MINUTE, 2 * HOUR][self.now as usize % 2])
            }
            Fault::SlowAnswer => {
                self.exchanges.last_mut().into_iter().for_each(|last| last.takes += 4 * MINUTE);
                self.now += 5 * MINUTE;
            }
            Fault::Model => main.model = other_model,
            Fault::Failover => self.outage = self.rng.u8(1..3),
            Fault::Tools => main.change_tools(&mut self.rng),
            Fault::System | Fault::ClockInSystem => {
                main.system[self.rng.usize(..2)] += &format!(" {}", self.now)
            }
            Fault::History => main.edit_history(&mut self.rng),
            Fault::Parameter if self.rng.bool() => main.effort = "high",
            Fault::Parameter => main.is_switched = true,
            Fault::Compaction => {
                let ask = "CRITICAL: Respond with TEXT ONLY. Summarise the conversation.";
                main.history.push(Entry::User(vec![ask.into()]));
                self.send(main, Purpose::Compaction, *role);
                main.history = vec![Entry::User(vec![text(&mut self.rng, 500..3000)])];
                *role = Role::AfterCompaction;
            }
            Fault::ManyBlocks => main.chat(&mut self.rng, 24),
            Fault::Eviction => self.simulator.evict(),
            Fault::SmallPrompt => {}
        }
    }

    /// An attempt that the client will make again.
    pub(super) fn fail(&mut self, main: &Conversation, role: &mut Role) {
        if self.client.protocol == Protocol::Messages && self.rng.bool() {
            self.send(main, Purpose::Turn, std::mem::take(role));
            if let Some(last) = self.exchanges.last_mut()
                && let Answer::Whole(message) = &mut last.answer
            {
                last.answer = Answer::Broken(message.take());
            }
        } else {
            let body = self.client.body(main, self.exchanges.len());
            self.record(main, Purpose::Turn, *role, &body, None);
        }
    }
}
