//! The backend, driven without sockets or a clock.

mod bad_requests;
mod data_files;
mod published_figures;
mod rig;
