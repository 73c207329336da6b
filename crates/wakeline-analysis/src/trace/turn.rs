//! One request of a trace, and how many of its tokens a part of its prompt stands for.

use wakeline_core::{Attempt, Limit, RequestLog};

use super::PromptSize;
use crate::price::PricedRequest;

const USUAL_BYTES_PER_TOKEN: u64 = 4;
/// That of dense text.
const FEWEST_BYTES_PER_TOKEN: u64 = 3;

pub struct Turn<'a> {
    pub priced: &'a PricedRequest,
    pub log: Option<&'a RequestLog>,
    /// `None` when the prompt was not read, or its blocks have expired.
    pub prompt: Option<PromptSize<'a>>,
}

impl Turn<'_> {
    /// An estimate: these bytes' share of the prompt's text, times the measured input. A part of a prompt gives
    /// no share, so there a token is taken to have its usual size.
    pub fn tokens_in(&self, bytes: u64) -> Option<u64> {
        let (text, input) = (self.prompt.as_ref()?.text_bytes, self.priced.request.context_tokens?);
        if self.has_partial_prompt() {
            return Some(input.min(bytes / USUAL_BYTES_PER_TOKEN));
        }
        share(input, bytes, text)
    }

    /// The same for charging. Images, encrypted blocks and a history that was not sent have tokens and no text, so
    /// beside them a share needs a ceiling.
    pub fn chargeable_tokens_in(&self, bytes: u64) -> u64 {
        let is_partial =
            !self.priced.request.limits.is_disjoint(Limit::HistoryHeldByProvider | Limit::BlockLimitReached);
        let needs_ceiling = is_partial || self.prompt.as_ref().is_some_and(|prompt| prompt.has_opaque);
        self.tokens_in(bytes).unwrap_or(0).min(if needs_ceiling {
            bytes / FEWEST_BYTES_PER_TOKEN
        } else {
            u64::MAX
        })
    }

    fn has_partial_prompt(&self) -> bool {
        self.priced.request.limits.contains(Limit::PromptPartial)
    }

    /// The routes that failed before its last was tried.
    pub(crate) fn failed_routes(&self) -> &[Attempt] {
        self.log.and_then(|log| log.attempts.split_last()).map_or(&[], |(_, earlier)| earlier)
    }

    /// Whether what its prompt does not list was not offered.
    pub fn has_whole_prompt(&self) -> bool {
        self.prompt.is_some() && !self.has_partial_prompt()
    }
}

/// `tokens` × `part` ÷ `whole`, and never more than `tokens`.
pub(crate) fn share(tokens: u64, part: u64, whole: u64) -> Option<u64> {
    (u128::from(part.min(whole)) * u128::from(tokens)).checked_div(whole.into()).map(|tokens| tokens as u64)
}

/// A prompt that shrinks by more than 30% was probably summarised or cleared.
pub(crate) fn is_sharp_fall(before: u64, size: u64) -> bool {
    size * 10 < before * 7
}
