//! Properties that hold of Wakeline's parsers for any input. `scripts/fuzz` has libFuzzer look for one that does not.
#![expect(clippy::unwrap_used, reason = "a panic is how a target reports")]

mod borrowed;
mod facts;
mod input;
mod mutation;
mod samples;
mod targets;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use crate::input::Input;
use crate::targets::TARGETS;

struct Target {
    name: &'static str,
    /// Files and folders under `crates`, whose string literals are its dictionary.
    sources: &'static [&'static str],
    seeds: fn() -> Vec<Vec<u8>>,
    check: fn(Input<'_>),
    /// The most that one input may have allocated at once.
    mebibytes: u64,
}

static CHOSEN: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("WAKELINE_FUZZ_TARGET").unwrap_or_default();
    let chosen = TARGETS.into_iter().find(|target| target.name == name);
    assert!(chosen.is_some(), "WAKELINE_FUZZ_TARGET must be one of {:?}", TARGETS.map(|target| target.name));
    chosen.unwrap()
});
static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| samples::literals(CHOSEN.sources));

impl Target {
    fn run(&self, input: &[u8]) {
        let peak = allocation_counter::measure(|| (self.check)(Input::new(input))).bytes_max;
        assert!(peak >> 20 < self.mebibytes, "{} bytes of input took {peak} of memory", input.len());
    }
}

/// Writes the seeds and the dictionary, before libFuzzer reads them.
pub fn prepare() {
    let Some(folder) = env::var_os("WAKELINE_FUZZ_FOLDER").map(PathBuf::from) else { return };
    for (index, seed) in (CHOSEN.seeds)().iter().enumerate() {
        fs::write(folder.join(format!("corpus/seed-{index}")), seed).unwrap();
    }
    let escaped = |word: &String| word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    let entries: String = WORDS.iter().map(|word| format!("\"{}\"\n", escaped(word))).collect();
    fs::write(folder.join("dictionary"), entries).unwrap();
}

pub fn check(input: &[u8]) {
    CHOSEN.run(input);
}

/// Changes the first `size` bytes of `buffer`, and gives their new size. `None` leaves the turn to libFuzzer.
pub fn mutate(buffer: &mut [u8], size: usize, max_size: usize, seed: u32) -> Option<usize> {
    let mutant = mutation::of(&buffer[..size], &WORDS, &mut fastrand::Rng::with_seed(seed.into()))?;
    buffer.get_mut(..max_size)?.get_mut(..mutant.len())?.copy_from_slice(&mutant);
    Some(mutant.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_target_has_a_dictionary_and_holds_for_its_seeds() {
        for target in TARGETS {
            let seeds = (target.seeds)();
            assert!(!seeds.is_empty() && !samples::literals(target.sources).is_empty(), "{}", target.name);
            seeds.iter().step_by(seeds.len().div_ceil(20)).for_each(|seed| target.run(seed));
        }
    }

    #[test]
    fn the_script_runs_every_target() {
        let names = TARGETS.map(|target| target.name).join(" ");
        assert!(include_str!("../../scripts/fuzz").contains(&format!("targets=({names})")));
    }
}
