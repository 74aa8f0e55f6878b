//! The limits on work and memory that keep Lua from holding up the server.
//!
//! A unit of work is about one instruction. Lua's own garbage collector is off, and the meter
//! collects instead. All allocation thus shows as growth, which is how a `..` of megabytes is
//! charged, and the collections can be charged too.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use memchr::memmem;
use mlua::{HookTriggers, Lua, VmState};
use platform::ThreadCpuTimer;

/// The units of work that all Lua may do for one request, or in one frame.
pub const MAX_WORK_UNITS: u64 = 30_000_000;
/// The CPU time after which a run is stopped even if it has units left. A few instructions cost
/// more than any hook can see, such as the comparison of two huge strings.
const MAX_CPU_TIME: Duration = Duration::from_secs(2);
/// The number of instructions between two calls of the meter's hook.
const INSTRUCTIONS_PER_HOOK: u32 = 100;
/// The number of bytes whose allocation, copying or scanning costs one unit.
const BYTES_PER_UNIT: usize = 16;
/// The smallest growth of memory that leads to a garbage collection.
const MIN_COLLECTION_GAP_BYTES: usize = 256 << 10;

/// A limit at which Lua is stopped. No `pcall` catches that.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Work,
    Memory,
}

/// The work that a run may still do. It passes from one state's meter to the next.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    remaining_units: u64,
    cpu_timer: ThreadCpuTimer,
    /// The first limit that the run has exceeded, if any.
    pub exceeded: Option<Limit>,
}

impl Budget {
    /// Creates the budget for one request or one frame.
    pub fn full() -> Self {
        Self::new(MAX_WORK_UNITS)
    }

    pub fn new(units: u64) -> Self {
        Self {
            remaining_units: units,
            cpu_timer: ThreadCpuTimer::start(),
            exceeded: None,
        }
    }
}

struct MeterState {
    budget: Budget,
    /// The memory that was in use at the last hook or collection.
    last_used_bytes: usize,
    /// The memory in use above which the next garbage collection is due.
    collect_at_bytes: usize,
    limit_bytes: usize,
}

/// Counts the work and the memory of one Lua state. Clones share their counts.
#[derive(Clone)]
pub struct Meter(Arc<Mutex<MeterState>>);

impl Meter {
    /// Creates a meter for `lua`, and has it take over the state's hook and garbage collection.
    pub fn attach(lua: &Lua, budget: Budget, limit_bytes: usize) -> mlua::Result<Self> {
        let meter = Self(Arc::new(Mutex::new(MeterState {
            budget,
            last_used_bytes: lua.used_memory(),
            collect_at_bytes: MIN_COLLECTION_GAP_BYTES,
            limit_bytes,
        })));
        lua.gc_stop();
        lua.set_memory_limit(limit_bytes)?;

        let captured_meter = meter.clone();
        let triggers = HookTriggers::new().every_nth_instruction(INSTRUCTIONS_PER_HOOK);
        lua.set_global_hook(triggers, move |lua, _| {
            captured_meter.on_hook(lua)?;
            Ok(VmState::Continue)
        })?;
        Ok(meter)
    }

    fn lock(&self) -> MutexGuard<'_, MeterState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn budget(&self) -> Budget {
        self.lock().budget
    }

    pub fn set_budget(&self, budget: Budget) {
        self.lock().budget = budget;
    }

    pub fn remaining_units(&self) -> u64 {
        self.budget().remaining_units
    }

    pub fn set_memory_limit(&self, lua: &Lua, limit_bytes: usize) -> mlua::Result<()> {
        self.lock().limit_bytes = limit_bytes;
        lua.set_memory_limit(limit_bytes)?;
        Ok(())
    }

    /// Records that the memory limit has been hit, and returns the error that ends the run.
    pub fn run_out_of_memory(&self) -> mlua::Result<()> {
        self.lock().budget.exceeded.get_or_insert(Limit::Memory);
        self.charge(0)
    }

    /// Takes `units` off the budget. Once any limit has been exceeded, every charge fails.
    pub fn charge(&self, units: u64) -> mlua::Result<()> {
        let mut state = self.lock();
        let budget = &mut state.budget;
        budget.remaining_units = budget.remaining_units.saturating_sub(units);
        if budget.remaining_units == 0 || budget.cpu_timer.has_run_for(MAX_CPU_TIME) {
            budget.exceeded.get_or_insert(Limit::Work);
        }
        if budget.exceeded.is_some() {
            return Err(mlua::Error::runtime("the budget is spent"));
        }
        Ok(())
    }

    /// Charges the work of allocating, copying or scanning `bytes`.
    pub fn charge_bytes(&self, bytes: usize) -> mlua::Result<()> {
        self.charge((bytes / BYTES_PER_UNIT) as u64)
    }

    /// Charges the instructions and the growth of memory since the last hook, and collects garbage
    /// if that is due.
    fn on_hook(&self, lua: &Lua) -> mlua::Result<()> {
        let used_bytes = lua.used_memory();
        let mut state = self.lock();
        let grown_bytes = used_bytes.saturating_sub(state.last_used_bytes);
        state.last_used_bytes = used_bytes;
        let is_collection_due = used_bytes > state.collect_at_bytes;
        // Charging takes the lock again.
        drop(state);

        self.charge(u64::from(INSTRUCTIONS_PER_HOOK) + (grown_bytes / BYTES_PER_UNIT) as u64)?;
        if is_collection_due {
            let live_bytes = self.collect_garbage(lua)?;
            self.charge_bytes(live_bytes)?;
        }
        Ok(())
    }

    /// Frees the state's garbage, and returns the bytes that are still in use.
    pub fn collect_garbage(&self, lua: &Lua) -> mlua::Result<usize> {
        lua.gc_collect()?;
        let live_bytes = lua.used_memory();
        let mut state = self.lock();
        // The next collection comes when the memory has doubled, or is half-way to the limit.
        let free_bytes = state.limit_bytes.saturating_sub(live_bytes);
        let gap_bytes = live_bytes.min(free_bytes / 2).max(MIN_COLLECTION_GAP_BYTES);
        state.last_used_bytes = live_bytes;
        state.collect_at_bytes = live_bytes + gap_bytes;
        Ok(live_bytes)
    }
}

/// Estimates the work of compiling `source`. It is charged in advance, because no hook interrupts
/// the compiler.
///
/// The compiler keeps pending jumps in lists that it walks for each new jump, so the work grows
/// with the square of the number of words that make one.
pub fn compilation_units(source: &[u8]) -> u64 {
    let mut jumps: u64 = 0;
    for word in ["elseif", "goto", "break", "::"] {
        jumps += memmem::find_iter(source, word).count() as u64;
    }

    let mut logical_operators: u64 = 0;
    for word in ["or", "and"] {
        for start in memmem::find_iter(source, word) {
            let next_byte = source.get(start + word.len());
            if !next_byte.is_some_and(u8::is_ascii_alphanumeric) {
                logical_operators += 1;
            }
        }
    }
    source.len() as u64 + jumps.pow(2) / 4 + logical_operators.pow(2) / 24
}
