//! What a model needs, and what the machine has.

use serde::Serialize;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Model;

/// An allowance for the engine itself and its work buffers. It is an estimate.
const OVERHEAD_BYTES: u64 = 384 << 20;

/// Main memory, within this process's cgroup if it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Memory {
    pub total_bytes: u64,
    /// What a new process could have without swapping.
    pub available_bytes: u64,
}

impl Memory {
    /// `None` where the system won't say.
    pub fn now() -> Option<Self> {
        let mut system = System::new();
        system.refresh_memory();
        let (mut total_bytes, mut available_bytes) =
            (system.total_memory(), system.available_memory());
        let container = system.cgroup_limits();
        let own = sysinfo::get_current_pid().ok().and_then(|pid| {
            let only = ProcessesToUpdate::Some(&[pid]);
            system.refresh_processes_specifics(only, false, ProcessRefreshKind::nothing());
            system.process(pid)?.cgroup_limits()
        });
        for limits in container.into_iter().chain(own) {
            total_bytes = total_bytes.min(limits.total_memory);
            // Its `free_memory` counts cached files as used, and a model just fetched is one.
            available_bytes = available_bytes.min(limits.total_memory.saturating_sub(limits.rss));
        }
        (total_bytes > 0).then_some(Memory { total_bytes, available_bytes })
    }
}

impl Model {
    /// An estimate of the bytes that it takes to hold `tokens`, those of all slots together.
    pub fn needs(&self, tokens: u64) -> Option<u64> {
        let each = self.facts.as_ref().ok()?.kv_bytes_per_token?;
        Some(each.saturating_mul(tokens).saturating_add(self.bytes?).saturating_add(OVERHEAD_BYTES))
    }

    /// The largest context, up to the trained one, that fits in `available_bytes`.
    /// It is 0 if the weights alone don't fit, and `None` if the model's files don't say enough.
    pub fn context_that_fits(&self, available_bytes: u64) -> Option<u32> {
        let facts = self.facts.as_ref().ok()?;
        let weights = self.bytes?.saturating_add(OVERHEAD_BYTES);
        let Some(left) = available_bytes.checked_sub(weights) else { return Some(0) };
        let each = facts.kv_bytes_per_token?;
        let fits = left.checked_div(each).map(|tokens| tokens.try_into().unwrap_or(u32::MAX));
        fits.into_iter().chain(facts.context_tokens).min()
    }
}
