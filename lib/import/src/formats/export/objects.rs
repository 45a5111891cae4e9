//! Cuts JSON into its records, holding one at a time, and finds the next after a damaged one.
//!
//! Records may stand one after another, in an array, or in named lists inside other objects. Only
//! brackets and quotes are looked at here: a parser would stop at the first fault, and a record is
//! parsed by whoever gets it.

use std::io::BufRead;

use super::{File, RECORD_BYTES_MAX};

/// Lists inside lists, round the records.
const LISTS_MAX: usize = 16;

const CUT_SHORT: &str = "the JSON is cut short";

/// Takes a record and its first line. The error says why it was skipped.
type Sink<'a> = &'a mut dyn FnMut(u64, &str) -> Result<(), String>;

/// Gives `sink` each record, going into the members named in `lists`, and returns what was skipped.
pub fn read(file: File, lists: &[&'static str], sink: Sink) -> Vec<(u64, String)> {
    let mut file = file.whole();
    let place = Place { line: 1, indent: 0, leading: true };
    let (open, skipped) = (Vec::new(), Vec::new());
    let mut cutter = Cutter { lists, sink, place, open, object: None, stray_line: 0, skipped };
    loop {
        match file.fill_buf() {
            Ok([]) => return cutter.finish(),
            Ok(bytes) => {
                bytes.iter().for_each(|byte| cutter.take(*byte));
                let taken = bytes.len();
                file.consume(taken);
            }
            Err(why) => {
                cutter.skipped.push((cutter.place.line, format!("the rest can't be read: {why}")));
                return cutter.skipped;
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Place {
    line: u64,
    indent: u64,
    /// The line has had only white space so far.
    leading: bool,
}

/// An array of records that has been entered.
struct List {
    /// The member that it is the value of.
    name: Option<&'static str>,
    line: u64,
}

struct Object {
    start: Place,
    /// It holds a list of records, and is not one.
    wraps: bool,
    /// Its members are not indented, so an indent says nothing of where it ends.
    flat: bool,
    text: Vec<u8>,
    depth: u64,
    quoted: bool,
    escaped: bool,
}

impl Object {
    fn new(start: Place, wraps: bool) -> Self {
        let text = vec![b'{'];
        Object { start, wraps, flat: false, text, depth: 1, quoted: false, escaped: false }
    }

    /// Which of `names` is the member whose value comes next.
    fn member(&self, names: &[&'static str]) -> Option<&'static str> {
        let before = self.text.trim_ascii_end().strip_suffix(b":")?;
        let before = before.trim_ascii_end().strip_suffix(b"\"")?;
        let is_last = |name: &str| before.strip_suffix(name.as_bytes())?.strip_suffix(b"\"");
        names.iter().copied().find(|name| is_last(name).is_some())
    }
}

struct Cutter<'a> {
    lists: &'a [&'static str],
    sink: Sink<'a>,
    place: Place,
    open: Vec<List>,
    object: Option<Object>,
    /// The last line that had something other than a record.
    stray_line: u64,
    skipped: Vec<(u64, String)>,
}

impl Cutter<'_> {
    fn take(&mut self, byte: u8) {
        if self.place.leading && !byte.is_ascii_whitespace() {
            self.start_line(byte);
            self.place.leading = false;
        }
        match self.object {
            Some(_) => self.inside(byte),
            None => self.between(byte),
        }
        match byte {
            b'\n' => self.place = Place { line: self.place.line + 1, indent: 0, leading: true },
            _ => self.place.indent += u64::from(self.place.leading),
        }
    }

    /// An object that starts no further in than the open one is the next, so that one was torn.
    fn start_line(&mut self, byte: u8) {
        let Some(object) = &mut self.object else { return };
        if self.place.indent > object.start.indent || object.flat {
            return;
        }
        object.flat = byte == b'"';
        if byte == b'{' {
            let line = object.start.line;
            self.object = None;
            self.open.retain(|list| list.line != line);
            self.skipped.push((line, CUT_SHORT.into()));
        }
    }

    fn between(&mut self, byte: u8) {
        let line = self.place.line;
        match byte {
            // What follows stray text on its line is of no known depth, unless a list is open.
            _ if self.stray_line == line && self.open.is_empty() => {}
            b'{' => self.object = Some(Object::new(self.place, false)),
            b'[' if self.open.len() < LISTS_MAX => self.open.push(List { name: None, line }),
            b']' if !self.open.is_empty() => {
                if self.open.pop().is_some_and(|list| list.name.is_some()) {
                    self.object = Some(Object::new(self.place, true));
                }
            }
            b',' | b' ' | b'\t' | b'\r' | b'\n' => {}
            _ if self.stray_line == line => {}
            _ => {
                self.stray_line = line;
                self.skipped.push((line, "it is not a JSON object".into()));
            }
        }
    }

    fn inside(&mut self, byte: u8) {
        let Some(object) = &mut self.object else { return };
        match byte {
            // No string holds a line end, so a lost quote does no harm beyond its line.
            b'\n' => (object.quoted, object.escaped) = (false, false),
            _ if object.escaped => object.escaped = false,
            b'\\' => object.escaped = object.quoted,
            b'"' => object.quoted = !object.quoted,
            _ if object.quoted => {}
            b'[' if object.depth == 1 => match object.member(self.lists) {
                Some(name) => return self.enter(name),
                None => object.depth += 1,
            },
            b'{' | b'[' => object.depth += 1,
            b'}' | b']' => object.depth -= 1,
            _ => {}
        }
        if object.text.len() <= RECORD_BYTES_MAX {
            object.text.push(byte);
        }
        if let Some(object) = self.object.take_if(|object| object.depth == 0) {
            self.deliver(&object);
        }
    }

    fn enter(&mut self, name: &'static str) {
        // No list is inside another of its name, so that one was never closed.
        if let Some(at) = self.open.iter().position(|list| list.name == Some(name)) {
            self.skipped.push((self.open[at].line, CUT_SHORT.into()));
            self.open.truncate(at);
        }
        self.open.push(List { name: Some(name), line: self.place.line });
        self.object = None;
    }

    fn deliver(&mut self, object: &Object) {
        let line = object.start.line;
        let taken = if object.text.len() > RECORD_BYTES_MAX {
            Err(format!("the record is longer than {} MiB", RECORD_BYTES_MAX >> 20))
        } else if object.wraps {
            // After a stray bracket, what is left of a list would pass for the wrapper's end.
            let rest = object.text[1..].trim_ascii_start();
            let rest = [b"{", rest.strip_prefix(b",").unwrap_or(rest)].concat();
            let whole = serde_json::from_slice::<serde::de::IgnoredAny>(&rest);
            whole.map(drop).map_err(|_| super::NOT_JSON.into())
        } else {
            (self.sink)(line, &String::from_utf8_lossy(&object.text))
        };
        if let Err(why) = taken {
            self.skipped.push((line, why));
        }
    }

    fn finish(mut self) -> Vec<(u64, String)> {
        let object = self.object.map(|object| object.start.line);
        if let Some(line) = object.or(self.open.last().map(|list| list.line)) {
            self.skipped.push((line, format!("{CUT_SHORT}: what starts here never ends")));
        }
        self.skipped
    }
}
