//! Which tokens each slot holds, in one pool of memory that they all share.

use std::rc::Rc;

use crate::backend::{Backend, Token};

/// The memory of one token, which several slots may hold. Each has one count on [`Cache::pool`].
type Cell = Rc<Rc<()>>;

#[derive(Default)]
struct Slot {
    scope: String,
    /// What the model has read.
    tokens: Vec<Token>,
    /// One for each of those, and while the slot is busy, for each that it is about to read.
    cells: Vec<Cell>,
    is_busy: bool,
    /// When it was last released. One that holds nothing counts as the oldest.
    tick: u64,
}

pub(crate) struct Cache {
    slots: Vec<Slot>,
    pool: Rc<()>,
    cells_max: usize,
    tick: u64,
}

impl Cache {
    pub fn new(slots: usize, cells_max: usize) -> Self {
        let slots = (0..slots).map(|_| Slot::default()).collect();
        Self { slots, pool: Rc::default(), cells_max, tick: 0 }
    }

    /// How many tokens of the slot the model has read.
    pub fn held(&self, slot: usize) -> usize {
        self.slots[slot].tokens.len()
    }

    pub fn hold(&mut self, slot: usize, tokens: &[Token]) {
        self.slots[slot].tokens.extend(tokens);
    }

    /// Takes an idle slot, and gives it the longest prefix of `tokens` that the scope has. The
    /// last token is always left to read, because its logits are not kept.
    pub fn claim(
        &mut self,
        backend: &mut dyn Backend,
        scope: &str,
        tokens: &[Token],
    ) -> Option<usize> {
        let oldest = self.oldest_idle(|_| true)?;
        let best = (self.slots.iter().enumerate())
            .filter(|(at, slot)| slot.scope == scope && (!slot.is_busy || backend.shares(*at)))
            .map(|(at, slot)| {
                (common(&slot.tokens, &tokens[..tokens.len() - 1]), !slot.is_busy, at)
            })
            .filter(|&(prefix, ..)| prefix > 0)
            .max();
        let (prefix, is_idle, source) = best.unwrap_or((0, true, oldest));
        // The rest of the source may be another conversation, so it is overwritten only when
        // that loses little, or when the prefix is most of it and can't be had otherwise.
        let shares = prefix > 0 && backend.shares(source);
        let lost = self.held(source) - prefix;
        let is_in_place = is_idle && lost <= if shares { prefix / 8 } else { prefix };
        let slot = if is_in_place { source } else { oldest };
        self.keep(backend, slot, if slot == source { prefix } else { 0 });
        if slot != source && shares {
            backend.share(source, slot, prefix);
            self.slots[slot].tokens = tokens[..prefix].to_vec();
            self.slots[slot].cells = self.slots[source].cells[..prefix].to_vec();
        }
        self.slots[slot].scope = scope.into();
        self.slots[slot].is_busy = true;
        Some(slot)
    }

    /// Finds the slot memory for `tokens` in all, with `spare` more left free. It is taken from
    /// the ends of idle slots, oldest first.
    pub fn reserve(
        &mut self,
        backend: &mut dyn Backend,
        slot: usize,
        tokens: usize,
        spare: usize,
    ) -> bool {
        let wanted = tokens - self.slots[slot].cells.len() + spare;
        loop {
            let used = Rc::strong_count(&self.pool) - 1;
            let lacking = (used + wanted).saturating_sub(self.cells_max);
            if lacking == 0 {
                self.slots[slot].cells.resize_with(tokens, || Rc::new(self.pool.clone()));
                return true;
            }
            // A cell that a busy slot holds too would stay taken.
            let frees = |idle: &Slot| {
                let Some(last) = idle.cells.last() else { return false };
                let held = |busy: &Slot| busy.cells.get(idle.cells.len() - 1).map(Rc::as_ptr);
                !self.slots.iter().any(|s| s.is_busy && held(s) == Some(Rc::as_ptr(last)))
            };
            let Some(idle) = self.oldest_idle(frees) else { return false };
            self.keep(backend, idle, self.held(idle).saturating_sub(lacking));
        }
    }

    /// What the slot has read stays, for a later job to reuse.
    pub fn release(&mut self, slot: usize) {
        self.tick += 1;
        let slot = &mut self.slots[slot];
        slot.cells.truncate(slot.tokens.len());
        (slot.is_busy, slot.tick) = (false, self.tick);
    }

    /// For a slot whose state is unknown, after a step that failed.
    pub fn discard(&mut self, backend: &mut dyn Backend, slot: usize) {
        backend.keep(slot, 0);
        self.slots[slot] = Slot::default();
    }

    fn keep(&mut self, backend: &mut dyn Backend, slot: usize, tokens: usize) {
        if tokens < self.held(slot) {
            let kept = backend.keep(slot, tokens);
            self.slots[slot].tokens.truncate(kept);
            self.slots[slot].cells.truncate(kept);
        }
    }

    fn oldest_idle(&self, fits: impl Fn(&Slot) -> bool) -> Option<usize> {
        let idle = self.slots.iter().enumerate().filter(|(_, slot)| !slot.is_busy && fits(slot));
        idle.min_by_key(|(_, slot)| (!slot.tokens.is_empty(), slot.tick)).map(|(at, _)| at)
    }
}

pub(crate) fn common(a: &[Token], b: &[Token]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
