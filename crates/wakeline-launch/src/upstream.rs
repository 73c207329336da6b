//! The providers that a gateway stands in front of.

pub(crate) const MAX_ID_LENGTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Anthropic,
    OpenAi,
    Gemini,
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::Gemini => "gemini",
        }
    }

    /// The version segment of its paths.
    pub(crate) fn version(self) -> &'static str {
        match self {
            Self::Anthropic | Self::OpenAi => "/v1",
            Self::Gemini => "/v1beta",
        }
    }

    /// With the version segment.
    pub(crate) const fn vendor_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com/v1",
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Gemini => "https://generativelanguage.googleapis.com/v1beta",
        }
    }
}

/// What is known of the credential that an agent has for an upstream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SignIn {
    #[default]
    Unknown,
    /// It is one of several providers, and the user has set it up.
    Own,
    Subscription,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upstream {
    /// The provider's name in reports: unique, and up to 64 of `[A-Za-z0-9._-]`.
    pub id: String,
    pub protocol: Protocol,
    /// `None` for the vendor's own. Only an OpenAI one includes the version segment.
    pub base_url: Option<String>,
    pub sign_in: SignIn,
    /// The agent has other providers beside it.
    pub is_one_of_several: bool,
}

impl Upstream {
    /// `name` is what the agent calls the provider, and may be any text.
    pub(crate) fn new(name: &str, protocol: Protocol, base_url: Option<String>) -> Self {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let id: String =
            name.chars().map(|c| if is_allowed(c) { c } else { '-' }).take(MAX_ID_LENGTH).collect();
        // A client would resolve `.` and `..` away as path segments.
        let id = if id.chars().all(|c| c == '.') { "provider".into() } else { id };
        Self { id, protocol, base_url, sign_in: SignIn::Unknown, is_one_of_several: false }
    }

    pub(crate) fn with_subscription(self, is_subscribed: bool) -> Self {
        if is_subscribed { Self { sign_in: SignIn::Subscription, ..self } } else { self }
    }

    /// Where the gateway serves it, without a version segment.
    pub(crate) fn at(&self, gateway: &str) -> String {
        format!("{gateway}/p/{}", self.id)
    }
}
