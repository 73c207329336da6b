//! What a response said, as far as it got.

use wakeline_core::{Finish, Limit, Limits, Money, Name, Outcome, Part, Terms};

use super::overwrite;
use crate::json::Json;

const MAX_CALLS: usize = 512;
/// Of a call's id, and of its tool's name.
const MAX_NAME_BYTES: usize = 1024;
/// Of all a response's calls together. A path or a command comes long before that.
const MAX_ARGUMENT_BYTES: usize = 8 << 20;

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
    /// The provider summarised the history on its way to this answer.
    pub compacted: bool,
    pub limits: Limits,
    /// `None` when calls are not to be read.
    pub calls: Option<Vec<RawCall>>,
    argument_bytes: usize,
}

/// A tool call as it was issued. It lives only until its response ends.
pub struct RawCall {
    pub id: String,
    pub is_positional: bool,
    pub name: String,
    pub namespace: Option<String>,
    /// JSON.
    pub arguments: Vec<u8>,
    /// Where in the response it is, for the events that add to its arguments.
    slot: Option<u64>,
}

impl Answer {
    pub fn new(reads_calls: bool) -> Self {
        Self { calls: reads_calls.then(Vec::new), ..Self::default() }
    }

    /// Notes the response's id and model. A blank one, as in Azure's first chunk, changes nothing.
    pub(super) fn identify(&mut self, id: Json<'_>, model: Json<'_>) {
        overwrite(&mut self.id, id.token());
        overwrite(&mut self.model, model.model_name());
    }

    /// The protocol's last event arrived. It does not undo an error before it.
    pub(super) fn end(&mut self) {
        if self.outcome == Outcome::Unknown {
            self.outcome = Outcome::Succeeded;
        }
    }

    /// Only the error's code is kept: its message can quote the request.
    pub(super) fn fail(&mut self, error: Json<'_>) {
        self.fail_as(error.fields(["code", "status", "type"]).into_iter().find_map(Json::token));
    }

    pub fn fail_as(&mut self, code: Option<Name>) {
        overwrite(&mut self.provider_reason, code);
        self.outcome = Outcome::Failed;
        self.finish = Some(Finish::Error);
    }

    pub(super) fn stop(&mut self, reason: Json<'_>, meaning: fn(&str) -> Option<Finish>) {
        if let Some(reason) = reason.token().filter(|_| self.outcome != Outcome::Failed) {
            self.finish = meaning(&reason);
            self.provider_reason = Some(reason);
            if self.finish == Some(Finish::Error) {
                self.outcome = Outcome::Failed;
            }
        }
    }

    /// Starts a call. `slot` is its index in the stream, where later events add to its arguments.
    pub(super) fn call(
        &mut self,
        slot: Option<u64>,
        id: &str,
        name: &str,
        arguments: &[u8],
    ) -> Option<&mut RawCall> {
        let calls = self.calls.as_mut()?;
        if calls.len() == MAX_CALLS {
            self.limits |= Limit::ActivityLimitReached;
            return None;
        }
        let [id, name] = [id, name].map(|text| text[..text.floor_char_boundary(MAX_NAME_BYTES)].into());
        calls.push(RawCall { id, is_positional: false, name, namespace: None, arguments: Vec::new(), slot });
        self.add_arguments(slot, arguments);
        self.calls.as_mut()?.last_mut()
    }

    pub(super) fn call_in(&self, slot: Option<u64>) -> Option<&RawCall> {
        self.calls.as_ref()?.iter().rfind(|call| call.slot == slot)
    }

    pub(super) fn add_arguments(&mut self, slot: Option<u64>, piece: &[u8]) {
        let Some(call) = self.calls.iter_mut().flatten().rfind(|call| call.slot == slot) else { return };
        self.argument_bytes += piece.len();
        if self.argument_bytes <= MAX_ARGUMENT_BYTES {
            call.arguments.extend_from_slice(piece);
        } else {
            self.limits |= Limit::ActivityLimitReached;
        }
    }

    pub(super) fn forget_calls(&mut self) {
        self.calls.iter_mut().for_each(Vec::clear);
        self.argument_bytes = 0;
    }
}
