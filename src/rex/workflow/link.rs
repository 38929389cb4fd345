//! A module as the driver sees it, whatever its state and wherever it runs.

use std::sync::Arc;

use rex_lang::host::{Data, Interface};

use super::{Origin, Session, State};
use crate::engine::{Answer, EngineError, Module};

/// Starts a call of the function with this index.
pub(super) type Callee = Arc<dyn Fn(Origin, usize, Vec<Data>) -> Answer + Send + Sync>;

type Connect = Box<dyn Fn(&Arc<Session>) -> Result<Callee, EngineError> + Send>;

/// A module that a workflow imported. Checking needs only its interface; a run connects it.
pub(super) struct Link {
    pub interface: Arc<Interface>,
    pub connect: Connect,
}

impl Link {
    /// `prepare` makes what the calls of one run share.
    pub fn new<T: Send + Sync + 'static, F: Future<Output = Result<Data, EngineError>> + Send + 'static>(
        interface: Arc<Interface>,
        prepare: impl Fn(&Arc<Session>) -> Result<T, EngineError> + Send + 'static,
        call: fn(Arc<T>, Origin, usize, Vec<Data>) -> F,
    ) -> Self {
        let connect = move |session: &Arc<Session>| {
            let shared = Arc::new(prepare(session)?);
            let callee = move |origin, function, arguments| {
                Box::pin(call(shared.clone(), origin, function, arguments)) as Answer
            };
            Ok(Arc::new(callee) as Callee)
        };
        Self { interface, connect: Box::new(connect) }
    }

    /// A module whose calls all get a clone of one state.
    pub fn plain<S: Clone + Send + Sync + 'static>(
        module: Module<S>,
        state: impl Fn(&Arc<Session>) -> S + Send + 'static,
    ) -> Self {
        let module = Arc::new(module);
        let (interface, prepare) =
            (module.interface().clone(), move |session: &_| Ok((module.clone(), state(session))));
        Self::new(interface, prepare, |shared, _, function, arguments| async move {
            shared.0.call(shared.1.clone(), function, arguments).await
        })
    }

    /// A tool that runs in this process.
    pub fn tool(
        module: Module<State>,
        state: impl Fn(&Arc<Session>) -> Result<State, EngineError> + Send + 'static,
    ) -> Self {
        let module = Arc::new(module);
        let (interface, prepare) =
            (module.interface().clone(), move |session: &_| Ok((module.clone(), state(session)?)));
        Self::new(interface, prepare, |shared, origin, function, arguments| async move {
            shared.1.call(&shared.0, function, arguments, origin).await
        })
    }
}
