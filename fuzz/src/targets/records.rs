//! Facts that come from outside the process: uploads, and the spool's frames.

use wakeline_core::Record;

use super::transcript::{admitted, imported, transcripts};
use crate::Target;
use crate::borrowed::frames;
use crate::facts::{self, CALLER};
use crate::input::{Input, seed};

pub static TARGET: Target = Target {
    name: "records",
    sources: &["core/src", "import/src/admission.rs"],
    seeds,
    check: |mut input| input.pick(&[upload as fn(Input<'_>), segment])(input),
    mebibytes: 64,
};

fn seeds() -> Vec<Vec<u8>> {
    let both = |transcript: &String| {
        let (entries, mut segment) = (imported(&[transcript.as_bytes()]), Vec::new());
        entries.iter().for_each(|entry| frames::append(&mut segment, &entry.record));
        let lines: String =
            entries.iter().map(|entry| serde_json::to_string(entry).unwrap() + "\n").collect();
        [seed(&[0], [lines]), seed(&[1], [segment])]
    };
    transcripts().iter().step_by(2).flat_map(both).collect()
}

/// An entry on each line. Whatever is admitted is the caller's own, and safe to analyse.
fn upload(input: Input<'_>) {
    let lines = input.rest().split(|byte| *byte == b'\n');
    let records = admitted(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect());
    assert!(records.iter().all(|record| record.stamp().0 == CALLER.owner));
    facts::assert_storable(&records);
}

/// Damage never costs the records before it.
fn segment(input: Input<'_>) {
    let (conversation, seen_at, blocks) = Default::default();
    let (first, mut segment) =
        (Record::Blocks { owner: CALLER.owner, conversation, seen_at, blocks }, Vec::new());
    frames::append(&mut segment, &first);
    segment.extend(input.rest());
    assert_eq!(frames::read(&segment).0[0], first);
}
