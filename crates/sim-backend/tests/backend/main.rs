//! Tests of the backend through its public interface, without sockets or a clock.

mod bad_requests;
mod data_files;
mod harness;
mod published_figures;
