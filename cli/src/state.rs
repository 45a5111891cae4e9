//! What the environment decides.

use prism_ledger::Home;

use crate::failure::{Failure, Outcome};

pub fn home() -> Outcome<Home> {
    let set = std::env::var_os("PRISM_HOME").filter(|folder| !folder.is_empty());
    let folder = set.map(Into::into).or_else(|| Some(dirs::data_local_dir()?.join("prism")));
    folder
        .map(Home::at)
        .ok_or_else(|| Failure::new("there is no data folder").hint("set PRISM_HOME"))
}
