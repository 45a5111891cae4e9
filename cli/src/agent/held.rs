//! Keeps what a router hands over, for `prism verify --held`.

use std::io::Write;

use prism_agent::{Context, Hook, Receipted};

use super::words;
use crate::state;

pub struct Held;

impl Hook for Held {
    fn on_receipt(&self, receipt: &Receipted, context: &Context) {
        if context.session().is_none_or(|it| it.choice().provider != "router") {
            return;
        }
        let keep = || {
            let folder = state::home().map_err(|why| std::io::Error::other(why.to_string()))?.file("held");
            std::fs::create_dir_all(&folder)?;
            let path = folder.join(context.session_id()).with_extension("jsonl");
            std::fs::File::options().append(true).create(true).open(path)?.write_all(format!("{}\n", receipt.line).as_bytes())
        };
        if let Err(why) = keep() {
            words::warn(&format!("the receipt {} is kept only in the session: {why}", receipt.id));
        }
    }
}
