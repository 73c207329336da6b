//! A segment's bytes: each record as MessagePack, after its length in four little-endian bytes.

use wakeline_core::Record;

const HEADER: usize = 4;

pub fn append(segment: &mut Vec<u8>, record: &Record) {
    let start = segment.len();
    segment.extend([0; HEADER]);
    // Writing to memory cannot fail. If it did, the frame would be set aside when it is read.
    _ = rmp_serde::encode::write(segment, record);
    let length = (segment.len() - start - HEADER) as u32;
    segment[start..start + HEADER].copy_from_slice(&length.to_le_bytes());
}

/// The records, and the bytes that are none: damaged frames, and a last one that a crash cut short.
pub fn read(mut segment: &[u8]) -> (Vec<Record>, Vec<u8>) {
    let (mut records, mut unreadable) = (Vec::new(), Vec::new());
    while let Some(header) = segment.first_chunk::<HEADER>() {
        let Some((frame, rest)) = segment.split_at_checked(HEADER + u32::from_le_bytes(*header) as usize)
        else {
            break;
        };
        match rmp_serde::from_slice(&frame[HEADER..]) {
            Ok(record) => records.push(record),
            Err(_) => unreadable.extend_from_slice(frame),
        }
        segment = rest;
    }
    unreadable.extend_from_slice(segment);
    (records, unreadable)
}
