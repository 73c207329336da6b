//! What more than one file of tests builds.

use proptest::test_runner::{Config, RngSeed};
use wakeline_core::{Bill, Part, Usage};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Fresh input, cache reads, cache writes and output.
pub fn usage(tokens: [u64; 4]) -> Usage {
    let [fresh_input, cache_read, cache_write, output] = tokens.map(Some);
    Usage { fresh_input, cache_read, cache_write, output, reasoning: None }
}

/// Of one part, at the prices of the provider `catalog`.
pub fn bill(catalog: &str, usage: Usage) -> Bill {
    Bill { catalog: catalog.into(), parts: vec![Part { usage, ..Part::default() }], ..Bill::default() }
}
