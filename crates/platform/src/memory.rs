//! The one memory budget of the process. Whatever may take much asks here first, so that the answer
//! is an error and not an abort. Until the program's allocator is named by [`count_with`], nothing
//! is refused.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const MB: usize = 1_000_000;
/// The budget's share of the memory that the system allows. The rest is for stacks, the program
/// itself and the allocator's gaps.
const BUDGET_PERCENT: usize = 85;
/// The share of the budget for lasting things. The rest stays free for the work of single requests.
const KEPT_PERCENT: usize = 66;

static ALLOCATED_BYTES: OnceLock<fn() -> usize> = OnceLock::new();
static BUDGET_BYTES: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Something does not fit into the budget.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OverBudget {
    needed_bytes: usize,
    used_bytes: usize,
    budget_bytes: usize,
    is_kept: bool,
}

impl fmt::Display for OverBudget {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (budget_mb, used_mb) = (self.budget_bytes / MB, self.used_bytes / MB);
        write!(
            out,
            "the memory budget of {budget_mb} MB has no room for this: {used_mb} MB are in use"
        )?;
        if self.needed_bytes >= MB {
            write!(out, ", and it needs {} MB more", self.needed_bytes / MB)?;
        }
        if self.is_kept {
            write!(
                out,
                ", while a third of the budget stays free for serving. Remove sensors or snapshots, or"
            )?;
        } else {
            write!(out, ". Make it smaller, or")?;
        }
        write!(out, " give the process more memory; see --memory-mb")
    }
}

impl std::error::Error for OverBudget {}

/// Starts to keep a budget, whose size follows from the system's limits. `allocated_bytes` asks the
/// allocator.
pub fn count_with(allocated_bytes: fn() -> usize) {
    ALLOCATED_BYTES.get_or_init(|| allocated_bytes);
    if let Some(limit_bytes) = system_limit_bytes() {
        set_budget(limit_bytes / 100 * BUDGET_PERCENT);
    }
}

/// Replaces the size of the budget.
pub fn set_budget(bytes: usize) {
    BUDGET_BYTES.store(bytes, Ordering::Relaxed);
}

/// Fails unless that much more can be taken for the length of one request or record.
pub fn check_room_to_work(needed_bytes: usize) -> Result<(), OverBudget> {
    check(needed_bytes, false)
}

/// Fails unless that much more can be kept for good, as a sensor or a snapshot is.
pub fn check_room_to_keep(needed_bytes: usize) -> Result<(), OverBudget> {
    check(needed_bytes, true)
}

fn check(needed_bytes: usize, is_kept: bool) -> Result<(), OverBudget> {
    let Some(allocated_bytes) = ALLOCATED_BYTES.get() else {
        return Ok(());
    };
    let (used_bytes, budget_bytes) = (allocated_bytes(), BUDGET_BYTES.load(Ordering::Relaxed));
    let room_bytes = if is_kept {
        budget_bytes / 100 * KEPT_PERCENT
    } else {
        budget_bytes
    };
    if used_bytes.saturating_add(needed_bytes) > room_bytes {
        return Err(OverBudget {
            needed_bytes,
            used_bytes,
            budget_bytes,
            is_kept,
        });
    }
    Ok(())
}

/// The least of the process's own limits, those of its control groups, and the machine's memory.
#[cfg(target_os = "linux")]
fn system_limit_bytes() -> Option<usize> {
    use std::fs::read_to_string;
    use std::path::Path;

    use rustix::process::{Resource, getrlimit};

    let mut limits = vec![
        getrlimit(Resource::Data).current,
        getrlimit(Resource::As).current,
    ];
    let number_in = |path: &Path| read_to_string(path).ok()?.trim().parse().ok();
    limits.push(number_in(
        "/sys/fs/cgroup/memory/memory.limit_in_bytes".as_ref(),
    ));
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own_group = groups
        .lines()
        .find_map(|line| line.strip_prefix("0::/"))
        .unwrap_or_default();
    for group in Path::new(own_group).ancestors() {
        limits.push(number_in(
            &Path::new("/sys/fs/cgroup").join(group).join("memory.max"),
        ));
    }
    let machine = read_to_string("/proc/meminfo").unwrap_or_default();
    let total_kib = machine
        .strip_prefix("MemTotal:")
        .and_then(|rest| rest.split_whitespace().next()?.parse().ok());
    limits.push(total_kib.map(|kib: u64| kib << 10));
    limits.into_iter().flatten().min()?.try_into().ok()
}

#[cfg(not(target_os = "linux"))]
fn system_limit_bytes() -> Option<usize> {
    None
}
