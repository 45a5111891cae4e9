//! Keeps what a router hands over, for `prism verify --held`.

use std::io::Write;
use std::path::PathBuf;

use prism_agent::{Context, Hook, Receipted};

use super::words;
use crate::failure::{Failure, Outcome};
use crate::state;

pub struct Held;

pub fn path(session: &str) -> Outcome<PathBuf> {
    Ok(state::home()?.file("held").join(session).with_extension("jsonl"))
}

impl Hook for Held {
    fn on_receipt(&self, receipt: &Receipted, context: &Context) {
        if context.session().is_some_and(|it| it.choice().provider.starts_with("router at ")) {
            keep(context.session_id(), receipt);
        }
    }
}

pub fn keep(session: &str, receipt: &Receipted) {
    let line = format!("{}\n", receipt.line);
    let keep = |path: PathBuf| {
        state::private_file(&path)
            .and_then(|mut file| file.write_all(line.as_bytes()))
            .map_err(Failure::new)
    };
    if let Err(why) = path(session).and_then(keep) {
        words::warn(&format!("your copy of the receipt {} was not written: {why}", receipt.id));
    }
}
