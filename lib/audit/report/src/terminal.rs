//! Reports for a terminal 80 columns wide. They hold ANSI styles, which the caller may strip.

mod demo;
mod listing;
mod page;
mod proof;
mod reconcile;
mod table;
mod usage;
mod why;

pub use demo::demo;
pub use listing::{lone, session, sessions};
pub use page::{Mark, Page, Rerun};
pub use proof::verify;
pub use reconcile::reconcile;
pub use usage::usage;
pub use why::why;
