//! Counts every finding, and keeps the first few.

use std::collections::BTreeMap;

use prism_receipt::{Code, Fault};

use crate::Finding;
use crate::link::Place;

pub(crate) struct Findings {
    listed_max: usize,
    /// A line has at most one finding.
    on_lines: BTreeMap<Place, Fault>,
    /// These concern the whole input, and are not crowded out by those on lines.
    overall: Vec<Fault>,
    pub counts: BTreeMap<Code, u64>,
}

impl Findings {
    pub fn new(listed_max: usize) -> Self {
        let listed_max = listed_max.max(1);
        Findings { listed_max, on_lines: BTreeMap::new(), overall: Vec::new(), counts: [].into() }
    }

    pub fn at(&mut self, place: Place, fault: Fault) {
        *self.counts.entry(fault.code).or_default() += 1;
        self.on_lines.insert(place, fault);
        if self.on_lines.len() > self.listed_max {
            self.on_lines.pop_last();
        }
    }

    pub fn overall(&mut self, fault: Fault) {
        *self.counts.entry(fault.code).or_default() += 1;
        if self.overall.len() < self.listed_max {
            self.overall.push(fault);
        }
    }

    pub fn list(&self, names: &[String]) -> Vec<Finding> {
        let on_lines = self.on_lines.iter().map(|(place, fault)| (Some(place), fault));
        let finding = |(place, fault): (Option<&Place>, &Fault)| Finding {
            code: fault.code,
            file: place.map(|place| names[place.input].clone()),
            line: place.map(|place| place.line),
            message: fault.message.clone(),
        };
        on_lines.chain(self.overall.iter().map(|fault| (None, fault))).map(finding).collect()
    }
}
