//! JSON objects as the records of a table, so that a layout is written once for both.

use foldhash::HashMap;

use super::json::{self, Object};
use crate::Error;
use crate::layout::{self, Spec};
use crate::output::Job;
use crate::table::{Origin, Plan, Reader, header};

pub struct Objects<'j> {
    pub reader: Reader<'j>,
    /// The column for each name's key.
    columns: HashMap<String, usize>,
    cells: Vec<String>,
    count: u64,
}

/// Gives `member` each value with its path. No layout reads deeper than `service.description`.
fn flatten(object: &Object, member: &mut dyn FnMut([&str; 2], &str)) {
    for (outer, value) in &object.0 {
        match value.get().starts_with('{').then(|| Object::parse(value.get())) {
            Some(Ok(inside)) => {
                member([outer, ""], value.get());
                inside
                    .0
                    .iter()
                    .for_each(|(inner, value)| member([outer, inner], &json::text(value)));
            }
            _ => member([outer, ""], &json::text(value)),
        }
    }
}

impl<'j> Objects<'j> {
    pub fn new(spec: &'static Spec, job: Job<'j>) -> Self {
        let names = spec.columns.iter().enumerate();
        let keys = names
            .flat_map(|(at, column)| column.names.iter().map(move |name| (header::key(name), at)));
        Objects {
            reader: Reader::new(Plan::own(spec), Origin::Typed, job),
            columns: keys.collect(),
            cells: vec![String::new(); spec.columns.len()],
            count: 0,
        }
    }

    /// For a file of objects like `first`.
    pub fn recognise(first: &Object, job: Job<'j>) -> Result<Self, Error> {
        if first.has("body") && first.has("hash") {
            return Err(Error::new("it is a chain of receipts, not a bill")
                .hint("name the receipts first, and the bill after --invoice"));
        }
        let mut keys = Vec::new();
        flatten(first, &mut |path, _| keys.push(header::key(&path.concat())));
        let fits = |spec: &&Spec| {
            let mut required = spec.columns.iter().filter(|column| column.required);
            required.all(|column| column.names.iter().any(|name| keys.contains(&header::key(name))))
        };
        let spec = layout::ALL.into_iter().filter(|spec| !spec.is_plain()).find(fits);
        Ok(Objects::new(spec.ok_or_else(|| unrecognised(first))?, job))
    }

    /// Takes one row, whose members may be spread over a bucket and its result.
    pub fn push(&mut self, parts: &[&Object]) -> Result<(), Error> {
        self.cells.iter_mut().for_each(String::clear);
        let mut key = String::new();
        for part in parts {
            flatten(part, &mut |path, value| {
                key.clear();
                let letters =
                    path.iter().flat_map(|name| name.bytes()).filter(u8::is_ascii_alphanumeric);
                key.extend(letters.map(|letter| char::from(letter.to_ascii_lowercase())));
                if let Some(&at) = self.columns.get(&key).filter(|_| !value.is_empty()) {
                    value.clone_into(&mut self.cells[at]);
                }
            });
        }
        self.count += 1;
        self.reader.push(self.count, &self.cells)
    }
}

pub fn unrecognised(object: &Object) -> Error {
    let names: Vec<_> = object.0.iter().map(|(name, _)| name.to_string()).collect();
    Error::new(format!(
        "it is JSON, but no bill that Prism knows: its members are {}",
        header::list(&names)
    ))
    .hint("save it as a CSV of date, model, quantity and amount")
}
