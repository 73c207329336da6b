//! Commands, configuration and background work: the wiring of the other crates.

pub mod cli;
mod commands;
pub mod config;
mod connection;
pub mod deployment;
mod logging;
mod operations;
mod people_copy;
mod private_file;
mod recorder;
pub mod remote;
mod server;
pub mod service;
mod signals;
mod start_up;
mod terminal;
pub mod watch;
pub mod webhook;
pub mod workplace;
