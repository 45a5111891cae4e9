//! A progress bar on standard error, for runs that take long enough to need one.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const QUIET_FOR: Duration = Duration::from_millis(500);

/// It is wiped when dropped.
pub struct Bar(ProgressBar);

impl Bar {
    /// `bytes` is how much there is to read, if that is known.
    pub fn new(bytes: Option<u64>) -> Self {
        let template = match bytes {
            Some(_) => "{wide_bar} {bytes} of {total_bytes}, {eta} left",
            None => "{spinner} {bytes} read",
        };
        let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar());
        Bar(ProgressBar::with_draw_target(bytes, ProgressDrawTarget::hidden()).with_style(style))
    }

    pub fn counter(&self) -> prism_ledger::Progress {
        let (bar, watched) = (self.0.clone(), std::io::stderr().is_terminal());
        Arc::new(move |bytes| {
            if watched {
                shown(&bar).inc(bytes);
            }
        })
    }

    #[cfg(feature = "local")]
    pub fn set(&self, bytes: u64) {
        shown(&self.0).set_position(bytes);
    }
}

fn shown(bar: &ProgressBar) -> &ProgressBar {
    if bar.is_hidden() && bar.elapsed() > QUIET_FOR {
        bar.set_draw_target(ProgressDrawTarget::stderr());
    }
    bar
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
