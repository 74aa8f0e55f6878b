//! Does a backend's long work on another thread, one piece at a time and in order.

use std::collections::VecDeque;

use futures_util::FutureExt;
use tcom_protocol::{Outcome, Work};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::exchange::Answer;

pub struct Done {
    /// `None` after a panic.
    pub outcome: Option<Outcome>,
    /// The answer that has waited for it.
    pub answer: Option<Answer>,
}

#[derive(Default)]
pub struct Workshop {
    running: Option<(JoinHandle<Outcome>, Option<Answer>)>,
    waiting: VecDeque<(Work, Option<Answer>)>,
    done: VecDeque<Done>,
}

impl Workshop {
    pub fn add(&mut self, work: Work, answer: Option<Answer>) {
        match self.running {
            Some(_) => self.waiting.push_back((work, answer)),
            None => self.running = Some((spawn_blocking(work), answer)),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_none()
    }

    pub fn holds_answer(&self) -> bool {
        let running = self.running.iter().map(|(_, answer)| answer);
        running
            .chain(self.waiting.iter().map(|(_, answer)| answer))
            .any(Option::is_some)
    }

    /// Returns once a piece is done. Nothing is lost if it is dropped before.
    pub async fn wait(&mut self) {
        let Some((handle, _)) = &mut self.running else {
            return std::future::pending().await;
        };
        let outcome = handle.await.ok();
        self.done.extend(
            self.running
                .take()
                .map(|(_, answer)| Done { outcome, answer }),
        );
        self.running = self
            .waiting
            .pop_front()
            .map(|(work, answer)| (spawn_blocking(work), answer));
    }

    pub fn take_done(&mut self) -> Option<Done> {
        if !self.is_idle() {
            self.wait().now_or_never();
        }
        self.done.pop_front()
    }
}
