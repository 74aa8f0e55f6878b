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

pub use hint::{with_path_hint, with_program_hint, with_temp_dir_hint};
pub use process::{StopSignal, disable_core_dumps, raise_open_file_limit};
pub use process_group::ProcessGroup;
pub use sandboxed_dir::{FolderEntry, SandboxedDir};
pub use segment::{Segment, SensorSegments};
pub use thread_cpu_timer::ThreadCpuTimer;
