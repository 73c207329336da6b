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

/// The records, and the frames that are none: damaged ones, and a last one that a crash cut short.
pub fn read(mut segment: &[u8]) -> (Vec<Record>, Vec<Vec<u8>>) {
    let (mut records, mut unreadable) = (Vec::new(), Vec::new());
    while let Some((frame, rest)) = split_frame(segment) {
        match rmp_serde::from_slice(&frame[HEADER..]) {
            Ok(record) => records.push(record),
            // A power cut can leave a run of zeros, which must not count as many.
            Err(_) if frame.len() == HEADER => break,
            Err(_) => unreadable.push(frame.into()),
        }
        segment = rest;
    }
    unreadable.extend((!segment.is_empty()).then(|| segment.into()));
    (records, unreadable)
}

/// The first whole frames that have at least `bytes` between them, or else all.
pub fn first(frames: &[u8], bytes: usize) -> &[u8] {
    let mut length = 0;
    while length < bytes {
        let Some((frame, _)) = split_frame(&frames[length..]) else { return frames };
        length += frame.len();
    }
    &frames[..length]
}

fn split_frame(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    bytes.split_at_checked(HEADER + u32::from_le_bytes(*bytes.first_chunk()?) as usize)
}
