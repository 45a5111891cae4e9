//! A list of names that is slow to get, and is got by one task for all who wait.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

/// A burst of calls shares one look, and a model that was just fetched is seen at once.
const FRESH_FOR: Duration = Duration::from_millis(500);

pub(super) struct Names {
    state: watch::Sender<State>,
    /// How long a call waits for a look.
    patience: Duration,
    /// It gives `None` if the list can't be had. The last one then stands, so that a prompt for a
    /// model that is out of reach doesn't go elsewhere.
    get: Box<dyn Fn() -> BoxFuture<'static, Option<Vec<String>>> + Send + Sync>,
}

#[derive(Default)]
struct State {
    names: Arc<Vec<String>>,
    /// In lower case.
    ever: HashSet<String>,
    looked: Option<Instant>,
    is_looking: bool,
    /// It kept a call waiting, and none waits again until a look has been quick.
    is_slow: bool,
}

impl Names {
    pub fn new(
        patience: Duration,
        get: impl Fn() -> BoxFuture<'static, Option<Vec<String>>> + Send + Sync + 'static,
    ) -> Self {
        Names { state: <_>::default(), patience, get: Box::new(get) }
    }

    pub fn now(&self) -> Arc<Vec<String>> {
        self.state.borrow().names.clone()
    }

    pub fn ever_had(&self, name: &str) -> bool {
        self.state.borrow().ever.contains(&name.to_ascii_lowercase())
    }

    pub async fn look(&self, is_urgent: bool) {
        let is_due = self.state.send_if_modified(|state| {
            let is_due =
                !state.is_looking && state.looked.is_none_or(|it| it.elapsed() > FRESH_FOR);
            state.is_looking |= is_due;
            is_due
        });
        if is_due {
            let (state, getting) = (self.state.clone(), tokio::spawn((self.get)()));
            let (started, patience) = (Instant::now(), self.patience);
            tokio::spawn(async move {
                let names = getting.await.ok().flatten();
                state.send_modify(|state| {
                    (state.looked, state.is_looking) = (Some(Instant::now()), false);
                    state.is_slow = started.elapsed() > patience;
                    state.ever.extend(names.iter().flatten().map(|it| it.to_ascii_lowercase()));
                    names.into_iter().for_each(|names| state.names = names.into());
                });
            });
        }
        let mut state = self.state.subscribe();
        let is_over =
            |it: &State| !it.is_looking || it.is_slow || (!is_urgent && it.looked.is_some());
        let waiting = async { drop(state.wait_for(is_over).await) };
        if timeout(self.patience, waiting).await.is_err() {
            self.state.send_modify(|state| state.is_slow = true);
        }
    }
}
