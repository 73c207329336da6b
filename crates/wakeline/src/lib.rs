//! Commands, configuration and background work: the wiring of the other crates.

mod account;
pub mod cli;
mod commands;
pub mod config;
mod connection;
pub mod deployment;
mod logging;
mod operations;
mod panics;
mod people_copy;
mod private_file;
mod recorder;
mod remote;
mod server;
pub mod service;
mod signals;
mod start_up;
mod surroundings;
mod terminal;
mod waiting;
pub mod watch;
pub mod webhook;
mod workplace;
