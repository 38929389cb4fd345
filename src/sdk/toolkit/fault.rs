//! Why a tool's function has no value, and the record that tells a workflow so.

use std::fmt::Display;

use crate::engine::{Data, EngineError, IntoRex, Reply, RexType, Type, Types};

/// To Rex this is `Result T E`, where `E` is the `error` of the `#[rex::module]`.
pub type Outcome<T = ()> = Result<T, Fault>;

#[derive(Debug)]
pub enum Fault {
    /// Becomes an `Err` value.
    Failure(Box<Failure>),
    /// Stops the workflow.
    Abort(Box<EngineError>),
}

#[derive(Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub exit_code: Option<i32>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Invalid,
    Unsupported,
    ProcessFailed,
    UnexpectedOutput,
}

impl Fault {
    pub fn new(kind: FailureKind, exit_code: Option<i32>, message: String) -> Self {
        Self::Failure(Box::new(Failure { kind, exit_code, message }))
    }

    /// The request is refused, and no program is started.
    pub fn invalid(message: impl Display) -> Self {
        Self::new(FailureKind::Invalid, None, message.to_string())
    }

    /// The request is well formed, but the packaged program cannot do it.
    pub fn unsupported(message: impl Display) -> Self {
        Self::new(FailureKind::Unsupported, None, message.to_string())
    }

    /// The program succeeded, but its output is missing or unreadable.
    pub fn unexpected(message: impl Display) -> Self {
        Self::new(FailureKind::UnexpectedOutput, None, message.to_string())
    }

    /// Puts the part of the request that is at fault before the message.
    #[must_use]
    pub fn prefixed(mut self, place: impl Display) -> Self {
        if let Self::Failure(failure) = &mut self {
            failure.message = format!("{place}{}", failure.message);
        }
        self
    }
}

impl<E: Into<EngineError>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Abort(Box::new(error.into()))
    }
}

impl<T: RexType + IntoRex, E: RexType + IntoRex + From<Failure>> Reply<E> for Outcome<T> {
    fn reply_type(types: &mut Types) -> Type {
        Result::<T, E>::rex_type(types)
    }

    fn into_reply(self) -> Result<Data, EngineError> {
        let result = match self {
            Ok(value) => Ok(value),
            Err(Fault::Failure(failure)) => Err(E::from(*failure)),
            Err(Fault::Abort(error)) => return Err(*error),
        };
        Ok(result.into_rex())
    }
}

/// Refuses the request, with a formatted message, unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::toolkit::Fault::invalid(format!($($message)+)));
        }
    };
}

/// Declares a tool's error record and its kinds, for the `error` of a `#[rex::module]`.
///
/// ```text
/// tool_error!(DotError(i64), DotErrorKind(InvalidGraph));
/// tool_error!(MagickError(i32), MagickErrorKind(InvalidRequest, UnsupportedOperation));
/// ```
///
/// The record names the type of its exit code. The kinds name the one for `Fault::invalid`, and may
/// name one for `Fault::unsupported`; `ProcessFailed` and `UnexpectedOutput` are always there.
/// Further fields may follow, as `/** docs */ name: Type = function_of_a_failure`.
#[macro_export]
macro_rules! tool_error {
    (
        $error:ident($code:ty), $kind:ident($invalid:ident $(, $unsupported:ident)?)
        $(, $(#[$docs:meta])* $field:ident: $type:ty = $read:expr)* $(,)?
    ) => {
        /// What kind of thing went wrong.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, $crate::Rex)]
        pub enum $kind {
            /// The request was refused, and the program was not started.
            #[default]
            $invalid,
            $(
                /// The packaged program cannot do this, and was not started.
                $unsupported,
            )?
            /// The program ran and failed.
            ProcessFailed,
            /// The program succeeded, but its output is missing or unreadable.
            UnexpectedOutput,
        }

        /// Why a call has no value.
        #[derive(Clone, Debug, PartialEq, $crate::Rex)]
        #[rex(default)]
        pub struct $error {
            /// What kind of thing went wrong.
            pub kind: $kind,
            /// The program's exit status, if it ran and failed.
            pub exit_code: Option<$code>,
            /// The reason, or what the program printed.
            pub message: String,
            $($(#[$docs])* pub $field: $type,)*
        }

        impl From<$crate::toolkit::Failure> for $error {
            fn from(failure: $crate::toolkit::Failure) -> Self {
                use $crate::toolkit::FailureKind;
                Self {
                    $($field: $read(&failure),)*
                    kind: match failure.kind {
                        FailureKind::Invalid => $kind::$invalid,
                        FailureKind::Unsupported => [$($kind::$unsupported,)? $kind::$invalid][0],
                        FailureKind::ProcessFailed => $kind::ProcessFailed,
                        FailureKind::UnexpectedOutput => $kind::UnexpectedOutput,
                    },
                    exit_code: failure.exit_code.map(Into::into),
                    message: $crate::toolkit::text::shortened(failure.message),
                }
            }
        }
    };
}

tool_error!(ToolError(i64), ToolErrorKind(InvalidRequest));
