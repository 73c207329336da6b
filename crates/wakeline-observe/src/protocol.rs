//! One module per wire protocol. Each reads responses into the same [`Answer`].

mod chat;
mod messages;
mod openai_usage;
mod responses;

use wakeline_core::{Finish, Limits, Money, Name, Operation, Outcome, Part, Terms};

use crate::json::{Json, Malformed};

pub fn reader(operation: Operation) -> Option<Box<dyn Reader>> {
    match operation {
        Operation::Messages => Some(Box::<messages::Messages>::default()),
        Operation::Chat => Some(Box::<chat::Chat>::default()),
        Operation::Responses | Operation::Compact | Operation::Retrieve => {
            Some(Box::<responses::Responses>::default())
        }
        Operation::CountTokens | Operation::Models | Operation::Other => None,
    }
}

pub trait Reader: Send {
    /// One event of a stream.
    fn event(&mut self, data: Json<'_>) -> Result<(), Malformed>;
    /// A body that is not streamed.
    fn whole(&mut self, body: Json<'_>) -> Result<(), Malformed>;
    fn finish(&mut self) -> Answer;
}

/// What a response said, as far as it got.
#[derive(Default)]
pub struct Answer {
    pub id: Option<Name>,
    pub model: Option<Name>,
    pub outcome: Outcome,
    pub finish: Option<Finish>,
    pub provider_reason: Option<Name>,
    pub parts: Vec<Part>,
    pub context_tokens: Option<u64>,
    pub terms: Terms,
    pub web_searches: u64,
    pub reported_cost: Option<Money>,
    /// The provider runs it apart from the request that started it.
    pub background: bool,
    pub limits: Limits,
}

impl Answer {
    /// Notes the response's id and model. A blank one, as in Azure's first chunk, changes nothing.
    fn identify(&mut self, id: Json<'_>, model: Json<'_>) {
        overwrite(&mut self.id, token(id));
        overwrite(&mut self.model, model_name(model));
    }

    /// The protocol's last event arrived. It does not undo an error before it.
    fn end(&mut self) {
        if self.outcome == Outcome::Unknown {
            self.outcome = Outcome::Succeeded;
        }
    }

    /// Only the error's code is kept: its message can quote the request.
    fn fail(&mut self, error: Json<'_>) {
        let [code, kind] = error.fields(["code", "type"]);
        overwrite(&mut self.provider_reason, token(code).or_else(|| token(kind)));
        self.outcome = Outcome::Failed;
        self.finish = Some(Finish::Error);
    }

    fn stop(&mut self, reason: Json<'_>, meaning: fn(&str) -> Option<Finish>) {
        if let Some(reason) = token(reason).filter(|_| self.outcome != Outcome::Failed) {
            self.finish = meaning(&reason);
            self.provider_reason = Some(reason);
            if self.finish == Some(Finish::Error) {
                self.outcome = Outcome::Failed;
            }
        }
    }
}

/// Streamed values are snapshots: the last one that is given wins.
fn overwrite<T>(slot: &mut Option<T>, value: Option<T>) {
    if value.is_some() {
        *slot = value;
    }
}

fn token(value: Json<'_>) -> Option<Name> {
    Name::token(&value.text()?)
}

pub fn model_name(value: Json<'_>) -> Option<Name> {
    Name::model(&value.text()?)
}
