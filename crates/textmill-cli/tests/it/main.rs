//! The whole product, through the real binary and a shell, as a user meets it.
#![cfg(unix)]

mod bad_input;
mod commands;
mod completions;
mod corpora;
mod docs;
mod exports;
mod packing;
mod processes;
mod restarts;
mod sandbox;
mod server;
mod sources;
mod stores;
mod text;
mod vocabulary;
