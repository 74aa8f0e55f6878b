//! Tests that build on the fuzzer's corpus. `corpus` runs each file through its target.
//! `state_machine` sends the corpus's requests to a whole server, through the clients of `session`.

mod corpus;
mod session;
mod state_machine;
