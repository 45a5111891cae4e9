//! Uses fewer threads while other programs have some of the cores.
//!
//! The threads meet after every operation, hundreds of times a token. If one of them is waiting
//! for a core, the rest spin until it has one, and two threads are many times slower than one.

use std::time::{Duration, Instant};

/// Work is judged in spans of at least this, which is many of the kernel's time slices.
const SPAN: Duration = Duration::from_millis(100);
/// The share of one core that the threads may lose, together, and still all be kept.
const LOST_MAX: f64 = 0.25;
/// All are tried again after so many times the span that went badly, so trying costs little.
const PAUSE_SPANS: u32 = 30;
const PAUSE_MAX: Duration = Duration::from_secs(60);

pub(super) struct Threads {
    most: u32,
    count: u32,
    worked: Duration,
    /// What `waited` gave when this span began.
    waited: Duration,
    retry: Instant,
}

impl Threads {
    pub fn new(most: u32) -> Self {
        Self { most, count: most, worked: Duration::ZERO, waited: waited(), retry: Instant::now() }
    }

    /// Runs `work` with the number of threads that it should use.
    pub fn run<T>(&mut self, work: impl FnOnce(u32) -> T) -> T {
        let began = Instant::now();
        if self.count < self.most && began >= self.retry {
            *self = Self::new(self.most);
        }
        let done = work(self.count);
        self.worked += began.elapsed();
        if self.count > 1 && self.worked >= SPAN {
            self.judge(waited());
        }
        done
    }

    fn judge(&mut self, waited: Duration) {
        let lost = waited.saturating_sub(self.waited).div_duration_f64(self.worked);
        if lost > LOST_MAX {
            self.count = self.count.saturating_sub((lost - LOST_MAX).ceil() as u32).max(1);
            self.retry = Instant::now() + (self.worked * PAUSE_SPANS).min(PAUSE_MAX);
        }
        (self.worked, self.waited) = (Duration::ZERO, waited);
    }
}

/// How long this process's threads have been ready with no core to run on. Only Linux says.
fn waited() -> Duration {
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let waits = threads.filter_map(|thread| {
        let times = std::fs::read_to_string(thread.path().join("schedstat")).ok()?;
        times.split(' ').nth(1)?.parse().ok().map(Duration::from_nanos)
    });
    waits.sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_losing(cores: f64, most: u32) -> Threads {
        let mut threads = Threads { worked: Duration::from_secs(9), ..Threads::new(most) };
        threads.judge(threads.waited + threads.worked.mul_f64(cores));
        threads
    }

    #[test]
    fn as_many_threads_are_dropped_as_cores_were_lost() {
        let count = |cores, most| after_losing(cores, most).run(|count| count);
        assert_eq!([count(0.1, 8), count(0.6, 8), count(3.0, 8), count(1.9, 2)], [8, 7, 5, 1]);
    }

    #[test]
    fn all_are_tried_again_after_the_pause() {
        let mut threads = Threads { retry: Instant::now(), ..after_losing(3.0, 8) };
        assert_eq!(threads.run(|count| count), 8);
    }
}
