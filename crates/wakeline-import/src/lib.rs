//! Reads agents' transcripts into the records that the gateway makes of the same traffic.
//!
//! [`Survey`] finds the files, and [`Importer::run`] reads those that changed since the [`Ledger`] last saw them.
//! [`Admission`] then checks each entry, whether it comes from this process or from an upload.

mod admission;
mod agent;
mod claims;
mod importer;
mod journal;
mod ledger;
mod lines;
mod survey;
mod tally;
mod thread;
mod transcript;

pub use admission::{Admission, Entry};
pub use importer::{Destination, Importer, Place};
pub use ledger::Ledger;
pub use survey::{Survey, usual_places};
pub use tally::{Skip, Skipped, Tally};
