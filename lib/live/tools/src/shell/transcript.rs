//! The start and the end of a command's unread output.

use std::collections::VecDeque;

use crate::text::OUTPUT_BYTES_MAX;

/// A build says most at its end.
const HEAD_BYTES_MAX: usize = OUTPUT_BYTES_MAX / 4;
const TAIL_BYTES_MAX: usize = OUTPUT_BYTES_MAX / 2;

#[derive(Default)]
pub struct Transcript {
    head: Vec<u8>,
    left_out: usize,
    tail: VecDeque<u8>,
}

impl Transcript {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES_MAX - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES_MAX);
        self.tail.drain(..excess);
        self.left_out += excess;
    }

    pub fn take(&mut self) -> String {
        let Transcript { mut head, left_out, tail } = std::mem::take(self);
        if left_out > 0 {
            head.extend(format!("\n[{left_out} bytes left out]\n").bytes());
        }
        head.extend(tail);
        String::from_utf8_lossy(&head).into_owned()
    }
}
