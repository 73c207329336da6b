//! Parsers that are private to the gateway and the store. Compiled here from their source, they spare the fuzzer a
//! build of AWS's and the databases' libraries.
#![expect(dead_code, reason = "their own crates use the rest")]

#[path = "../../crates/wakeline-gateway/src/base_url.rs"]
pub mod base_url;
#[path = "../../crates/wakeline-store/src/spool/frames.rs"]
pub mod frames;
#[path = "../../crates/wakeline-gateway/src/target.rs"]
pub mod target;
