//! A provider's address.

use std::fmt;
use std::str::FromStr;

use http::Uri;
use http::uri::{Authority, Scheme};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct BaseUrl {
    pub origin: Origin,
    /// Empty, or starting with a slash and ending with none.
    path: String,
    query: Option<String>,
    /// It matters where the URL is a whole endpoint, as an MCP server's is.
    ends_in_slash: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub scheme: Scheme,
    pub authority: Authority,
}

impl BaseUrl {
    pub(crate) fn https(host: &'static str, path: &str) -> Self {
        let origin = Origin { scheme: Scheme::HTTPS, authority: Authority::from_static(host) };
        Self { origin, path: path.into(), query: None, ends_in_slash: false }
    }

    pub fn host(&self) -> &str {
        self.origin.authority.host()
    }

    /// This URL less `suffix`, if its path ends in that.
    pub fn without(mut self, suffix: &str) -> Self {
        self.path.truncate(self.path.strip_suffix(suffix).unwrap_or(&self.path).len());
        self
    }

    /// The path and query to ask for. `path` is empty or starts with a slash.
    pub(crate) fn join(&self, path: &str, query: Option<&str>) -> String {
        let mut joined = [&self.path, path].concat();
        if path.is_empty() && (self.ends_in_slash || joined.is_empty()) {
            joined.push('/');
        }
        for (separator, part) in ['?', '&'].into_iter().zip(self.query.as_deref().into_iter().chain(query)) {
            joined.push(separator);
            joined.push_str(part);
        }
        joined
    }
}

impl PartialEq for BaseUrl {
    fn eq(&self, other: &Self) -> bool {
        (&self.origin, &self.path, &self.query) == (&other.origin, &other.path, &other.query)
    }
}

impl Origin {
    pub fn uri(&self, path_and_query: &str) -> Result<Uri, http::Error> {
        Uri::builder()
            .scheme(self.scheme.clone())
            .authority(self.authority.clone())
            .path_and_query(path_and_query)
            .build()
    }
}

/// The errors never quote the URL, since it may hold a credential.
impl FromStr for BaseUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a URL that starts with http:// or https://";
        let uri: Uri = text.trim().parse().map_err(|_| EXPECTED)?;
        let scheme =
            uri.scheme().filter(|scheme| [Scheme::HTTP, Scheme::HTTPS].contains(scheme)).ok_or(EXPECTED)?;
        let authority = uri.authority().filter(|authority| !authority.host().is_empty()).ok_or(EXPECTED)?;
        if authority.as_str().contains('@') {
            return Err("a user name or password in the URL is not supported");
        }
        if authority.port().is_none() && authority.as_str() != authority.host() {
            return Err("the URL's port is not a number from 0 to 65535");
        }
        Ok(Self {
            origin: Origin { scheme: scheme.clone(), authority: authority.clone() },
            path: uri.path().trim_end_matches('/').into(),
            query: uri.query().map(String::from),
            ends_in_slash: uri.path().ends_with('/'),
        })
    }
}

impl TryFrom<String> for BaseUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// Without the query, which may hold a credential.
impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.origin.scheme, self.origin.authority, self.path)
    }
}
