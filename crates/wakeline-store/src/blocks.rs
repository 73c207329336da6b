//! Rows of the `blocks` table.

use std::collections::{BTreeMap, HashMap};

use wakeline_analysis::trace::Facts;
use wakeline_core::{Block, ConversationId, Fingerprint, Record};

use crate::db::{Row, Tx, packed, params};
use crate::{Result, bulk};

/// Most conversations are one session, and one scan reads them. For a longer one the scan stops at about the
/// session's own size, and the rest is looked up.
const SCAN_BASE: u64 = 2000;
const SCAN_PER_REQUEST: u64 = 8;

pub fn insert(tx: &mut Tx, records: &[Record]) -> Result<()> {
    let (mut rows, mut conversations) = (BTreeMap::new(), BTreeMap::new());
    for record in records {
        let (conversation, blocks) = match record {
            Record::Blocks { conversation, blocks, .. } => (*conversation, &blocks[..]),
            // These expire with their conversation's blocks.
            Record::ReportedCall(call) => (call.conversation, &[][..]),
            _ => continue,
        };
        let (owner, seen_at) = record.stamp();
        let oldest = conversations.entry((conversation, owner)).or_insert(seen_at.day());
        *oldest = seen_at.day().min(*oldest);
        for block in blocks {
            // In the order of the key, each row goes into the page of the one before.
            let key = (conversation, block.id.0.cast_signed());
            let (latest, _) = rows.entry(key).or_insert((seen_at.day(), block));
            *latest = seen_at.day().max(*latest);
        }
    }
    tx.execute_each(
        "INSERT INTO conversations (id, owner_id, oldest_day) VALUES (?1, ?2, ?3)
         ON CONFLICT (id) DO UPDATE SET oldest_day = ?3 WHERE conversations.oldest_day > ?3",
        conversations.into_iter().map(|((id, owner), day)| params![id, owner, day]),
    )?;
    let rows = rows
        .into_iter()
        .map(|((conversation, id), (day, block))| Ok(params![conversation, id, day, packed(block)?]));
    bulk::insert(
        tx,
        "blocks (conversation, id, last_seen_day, facts)",
        "ON CONFLICT (conversation, id) DO UPDATE SET last_seen_day = excluded.last_seen_day
         WHERE blocks.last_seen_day < excluded.last_seen_day",
        rows.collect::<Result<Vec<_>>>()?,
    )
}

/// Gives each session the blocks that its requests' chains lead to.
pub fn fill(tx: &mut Tx, sessions: &mut [Facts]) -> Result<()> {
    let (mut wanted, mut scans) = (Vec::new(), HashMap::new());
    for (index, facts) in sessions.iter().enumerate() {
        for (priced, log) in facts.requests.iter().zip(&facts.logs) {
            let Some((log, tips)) = log.as_ref().and_then(|log| Some((log, log.tips?))) else { continue };
            let conversation = log.blocks_in.unwrap_or_else(|| priced.request.origin.observed_conversation());
            let tips = [tips.tools, tips.system, tips.history].into_iter().flatten();
            wanted.extend(tips.map(|tip| (index, (conversation, tip))));
            *scans.entry(conversation).or_insert(SCAN_BASE) += SCAN_PER_REQUEST;
        }
    }
    let scans = scans.into_iter().map(|(conversation, limit)| params![conversation, limit]);
    let sql = "SELECT conversation, facts FROM blocks WHERE conversation = ?1 LIMIT ?2";
    let mut fetched: HashMap<_, _> = tx.query_each(sql, scans, keyed)?.into_iter().collect();
    loop {
        wanted = wanted
            .into_iter()
            .filter_map(|(index, id)| Some((index, follow(&mut sessions[index], id, &fetched)?)))
            .collect();
        wanted.sort_unstable();
        wanted.dedup();
        let sql = "SELECT conversation, facts FROM blocks WHERE conversation = ?1 AND id = ?2";
        let sets = wanted.iter().map(|(_, (conversation, id))| params![*conversation, *id]);
        let found = tx.query_each(sql, sets, keyed)?;
        if found.is_empty() {
            return Ok(());
        }
        fetched.extend(found);
        wanted.retain(|(_, key)| fetched.contains_key(key));
    }
}

type Key = (ConversationId, Fingerprint);

/// Copies a chain from `fetched` to the session, and gives the first block of it that is not there.
fn follow(facts: &mut Facts, (conversation, mut id): Key, fetched: &HashMap<Key, Block>) -> Option<Key> {
    while !facts.blocks.contains_key(&id) {
        let Some(block) = fetched.get(&(conversation, id)).cloned() else {
            return Some((conversation, id));
        };
        let parent = block.parent;
        facts.blocks.insert(id, block);
        id = parent?;
    }
    None
}

fn keyed(row: &Row<'_>) -> Result<(Key, Block)> {
    let block: Block = row.facts(1)?;
    Ok(((row.id(0, ConversationId::from_bytes)?, block.id), block))
}
