//! Reads agents' transcripts into the records that the gateway makes of the same traffic.
//!
//! [`Survey`] finds the files, and [`Importer::run`] reads those that changed since the [`Ledger`] last saw them.
//! [`Admission`] then checks each entry, whether it comes from this process or from an upload.

mod admission;
mod agent;
mod claims;
mod delivery;
mod importer;
mod journal;
mod ledger;
mod lines;
mod places;
mod survey;
mod tally;
mod thread;
mod transcript;
mod workstation;

pub use admission::{Admission, Entry};
pub use delivery::Destination;
pub use importer::Importer;
pub use ledger::Ledger;
pub use places::usual_places;
pub use survey::Survey;
pub use tally::{Skip, Skipped, Tally};
pub use workstation::Place;
