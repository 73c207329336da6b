//! JSON text, 64 bytes at a time. A set of places in a block is a word with a bit for each byte.
//!
//! All of this is inlined, or it would not be compiled for the processor's vector instructions.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

pub const BYTES: usize = 64;

#[derive(Clone, Copy)]
pub struct Block<S: Simd>(u8x64<S>);

impl<S: Simd> Block<S> {
    /// The start of `bytes`, filled up with spaces.
    #[inline(always)]
    pub fn at(simd: S, bytes: &[u8]) -> Self {
        if let Some(whole) = bytes.first_chunk() {
            return Self(u8x64::load_array_ref(simd, whole));
        }
        let mut padded = [b' '; BYTES];
        padded[..bytes.len()].copy_from_slice(bytes);
        Self(u8x64::load_array_ref(simd, &padded))
    }

    #[inline(always)]
    pub fn write_to(self, target: &mut [u8]) {
        self.0.store_slice(&mut target[..BYTES]);
    }

    #[inline(always)]
    pub fn places_of(self, byte: u8) -> u64 {
        self.0.simd_eq(byte).to_bitmask()
    }

    /// The quotes that are not escaped. `starts_escaped` is passed from each block to the next.
    #[inline(always)]
    pub fn quotes(self, starts_escaped: &mut bool) -> u64 {
        const EVEN: u64 = u64::MAX / 3;
        let first = u64::from(*starts_escaped);
        let runs = self.places_of(b'\\') & !first;
        let starts = runs & !(runs << 1);
        // Adding its first bit to a run of backslashes gives the place after it. An odd run changes the parity.
        let after_even = runs.wrapping_add(starts & EVEN);
        let (after_odd, overflows) = runs.overflowing_add(starts & !EVEN);
        *starts_escaped = overflows;
        self.places_of(b'"') & !(first | after_even & !EVEN | after_odd & EVEN)
    }
}
