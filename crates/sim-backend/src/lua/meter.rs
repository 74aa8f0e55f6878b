//! The budget of work and of memory that keeps Lua from holding up the server.
//!
//! A unit of work is about one instruction. Lua's own collector is off: collecting here makes all
//! allocation show as growth, which is how a `..` of megabytes is charged, and lets the collections
//! be charged too.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mlua::{HookTriggers, Lua, VmState};
use platform::ThreadCpuTimer;

/// For one request, or one frame.
pub const WORK_UNITS: u64 = 30_000_000;
/// A few instructions cost more than any hook can see, such as the comparison of two huge strings.
const BACKSTOP: Duration = Duration::from_secs(2);
const TICK_INSTRUCTIONS: u32 = 100;
const BYTES_PER_UNIT: usize = 16;
const LEAST_GARBAGE_BYTES: usize = 256 << 10;

/// Why Lua was cut off. No `pcall` catches it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Excess {
    Work,
    Memory,
}

#[derive(Debug, Clone, Copy)]
pub struct Budget {
    left_units: u64,
    stopwatch: ThreadCpuTimer,
    pub excess: Option<Excess>,
}

impl Budget {
    pub fn full() -> Self {
        Self::of(WORK_UNITS)
    }

    pub fn of(units: u64) -> Self {
        Self {
            left_units: units,
            stopwatch: ThreadCpuTimer::start(),
            excess: None,
        }
    }
}

struct Counts {
    budget: Budget,
    seen_bytes: usize,
    collect_at_bytes: usize,
    limit_bytes: usize,
}

/// That of one Lua state.
#[derive(Clone)]
pub struct Meter(Arc<Mutex<Counts>>);

impl Meter {
    pub fn attach(lua: &Lua, budget: Budget, limit_bytes: usize) -> mlua::Result<Self> {
        let counts = Counts {
            budget,
            seen_bytes: lua.used_memory(),
            collect_at_bytes: LEAST_GARBAGE_BYTES,
            limit_bytes,
        };
        let meter = Self(Arc::new(Mutex::new(counts)));
        lua.gc_stop();
        lua.set_memory_limit(limit_bytes)?;
        let own = meter.clone();
        let every_tick = HookTriggers::new().every_nth_instruction(TICK_INSTRUCTIONS);
        lua.set_global_hook(every_tick, move |lua, _| {
            own.tick(lua).map(|()| VmState::Continue)
        })?;
        Ok(meter)
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn budget(&self) -> Budget {
        self.counts().budget
    }

    pub fn refill(&self, budget: Budget) {
        self.counts().budget = budget;
    }

    pub fn left_units(&self) -> u64 {
        self.budget().left_units
    }

    pub fn set_limit(&self, lua: &Lua, limit_bytes: usize) -> mlua::Result<()> {
        self.counts().limit_bytes = limit_bytes;
        lua.set_memory_limit(limit_bytes).map(drop)
    }

    /// Ends the run, as a spent budget does.
    pub fn run_out_of_memory(&self) -> mlua::Result<()> {
        self.counts().budget.excess.get_or_insert(Excess::Memory);
        self.charge(0)
    }

    /// Fails from the moment at which the budget is spent.
    pub fn charge(&self, units: u64) -> mlua::Result<()> {
        let budget = &mut self.counts().budget;
        budget.left_units = budget.left_units.saturating_sub(units);
        if budget.left_units == 0 || budget.stopwatch.has_run_for(BACKSTOP) {
            budget.excess.get_or_insert(Excess::Work);
        }
        budget
            .excess
            .map_or(Ok(()), |_| Err(mlua::Error::runtime("the budget is spent")))
    }

    pub fn charge_bytes(&self, bytes: usize) -> mlua::Result<()> {
        self.charge((bytes / BYTES_PER_UNIT) as u64)
    }

    fn tick(&self, lua: &Lua) -> mlua::Result<()> {
        let (used_bytes, mut counts) = (lua.used_memory(), self.counts());
        let grown_bytes =
            used_bytes.saturating_sub(std::mem::replace(&mut counts.seen_bytes, used_bytes));
        let is_due = used_bytes > counts.collect_at_bytes;
        drop(counts);
        self.charge_bytes(grown_bytes + TICK_INSTRUCTIONS as usize * BYTES_PER_UNIT)?;
        if is_due {
            self.charge_bytes(self.collect(lua)?)
        } else {
            Ok(())
        }
    }

    /// Gives the bytes that are left in use.
    pub fn collect(&self, lua: &Lua) -> mlua::Result<usize> {
        lua.gc_collect()?;
        let (live_bytes, mut counts) = (lua.used_memory(), self.counts());
        let room_bytes = live_bytes.min(counts.limit_bytes.saturating_sub(live_bytes) / 2);
        (counts.seen_bytes, counts.collect_at_bytes) =
            (live_bytes, live_bytes + room_bytes.max(LEAST_GARBAGE_BYTES));
        Ok(live_bytes)
    }
}
