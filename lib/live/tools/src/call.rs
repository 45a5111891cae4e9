//! Makes a tool of the type of its arguments.

use std::io::{self, Read};
use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use prism_agent::{Action, Change, Class, Context, Output, Spec, Tool, Verdict};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::Result;
use crate::toolbox::Kit;
use crate::workspace::Place;

pub trait Call: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const CLASS: Class;
    const DESCRIPTION: &str;

    /// What the call works on in the workspace.
    fn path(&self) -> Option<&str> {
        None
    }

    /// Adds what the permission rules need to know, beyond the path.
    fn declare(&self, _action: &mut Action) -> Result<()> {
        Ok(())
    }

    fn preview(&self, _kit: &Kit, _place: &Place) -> Result<Option<Change>> {
        Ok(None)
    }

    fn run(self, job: Job) -> impl Future<Output = Result<Output>> + Send;
}

pub struct Job {
    pub kit: Arc<Kit>,
    pub context: Context,
    /// The root, for a call with no path.
    pub place: Place,
    /// Cancelled when the run is, and when the call's future ends or is dropped.
    pub over: CancellationToken,
}

impl Job {
    pub async fn blocking(
        self,
        work: impl FnOnce(&Job) -> Result<String> + Send + 'static,
    ) -> Result<Output> {
        tokio::task::spawn_blocking(move || {
            let text = work(&self)?;
            self.check()?;
            Ok(text.into())
        })
        .await?
    }

    fn check(&self) -> io::Result<()> {
        if self.over.is_cancelled() { Err(io::Error::other("cancelled")) } else { Ok(()) }
    }

    /// A reader that fails once the call is over.
    pub fn heeding(&self, reader: impl Read) -> impl Read {
        Heeding(self, reader)
    }
}

struct Heeding<'a, R>(&'a Job, R);

impl<R: Read> Read for Heeding<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.check()?;
        self.1.read(buffer)
    }
}

pub fn builtin<T: Call>(kit: &Arc<Kit>) -> Arc<dyn Tool> {
    let spec = Spec::of::<T>(T::NAME, T::CLASS, T::DESCRIPTION);
    Arc::new(Builtin::<T> { spec, kit: kit.clone(), arguments: PhantomData })
}

struct Builtin<T> {
    spec: Spec,
    kit: Arc<Kit>,
    arguments: PhantomData<fn(T)>,
}

impl<T: Call> Builtin<T> {
    fn prepare(&self, arguments: &Value) -> Result<(T, Place, Action)> {
        let call = T::deserialize(arguments)?;
        let (mut place, mut action) = (Place::root(), Action::new(T::NAME, T::CLASS));
        if let Some(path) = call.path() {
            place = self.kit.workspace.place(path.as_ref())?;
            action.paths = vec![place.named.clone(), place.real.clone()];
            action.paths.dedup();
        }
        call.declare(&mut action)?;
        Ok((call, place, action))
    }
}

#[async_trait]
impl<T: Call> Tool for Builtin<T> {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn action(&self, arguments: &Value) -> Result<Action> {
        Ok(self.prepare(arguments)?.2)
    }

    fn preview(&self, arguments: &Value) -> Result<Option<Change>> {
        let (call, place, _) = self.prepare(arguments)?;
        call.preview(&self.kit, &place)
    }

    async fn call(&self, arguments: Value, context: &Context) -> Result<Output> {
        let (call, place, action) = self.prepare(&arguments)?;
        // A link may lead somewhere else than it did when the call was permitted.
        if place.named != place.real {
            let decision = context.gate().permissions().decide(&action);
            if decision.verdict == Verdict::Deny {
                return Err(format!("Denied: {}.", decision.reason).into());
            }
        }
        let over = context.cancel().child_token();
        let _ending = over.clone().drop_guard();
        call.run(Job { kit: self.kit.clone(), context: context.clone(), place, over }).await
    }
}
