//! Operating system services, behind one interface for Linux, macOS and Windows.
//!
//! At start-up the program calls [`memory::start_tracking`] and [`raise_open_file_limit`]. While it
//! serves, it asks [`memory`] before each large allocation, opens the files that clients name
//! through a [`SandboxedDir`], and writes sensor readings to the client's shared memory through
//! [`SensorSegments`]. A [`ThreadCpuTimer`] limits the run time of Lua chunks. The commands that
//! run a child process stop it with a [`StopSignal`], or by dropping its [`ProcessGroup`]. The
//! `with_*_hint` functions add advice to an I/O error before a user sees it.
//!
//! This is the only crate with `unsafe` code. It has no C dependency, and depends on no other crate
//! of the project.

mod hint;
pub mod memory;
mod process;
mod process_group;
mod sandboxed_dir;
mod segment;
mod thread_cpu_timer;

pub use hint::{blame_path, blame_program, blame_temporary_folder};
pub use process::{Stop, allow_many_sockets, forbid_core_dumps};
pub use process_group::Family;
pub use sandboxed_dir::{Confined, Entry};
pub use segment::{Segment, Segments};
pub use thread_cpu_timer::Stopwatch;
