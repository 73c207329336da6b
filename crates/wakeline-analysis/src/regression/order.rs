//! The order of versions: numbers by value, and a pre-release before its release.

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Number(u128),
    Word(String),
    /// Nothing follows the numbers.
    Release,
}

pub fn key(version: &str) -> (Vec<u128>, Vec<Part>) {
    let text = version.trim_start_matches(['v', 'V']).split('+').next().unwrap_or_default();
    let runs = text.as_bytes().chunk_by(|a, b| class(*a) == class(*b)).filter(|run| class(run[0]).is_some());
    let mut parts: Vec<_> = runs
        .map(String::from_utf8_lossy)
        .map(|run| run.parse().map_or_else(|_| Part::Word(run.to_lowercase()), Part::Number))
        .collect();
    // A hyphen starts a pre-release after `1.2.3`, but not within a date.
    let is_dotted = text.split('-').next().is_some_and(|head| head.contains('.'));
    let head =
        if is_dotted { text.split('-').next().unwrap_or_default().split('.').count() } else { usize::MAX };
    let number = |part: &Part| if let Part::Number(number) = part { Some(*number) } else { None };
    let numbers: Vec<_> = parts.iter().take(head).map_while(number).collect();
    parts.drain(..numbers.len());
    (numbers, if parts.is_empty() { vec![Part::Release] } else { parts })
}

/// Whether it is a digit; `None` for a separator.
fn class(byte: u8) -> Option<bool> {
    (!byte.is_ascii_punctuation()).then_some(byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_are_in_the_order_of_their_release() {
        let versions = "nightly 0.9.9 0.10.0-1 0.10.0-alpha.2 0.10.0-alpha.10 0.10.0-beta 0.10.0rc1 v0.10.0 0.10.1+7 \
                        2.1.99 2.1.100 10.0 2026-9-30 2026-10-01";
        let keys: Vec<_> = versions.split(' ').map(super::key).collect();
        assert!(keys.is_sorted_by(|a, b| a < b), "{keys:?}");
    }
}
