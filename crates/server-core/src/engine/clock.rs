//! Decides when a simulation frame is due. The caller passes the time in, so tests need not wait.

use std::time::{Duration, Instant};

use backend_api::Pace;

use crate::ClockMode;

/// Maximum wall time that the clock catches up on. After a longer stall, such as a suspended
/// laptop, the rest of the lost time is skipped.
const MAX_LAG_S: f64 = 1.0;

/// Turns wall time and `Step` requests into simulation frames.
#[derive(Debug)]
pub struct FrameClock {
    mode: ClockMode,
    /// Simulated seconds per wall second.
    speed: f64,
    /// The frames that `Step` requests have asked for, and that have not run yet.
    pending_frames: u64,
    /// Elapsed wall time that has not been simulated yet, measured in frames.
    accumulator: f64,
    /// The rate at which `accumulator` grows since `updated_at`. Zero while time stands still.
    frames_per_s: f64,
    updated_at: Instant,
}

impl FrameClock {
    pub fn new(mode: ClockMode, speed: f64, now: Instant) -> Self {
        Self {
            mode,
            speed,
            pending_frames: 0,
            accumulator: 0.0,
            frames_per_s: 0.0,
            updated_at: now,
        }
    }

    /// Adds the frames that a `Step` asks for.
    pub fn add_pending(&mut self, frames: u32) {
        self.pending_frames += u64::from(frames);
    }

    /// Cancels up to `frames` of the pending frames.
    pub fn cancel_pending(&mut self, frames: u64) {
        self.pending_frames = self.pending_frames.saturating_sub(frames);
    }

    pub fn cancel_all_pending(&mut self) {
        self.pending_frames = 0;
    }

    /// Whether frames of a `Step` have yet to run.
    pub fn is_stepping(&self) -> bool {
        self.pending_frames > 0
    }

    /// Accounts for the wall time up to `now` at the previous pace. `pace` applies from then on.
    pub fn update(&mut self, pace: Pace, now: Instant) {
        self.accumulator += now.duration_since(self.updated_at).as_secs_f64() * self.frames_per_s;
        self.updated_at = now;

        let follows_wall_clock = match self.mode {
            ClockMode::Real => pace.running,
            ClockMode::Paced => pace.running || self.is_stepping(),
            ClockMode::Stepped => false,
        };
        self.frames_per_s = if follows_wall_clock {
            pace.frames_per_s * self.speed
        } else {
            0.0
        };
        // The extra frame lets a paused clock keep its fraction of a frame.
        self.accumulator = self.accumulator.min(1.0 + self.frames_per_s * MAX_LAG_S);
    }

    /// Returns when the next frame is due, or `None` while time stands still.
    pub fn next_frame_at(&self) -> Option<Instant> {
        if self.has_immediate_frames() {
            Some(self.updated_at)
        } else if self.frames_per_s > 0.0 {
            let wait_s = (1.0 - self.accumulator).max(0.0) / self.frames_per_s;
            Some(self.updated_at + Duration::from_secs_f64(wait_s))
        } else {
            None
        }
    }

    /// Returns whether a frame was due at the last update. If so, the frame counts as run.
    pub fn take_frame(&mut self) -> bool {
        if !self.has_immediate_frames() {
            if self.frames_per_s == 0.0 || self.accumulator < 1.0 {
                return false;
            }
            self.accumulator -= 1.0;
        }
        self.pending_frames = self.pending_frames.saturating_sub(1);
        true
    }

    /// Whether frames of a `Step` are pending that do not wait for the wall clock.
    fn has_immediate_frames(&self) -> bool {
        self.is_stepping() && self.mode != ClockMode::Paced
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A clock with a wall time that the test controls.
    struct Fixture {
        clock: FrameClock,
        now: Instant,
    }

    impl Fixture {
        fn new(mode: ClockMode, speed: f64) -> Self {
            let now = Instant::now();
            Self {
                clock: FrameClock::new(mode, speed, now),
                now,
            }
        }

        /// Lets `wall_ms` pass at a pace of 50 frames a second, and returns how many frames run.
        fn advance(&mut self, running: bool, wall_ms: u64) -> usize {
            let pace = Pace {
                running,
                frames_per_s: 50.0,
            };
            self.clock.update(pace, self.now);
            self.now += Duration::from_millis(wall_ms);

            let mut frames = 0;
            loop {
                self.clock.update(pace, self.now);
                if !self.clock.take_frame() {
                    return frames;
                }
                frames += 1;
            }
        }
    }

    #[test]
    fn frames_follow_the_wall_clock_times_the_speed() {
        assert_eq!(Fixture::new(ClockMode::Real, 1.0).advance(true, 510), 25);
        assert_eq!(Fixture::new(ClockMode::Paced, 4.0).advance(true, 502), 100);
        assert_eq!(Fixture::new(ClockMode::Stepped, 1.0).advance(true, 510), 0);
    }

    #[test]
    fn a_paused_clock_needs_no_timer_and_keeps_its_fraction_of_a_frame() {
        let mut fixture = Fixture::new(ClockMode::Real, 1.0);
        assert_eq!(fixture.advance(true, 15), 0);
        assert_eq!(fixture.advance(false, 900), 0);
        assert_eq!(fixture.clock.next_frame_at(), None);
        assert_eq!(fixture.advance(true, 6), 1);
    }

    #[test]
    fn only_a_paced_step_takes_wall_time() {
        for mode in [ClockMode::Real, ClockMode::Stepped] {
            let mut fixture = Fixture::new(mode, 1.0);
            fixture.clock.add_pending(10);
            assert_eq!(fixture.advance(false, 0), 10);
        }
        let mut fixture = Fixture::new(ClockMode::Paced, 1.0);
        fixture.clock.add_pending(10);
        assert_eq!(fixture.advance(false, 0), 0);
        assert_eq!(fixture.advance(false, 110), 5);
        assert_eq!(fixture.advance(false, 900), 5);
    }

    #[test]
    fn a_long_stall_is_not_caught_up_on() {
        assert_eq!(
            Fixture::new(ClockMode::Real, 1.0).advance(true, 3_600_000),
            51
        );
    }
}
