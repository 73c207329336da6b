#![cfg(test)]

mod calibration;
mod prices;
mod regressions;
mod reports;
mod sessions;
mod statements;
mod support;
