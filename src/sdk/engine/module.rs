//! A module: its interface, and the Rust behind each function.

use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::Arc;

use rex_lang::host::{Data, Field, Function, Interface, Type};
use smol::future::FutureExt;

use super::types::Describe;
use super::{EngineError, IntoRex, Parts, RexType, Types};

/// A call that is under way.
pub type Answer = Pin<Box<dyn Future<Output = Result<Data, EngineError>> + Send>>;

/// Typed functions, each of which receives a state `S`. `#[rex::module]` writes one.
pub struct Module<S> {
    interface: Arc<Interface>,
    dispatch: Box<dyn Fn(S, usize, Vec<Data>) -> Answer + Send + Sync>,
}

impl<S: Send + 'static> Module<S> {
    /// A module that is known only at run time. `dispatch` is given the index of the function.
    pub fn new(
        interface: Interface,
        dispatch: impl Fn(S, usize, Vec<Data>) -> Answer + Send + Sync + 'static,
    ) -> Self {
        Self { interface: Arc::new(interface), dispatch: Box::new(dispatch) }
    }

    pub fn interface(&self) -> &Arc<Interface> {
        &self.interface
    }

    /// Calls `interface().functions[function]`. A panic is an error, so that the run still cleans up.
    pub async fn call(&self, state: S, function: usize, arguments: Vec<Data>) -> Result<Data, EngineError> {
        let answer = AssertUnwindSafe((self.dispatch)(state, function, arguments)).catch_unwind();
        answer.await.unwrap_or_else(|_| Err(EngineError::new("the function panicked")))
    }
}

pub struct ModuleBuilder<S> {
    types: Types,
    handlers: Vec<fn(S, Parts) -> Answer>,
}

impl<S: Send + 'static> ModuleBuilder<S> {
    pub fn new(name: &str, docs: &str) -> Self {
        let interface = Interface { name: name.into(), docs: docs.into(), ..Interface::default() };
        Self { types: Types::new(interface), handlers: vec![] }
    }

    pub fn add_function(
        &mut self,
        name: &str,
        docs: &str,
        params: &[(&str, Describe)],
        result: Describe,
        handler: fn(S, Parts) -> Answer,
    ) {
        let types = &mut self.types;
        let param = |(name, ty): &(&str, Describe)| Field {
            name: (*name).into(),
            ty: ty(types),
            docs: String::new(),
        };
        let params = params.iter().map(param).collect();
        let function = Function { name: name.into(), docs: docs.into(), params, result: result(types) };
        types.interface.functions.push(function);
        self.handlers.push(handler);
    }

    pub fn add_type<T: RexType>(&mut self) -> Type {
        T::rex_type(&mut self.types)
    }

    pub fn add_default<T: RexType + IntoRex + Default>(&mut self) {
        self.types.add_default(T::rex_type, T::default().into_rex());
    }

    pub fn finish(self) -> Result<Module<S>, EngineError> {
        let Self { types, handlers } = self;
        Ok(Module::new(types.finish()?, move |state, index, arguments| {
            handlers[index](state, Parts::new(arguments))
        }))
    }
}

/// What an exported function may return, in a module whose error record is `E`.
#[diagnostic::on_unimplemented(
    message = "an exported function cannot return `{Self}`",
    note = "return a Rex type, a `Result<T, EngineError>` or an `Outcome<T>`"
)]
pub trait Reply<E> {
    fn reply_type(types: &mut Types) -> Type;

    fn into_reply(self) -> Result<Data, EngineError>;
}

#[diagnostic::do_not_recommend]
impl<T: RexType + IntoRex, E> Reply<E> for T {
    fn reply_type(types: &mut Types) -> Type {
        T::rex_type(types)
    }

    fn into_reply(self) -> Result<Data, EngineError> {
        Ok(self.into_rex())
    }
}

impl<T: RexType + IntoRex, E> Reply<E> for Result<T, EngineError> {
    fn reply_type(types: &mut Types) -> Type {
        T::rex_type(types)
    }

    fn into_reply(self) -> Result<Data, EngineError> {
        self.map(T::into_rex)
    }
}
