//! The parts of the table layer that also serve tables that are not bills.

pub use crate::date::{Grain, Stamp};
pub use crate::layout::Role;
pub use crate::source::delimited::Records;
pub use crate::table::spelling::{Evidence, Origin, Spelling};
pub use crate::table::{cells::clean, header::key, totals::is_label as is_total};

use crate::output::{Job, Output};
use crate::{Error, Options, layout::plain::TABLE, mapping::Names};

/// How a file spells its numbers and dates, where no option says.
pub fn settle(evidence: &Evidence, origin: Origin) -> Result<Spelling, Error> {
    let options = &Options::default();
    let job = Job { options, names: &Names::new(&options.mapping)?, sink: &mut |_, _| {} };
    Ok(evidence.settle(None, origin, &mut Output::new(&TABLE.format, job)))
}
