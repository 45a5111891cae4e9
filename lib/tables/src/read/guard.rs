//! polars panics on some damaged files. Here that becomes an error like any other.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use prism_bill::Error;

#[cfg(panic = "abort")]
compile_error!("a damaged Parquet file would end the process; build with panic = \"unwind\"");

pub type Cause = Box<dyn std::error::Error>;

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `decode`, which must stay on this thread. Panics anywhere else are reported as before.
pub fn guarded<T>(decode: impl FnOnce() -> Result<T, Cause>) -> Result<T, Error> {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !GUARDED.get() {
                report(panic);
            }
        }));
    });
    GUARDED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(decode));
    GUARDED.set(false);
    result
        .unwrap_or_else(|_| Err("it is damaged, or of a sort that is not supported".into()))
        .map_err(|why| Error {
            line: None,
            cause: format!("could not read it as Parquet: {why}"),
            hint: Some("download it again, or export it as CSV".into()),
        })
}
