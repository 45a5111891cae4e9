//! Prompts that the chat sends itself, when it is idle.

use std::time::Duration;

use prism_ledger::now;
use prism_receipt::Time;
use serde::{Deserialize, Serialize};

const SCHEDULES_MAX: usize = 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Schedule {
    pub number: u32,
    /// Absent for /retry.
    pub prompt: Option<String>,
    pub due: Time,
    pub every: Duration,
    /// Absent for no end.
    pub left: Option<u32>,
    pub is_paused: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Schedules {
    pub all: Vec<Schedule>,
    made: u32,
}

fn after(wait: Duration) -> Time {
    now().plus_ms(wait.as_millis().try_into().unwrap_or(i64::MAX))
}

impl Schedules {
    pub fn add(
        &mut self,
        prompt: Option<String>,
        first: Duration,
        every: Duration,
        left: Option<u32>,
    ) -> Result<&Schedule, String> {
        if self.all.len() >= SCHEDULES_MAX {
            return Err(format!("there are {SCHEDULES_MAX} schedules already"));
        }
        self.made += 1;
        Ok(self.all.push_mut(Schedule {
            number: self.made,
            prompt,
            due: after(first),
            every,
            left,
            is_paused: false,
        }))
    }

    /// Until the next one is due.
    pub fn wait(&self) -> Option<Duration> {
        let due = self.all.iter().filter(|it| !it.is_paused).map(|it| it.due).min()?;
        Some(Duration::from_millis((due.unix_ms() - now().unix_ms()).max(0).unsigned_abs()))
    }

    /// Times that were missed are not made up for.
    pub fn take_due(&mut self) -> Option<Schedule> {
        let due = self
            .all
            .iter_mut()
            .filter(|it| !it.is_paused && it.due <= now())
            .min_by_key(|it| it.due)?;
        (due.due, due.left) = (after(due.every), due.left.map(|left| left.saturating_sub(1)));
        let taken = due.clone();
        self.all.retain(|it| it.left != Some(0));
        Some(taken)
    }

    /// True if any was running.
    pub fn pause_all(&mut self) -> bool {
        let prompts = self.all.iter_mut().filter(|it| it.prompt.is_some() && !it.is_paused);
        prompts.map(|it| it.is_paused = true).count() > 0
    }
}

impl std::fmt::Display for Schedule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let wait = Duration::from_secs(
            ((self.due.unix_ms() - now().unix_ms()).max(0).unsigned_abs()).div_ceil(1000),
        );
        match () {
            () if self.is_paused => write!(f, "paused")?,
            () if wait.is_zero() => write!(f, "when idle")?,
            () => write!(f, "in {}", humantime::format_duration(wait))?,
        }
        match self.left {
            None => write!(f, ", every {}", humantime::format_duration(self.every))?,
            Some(left @ 2..) => write!(f, ", {left} times")?,
            Some(_) => {}
        }
        write!(f, ": {}", self.prompt.as_deref().unwrap_or("/retry"))
    }
}
