#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(init: wakeline_fuzz::prepare(), |input: &[u8]| wakeline_fuzz::check(input));

fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    wakeline_fuzz::mutate(buffer, size, max_size, seed)
        .unwrap_or_else(|| fuzzer_mutate(buffer, size, max_size))
});
