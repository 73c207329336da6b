//! The product through its real interfaces: sockets, the admin API and the binary.
#![cfg(test)]

mod access;
mod activity;
mod analysis;
mod azure;
mod bad_input;
mod bedrock;
mod budgets;
mod calibration;
mod captures;
mod claude_code;
mod commands;
mod configuration;
mod connect;
mod console;
mod credentials;
mod demo;
mod explorer;
mod failures;
mod findings;
mod first_steps;
mod gemini;
mod governance;
mod headers_only;
mod import;
mod install;
mod mcp;
mod mcp_sessions;
mod mirror;
mod operations;
mod people;
mod privacy;
mod relay;
mod report;
mod routes;
mod savings;
mod sessions;
mod sheet;
mod sign_in;
mod simulated;
mod socket;
mod support;
mod telemetry;
mod usage_cases;
#[path = "../../../wakeline-store/tests/store/warehouse.rs"]
mod warehouse;
