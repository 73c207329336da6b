//! Reads a request's body in one pass: its settings, and its prompt as chains of blocks.

mod canonical;
mod chain;

use wakeline_core::{Fingerprint, Lifetime, Limit, Limits, OwnerKey, Tips};

pub use self::chain::{Chain, Memory};
use self::chain::{ChainKind, ChainReader};
use crate::json::{Cursor, Json, Malformed};

/// The members of a request that matter here. The three protocols give no name two meanings.
#[derive(Default)]
pub struct Body<'a> {
    pub model: Json<'a>,
    pub stream: Json<'a>,
    pub stream_options: Json<'a>,
    pub metadata: Json<'a>,
    pub client_metadata: Json<'a>,
    pub output_config: Json<'a>,
    /// Names a history that the provider holds, in which case the body has only what is new.
    held_history: Json<'a>,
    /// The lifetime of an automatic cache breakpoint.
    automatic_lifetime: Option<Lifetime>,
    pub tools: Chain,
    pub system: Chain,
    pub history: Chain,
}

impl<'a> Body<'a> {
    /// With no `inspect`, the chains stay empty.
    pub fn read(bytes: &'a [u8], inspect: Option<(&Memory, &OwnerKey)>) -> Result<Self, Malformed> {
        let mut body = Self::default();
        let mut cursor = Cursor::new(bytes);
        if !cursor.enter(b'{') {
            return Err(Malformed);
        }
        let reader = inspect.map(|(memory, key)| ChainReader { memory, key });
        while let Some(key) = cursor.next_key()? {
            match (&*key, &reader) {
                ("tools", Some(reader)) => body.tools = reader.read(ChainKind::Tools, &mut cursor)?,
                ("system" | "instructions", Some(reader)) => {
                    body.system = reader.read(ChainKind::System, &mut cursor)?;
                }
                ("messages" | "input", Some(reader)) => {
                    body.history = reader.read(ChainKind::History, &mut cursor)?;
                }
                (key, _) => body.note(key, cursor.value()?),
            }
        }
        Ok(body)
    }

    fn note(&mut self, key: &str, value: Json<'a>) {
        match key {
            "model" => self.model = value,
            "stream" => self.stream = value,
            "stream_options" => self.stream_options = value,
            "metadata" => self.metadata = value,
            "client_metadata" => self.client_metadata = value,
            "output_config" => self.output_config = value,
            "previous_response_id" | "conversation" if value.is_set() => self.held_history = value,
            "thread" if value.get("previous_message_id").is_set() => self.held_history = value,
            "cache_control" => self.automatic_lifetime = canonical::marker_lifetime(value),
            "prompt_cache_options" => {
                self.automatic_lifetime = value.get("ttl").text().and_then(|ttl| ttl.parse().ok());
            }
            _ => {}
        }
    }

    pub fn chains(&self) -> [&Chain; 3] {
        [&self.tools, &self.system, &self.history]
    }

    pub fn tips(&self) -> Tips {
        Tips { tools: self.tools.tip(), system: self.system.tip(), history: self.history.tip() }
    }

    /// The same for a request and its retry, whatever their settings.
    pub fn fingerprint(&self, key: &OwnerKey) -> Option<Fingerprint> {
        if self.chains().iter().any(|chain| chain.cut) {
            return None;
        }
        let tips = self.chains().map(|chain| chain.tip().unwrap_or_default().0.to_le_bytes());
        Some(key.fingerprint(&[tips.as_flattened(), self.held_history.raw()].concat()))
    }

    /// The cache lifetime asked for. Of a mix it is the shortest, so that a cost is never overstated.
    pub fn asked_lifetime(&self) -> Option<Lifetime> {
        self.chains().into_iter().filter_map(Chain::shortest_lifetime).chain(self.automatic_lifetime).min()
    }

    pub fn limits(&self) -> Limits {
        let mut limits = Limits::empty();
        if self.held_history.is_set() {
            limits |= Limit::HistoryHeldByProvider;
        }
        if self.chains().iter().any(|chain| chain.cut) {
            limits |= Limit::BlockLimitReached;
        }
        limits
    }
}
