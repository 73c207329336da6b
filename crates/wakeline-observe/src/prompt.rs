//! Reads a request's body in one pass: its settings, and its prompt as chains of blocks.

mod canonical;
mod chain;
mod memory;
mod reader;

use std::sync::Arc;

use enumset::EnumSet;
use wakeline_core::{BlockKind, Caching, Fingerprint, Lifetime, Limit, Limits, OwnerKey, Setting, Tips};

pub use self::chain::Chain;
pub use self::memory::Memory;
use self::reader::ChainKind;
pub use self::reader::{ChainReader, MAX_BLOCKS};
use crate::findings::{Mark, Places};
use crate::json::{Cursor, Json, Malformed};
use crate::prints::Print;

/// The members of a request that matter here. The protocols give no name two meanings.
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
    /// What OpenAI's older models take in its place.
    retention: Option<Lifetime>,
    /// It has turned off caching without markers.
    explicit_caching: bool,
    settings: Vec<(Setting, Json<'a>)>,
    pub tools: Chain,
    pub system: Chain,
    pub history: Chain,
}

impl<'a> Body<'a> {
    /// With no `reader` the chains stay empty. The history goes on from `earlier`, if the provider holds that.
    pub fn read(
        bytes: &'a [u8],
        reader: Option<&ChainReader<'_>>,
        earlier: Option<&Chain>,
    ) -> Result<Self, Malformed> {
        let mut body = Self::default();
        body.read_members(&mut Cursor::new(bytes), reader, earlier, true)?;
        if earlier.is_some() {
            body.held_history = Json::default();
        }
        Ok(body)
    }

    /// A body that has nothing but Codex's metadata.
    pub fn of_metadata(client_metadata: Json<'a>) -> Self {
        Self { client_metadata, ..Self::default() }
    }

    fn read_members(
        &mut self,
        cursor: &mut Cursor<'a>,
        reader: Option<&ChainReader<'_>>,
        earlier: Option<&Chain>,
        is_top: bool,
    ) -> Result<(), Malformed> {
        if !cursor.enter(b'{') {
            return Err(Malformed);
        }
        while let Some(key) = cursor.next_key()? {
            match (&*key, reader) {
                ("tools", Some(reader)) => {
                    self.tools = reader.read(ChainKind::Tools, Chain::default(), cursor)?
                }
                ("system" | "instructions" | "systemInstruction" | "system_instruction", Some(reader)) => {
                    self.system = reader.read(ChainKind::System, Chain::default(), cursor)?;
                }
                ("messages" | "input" | "contents", Some(reader)) => {
                    self.history =
                        reader.read(ChainKind::History, earlier.cloned().unwrap_or_default(), cursor)?;
                }
                // Converse and Gemini keep their tools and settings one level down.
                ("toolConfig" | "generationConfig" | "additionalModelRequestFields", Some(_))
                    if is_top && cursor.rest().starts_with(b"{") =>
                {
                    self.read_members(cursor, reader, None, false)?;
                }
                (key, _) => self.note(key, cursor.value()?, is_top),
            }
        }
        Ok(())
    }

    fn note(&mut self, key: &str, value: Json<'a>, is_top: bool) {
        let mut setting = |setting: Setting, value: Json<'a>| {
            self.settings.retain(|(earlier, _)| *earlier != setting || !value.is_set());
            self.settings.extend(value.is_set().then_some((setting, value)));
        };
        match key {
            "tool_choice" | "toolChoice" | "functionCallingConfig" => setting(Setting::ToolChoice, value),
            "thinking" | "thinkingConfig" => setting(Setting::Thinking, value),
            "reasoning" | "reasoning_effort" => setting(Setting::Effort, value),
            "text" | "response_format" => setting(Setting::OutputFormat, value),
            "speed" => setting(Setting::Speed, value),
            "service_tier" => setting(Setting::ServiceTier, value),
            "prompt_cache_key" => setting(Setting::CacheKey, value),
            "output_config" => {
                setting(Setting::Effort, value.get("effort"));
                setting(Setting::OutputFormat, value.get("format"));
                self.output_config = value;
            }
            _ if !is_top => {}
            "model" => self.model = value,
            "stream" => self.stream = value,
            "stream_options" => self.stream_options = value,
            "metadata" => self.metadata = value,
            "client_metadata" => self.client_metadata = value,
            "previous_response_id" | "conversation" | "cachedContent" if value.is_set() => {
                self.held_history = value
            }
            "thread" if value.get("previous_message_id").is_set() => self.held_history = value,
            "cache_control" => self.automatic_lifetime = canonical::marker_lifetime(value),
            "prompt_cache_retention" if value.is("24h") => self.retention = Some(Lifetime::OneDay),
            "prompt_cache_retention" if value.is("in_memory") || value.is("in-memory") => {
                self.retention = Some(Lifetime::FiveMinutes)
            }
            "prompt_cache_options" => {
                self.automatic_lifetime = value.get("ttl").parse();
                self.explicit_caching = value.get("mode").is("explicit");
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
        self.chains()
            .into_iter()
            .filter_map(|chain| chain.shortest_lifetime)
            .chain(self.automatic_lifetime.or(self.retention))
            .min()
    }

    pub fn caching(&self, key: &OwnerKey, caches_unasked: bool) -> Caching {
        let is_automatic = !self.explicit_caching && (caches_unasked || self.automatic_lifetime.is_some());
        let mut settings: Vec<_> =
            self.settings.iter().map(|(name, value)| (*name, Print::Setting.of(key, value.raw()))).collect();
        settings.sort_unstable();
        Caching {
            requested: is_automatic || self.chains().iter().any(|chain| chain.marked.is_some()),
            marked_history: (!is_automatic).then_some(self.history.marked.unwrap_or(0) as u64),
            settings,
        }
    }

    /// The marks of the system prompt, which some protocols put at the start of the history.
    pub fn system_marks(&self) -> EnumSet<Mark> {
        let leading = self.history.links().take_while(|link| link.block.kind == BlockKind::System);
        self.system.links().chain(leading).flat_map(|link| link.marks).collect()
    }

    pub fn places(&self) -> Vec<Arc<Places>> {
        self.system.links().chain(self.history.links()).filter_map(|link| link.places.clone()).collect()
    }

    pub fn limits(&self) -> Limits {
        let any = |test: fn(&Chain) -> bool| self.chains().into_iter().any(test);
        Limit::HistoryHeldByProvider.when(self.held_history.is_set())
            | Limit::BlockLimitReached.when(any(|chain| chain.cut))
            | Limit::ActivityLimitReached.when(any(|chain| chain.notes_cut))
    }
}
