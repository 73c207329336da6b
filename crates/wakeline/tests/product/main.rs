//! The product through its real interfaces: sockets, the admin API and the binary.
#![cfg(test)]

mod activity;
mod analysis;
mod bad_input;
mod captures;
mod commands;
mod configuration;
mod console;
mod credentials;
mod people;
mod privacy;
mod relay;
mod routes;
mod sessions;
mod support;
mod usage_cases;
