//! Reads agents' transcripts into facts that hold no content.
