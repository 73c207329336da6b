//! The product through its real interfaces: sockets, the admin API and the binary.
#![cfg(test)]

mod bad_input;
mod calibration;
mod captures;
mod commands;
mod configuration;
mod console;
mod credentials;
mod privacy;
mod relay;
mod routes;
mod sessions;
mod support;
mod usage_cases;
