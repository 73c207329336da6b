//! Reads OTLP into facts that hold no content.
