//! Facts to meaning: prices, sessions and reports. Nothing here does I/O, and the time is passed in.

pub mod budgets;
pub mod calibration;
pub mod distribution;
pub mod findings;
pub mod governance;
pub mod mcp;
pub mod merge;
pub mod price;
pub mod regression;
pub mod report;
pub mod savings;
pub mod score;
pub mod session;
pub mod tally;
pub mod trace;
