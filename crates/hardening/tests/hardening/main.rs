//! The fuzzer's corpus, replayed, and a state machine that sends its requests to a whole server.

mod corpus;
mod session;
mod state_machine;
