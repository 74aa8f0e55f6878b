//! The memory budget of the whole process.
//!
//! Code that may allocate a lot checks the budget first, so that a shortage of memory gives an
//! error instead of an abort. Every check passes until the program has called [`start_tracking`].

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const MB: usize = 1_000_000;
/// The budget, as a percentage of the memory that the system allows. The rest is left for stacks,
/// the program's code and fragmentation.
const BUDGET_PERCENT: usize = 85;
/// The percentage of the budget that long-lived allocations may fill. The rest stays free for
/// serving requests.
const LONG_LIVED_PERCENT: usize = 66;

/// The function that asks the global allocator how many bytes are in use.
static ALLOCATED_BYTES: OnceLock<fn() -> usize> = OnceLock::new();
static BUDGET_BYTES: AtomicUsize = AtomicUsize::new(usize::MAX);

/// How long an allocation stays in memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Retention {
    /// The allocation is freed after one request or record.
    Transient,
    /// The allocation stays until a client removes it.
    LongLived,
}

/// The error for an allocation that does not fit into the memory budget.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OverBudget {
    needed_bytes: usize,
    used_bytes: usize,
    budget_bytes: usize,
    retention: Retention,
}

impl fmt::Display for OverBudget {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let budget_mb = self.budget_bytes / MB;
        let used_mb = self.used_bytes / MB;
        write!(
            out,
            "the memory budget of {budget_mb} MB has no room for this: {used_mb} MB are in use"
        )?;
        if self.needed_bytes >= MB {
            write!(out, ", and it needs {} MB more", self.needed_bytes / MB)?;
        }
        let advice = match self.retention {
            Retention::Transient => ". Make it smaller",
            Retention::LongLived => {
                ", while a third of the budget stays free for serving. Remove sensors or snapshots"
            }
        };
        write!(
            out,
            "{advice}, or give the process more memory; see --memory-mb"
        )
    }
}

impl std::error::Error for OverBudget {}

/// Starts to enforce the budget, and derives its size from the system's limits.
///
/// `allocated_bytes` must return how many bytes the global allocator has handed out at present.
pub fn start_tracking(allocated_bytes: fn() -> usize) {
    ALLOCATED_BYTES.get_or_init(|| allocated_bytes);
    if let Some(limit_bytes) = system_limit_bytes() {
        set_budget(limit_bytes / 100 * BUDGET_PERCENT);
    }
}

/// Overrides the size of the budget.
pub fn set_budget(bytes: usize) {
    BUDGET_BYTES.store(bytes, Ordering::Relaxed);
}

/// Fails unless `needed_bytes` more can be allocated for the duration of one request or record.
pub fn check_transient_allocation(needed_bytes: usize) -> Result<(), OverBudget> {
    check(needed_bytes, Retention::Transient)
}

/// Fails unless `needed_bytes` more can be kept indefinitely, as for a sensor or a snapshot.
pub fn check_long_lived_allocation(needed_bytes: usize) -> Result<(), OverBudget> {
    check(needed_bytes, Retention::LongLived)
}

fn check(needed_bytes: usize, retention: Retention) -> Result<(), OverBudget> {
    let Some(allocated_bytes) = ALLOCATED_BYTES.get() else {
        return Ok(());
    };
    let used_bytes = allocated_bytes();
    let budget_bytes = BUDGET_BYTES.load(Ordering::Relaxed);
    let limit_bytes = match retention {
        Retention::Transient => budget_bytes,
        Retention::LongLived => budget_bytes / 100 * LONG_LIVED_PERCENT,
    };
    if used_bytes.saturating_add(needed_bytes) > limit_bytes {
        return Err(OverBudget {
            needed_bytes,
            used_bytes,
            budget_bytes,
            retention,
        });
    }
    Ok(())
}

/// Returns the smallest of the process's resource limits, the limits of its control groups, and the
/// machine's memory.
#[cfg(target_os = "linux")]
fn system_limit_bytes() -> Option<usize> {
    use std::fs::read_to_string;
    use std::path::Path;

    use rustix::process::{Resource, getrlimit};

    fn read_number(path: &Path) -> Option<u64> {
        read_to_string(path).ok()?.trim().parse().ok()
    }

    let cgroup_root = Path::new("/sys/fs/cgroup");
    let mut limits = vec![
        getrlimit(Resource::Data).current,
        getrlimit(Resource::As).current,
        // This file exists under cgroup v1 only.
        read_number(&cgroup_root.join("memory/memory.limit_in_bytes")),
    ];

    // Under cgroup v2, the limits of the process's group and of all its ancestors apply.
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own_group = groups
        .lines()
        .find_map(|line| line.strip_prefix("0::/"))
        .unwrap_or_default();
    for group in Path::new(own_group).ancestors() {
        limits.push(read_number(&cgroup_root.join(group).join("memory.max")));
    }

    let meminfo = read_to_string("/proc/meminfo").unwrap_or_default();
    let total_kib: Option<u64> = meminfo
        .strip_prefix("MemTotal:")
        .and_then(|rest| rest.split_whitespace().next()?.parse().ok());
    limits.push(total_kib.map(|kib| kib << 10));

    limits.into_iter().flatten().min()?.try_into().ok()
}

#[cfg(not(target_os = "linux"))]
fn system_limit_bytes() -> Option<usize> {
    None
}
