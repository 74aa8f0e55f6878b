//! Decides when a frame is due. It is told the time, so it is tested without waiting.

use std::time::{Duration, Instant};

use tcom_protocol::Pace;

use crate::ClockMode;

/// After a longer stall, such as a suspended laptop, the lost time is given up rather than caught
/// up on.
const MAX_LAG_S: f64 = 1.0;

#[derive(Debug)]
pub struct Clock {
    mode: ClockMode,
    speed: f64,
    /// Frames that `Step` requests still wait for.
    owed: u64,
    /// Frames that the wall clock has earned.
    earned: f64,
    /// How fast they are earned since `observed_at`.
    frames_per_s: f64,
    observed_at: Instant,
}

impl Clock {
    pub fn new(mode: ClockMode, speed: f64, now: Instant) -> Self {
        Self {
            mode,
            speed,
            owed: 0,
            earned: 0.0,
            frames_per_s: 0.0,
            observed_at: now,
        }
    }

    pub fn owe(&mut self, frames: u32) {
        self.owed += u64::from(frames);
    }

    /// Gives up what is left of the last `frames` that were owed.
    pub fn forgive(&mut self, frames: u64) {
        self.owed = self.owed.saturating_sub(frames);
    }

    pub fn is_stepping(&self) -> bool {
        self.owed > 0
    }

    /// Accounts for the time up to `now`. `pace` holds from then on.
    pub fn observe(&mut self, pace: Pace, now: Instant) {
        self.earned += now.duration_since(self.observed_at).as_secs_f64() * self.frames_per_s;
        self.observed_at = now;
        let follows_wall = match self.mode {
            ClockMode::Real => pace.running,
            ClockMode::Paced => pace.running || self.is_stepping(),
            ClockMode::Stepped => false,
        };
        self.frames_per_s = if follows_wall {
            pace.frames_per_s * self.speed
        } else {
            0.0
        };
        self.earned = self.earned.min(1.0 + self.frames_per_s * MAX_LAG_S);
    }

    /// When the next frame is due; `None` while time stands still.
    pub fn next_frame_at(&self) -> Option<Instant> {
        if self.steps_at_once() {
            return Some(self.observed_at);
        }
        let wait = || Duration::from_secs_f64((1.0 - self.earned).max(0.0) / self.frames_per_s);
        (self.frames_per_s > 0.0).then(|| self.observed_at + wait())
    }

    /// Whether a frame was due when last observed. If so, it counts as run.
    pub fn take_frame(&mut self) -> bool {
        if !self.steps_at_once() {
            if self.frames_per_s == 0.0 || self.earned < 1.0 {
                return false;
            }
            self.earned -= 1.0;
        }
        self.forgive(1);
        true
    }

    fn steps_at_once(&self) -> bool {
        self.is_stepping() && self.mode != ClockMode::Paced
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Rig(Clock, Instant);

    impl Rig {
        fn new(mode: ClockMode, speed: f64) -> Self {
            let now = Instant::now();
            Self(Clock::new(mode, speed, now), now)
        }

        /// The frames that run in that time, at 50 a second.
        fn frames(&mut self, running: bool, wall_ms: u64) -> usize {
            let pace = Pace {
                running,
                frames_per_s: 50.0,
            };
            self.0.observe(pace, self.1);
            self.1 += Duration::from_millis(wall_ms);
            let due = || {
                self.0.observe(pace, self.1);
                self.0.take_frame().then_some(())
            };
            std::iter::from_fn(due).count()
        }
    }

    #[test]
    fn frames_follow_the_wall_clock_times_the_speed() {
        assert_eq!(Rig::new(ClockMode::Real, 1.0).frames(true, 510), 25);
        assert_eq!(Rig::new(ClockMode::Paced, 4.0).frames(true, 502), 100);
        assert_eq!(Rig::new(ClockMode::Stepped, 1.0).frames(true, 510), 0);
    }

    #[test]
    fn a_paused_clock_needs_no_timer_and_keeps_its_part_of_a_frame() {
        let mut rig = Rig::new(ClockMode::Real, 1.0);
        assert_eq!((rig.frames(true, 15), rig.frames(false, 900)), (0, 0));
        assert_eq!(rig.0.next_frame_at(), None);
        assert_eq!(rig.frames(true, 6), 1);
    }

    #[test]
    fn only_a_paced_step_takes_wall_time() {
        for mode in [ClockMode::Real, ClockMode::Stepped] {
            let mut rig = Rig::new(mode, 1.0);
            rig.0.owe(10);
            assert_eq!(rig.frames(false, 0), 10);
        }
        let mut rig = Rig::new(ClockMode::Paced, 1.0);
        rig.0.owe(10);
        assert_eq!(
            [0, 110, 900].map(|wall_ms| rig.frames(false, wall_ms)),
            [0, 5, 5]
        );
    }

    #[test]
    fn a_long_stall_is_not_caught_up_on() {
        assert_eq!(Rig::new(ClockMode::Real, 1.0).frames(true, 3_600_000), 51);
    }
}
