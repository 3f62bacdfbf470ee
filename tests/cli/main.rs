//! Runs of the binary on small workspaces. Each run that loads one costs a second or two, so a test
//! asks as much of a run as it can.

mod adoption;
mod bad_input;
mod commands;
mod configuration;
mod dependencies;
mod engine;
mod environment;
mod explaining;
mod exploring;
mod files;
mod fixing;
mod integrations;
mod output;
mod rules;
mod workspace;
