//! What a job is. This crate is data, and the one trait behind which jobs run. It starts nothing.
//!
//! A tool describes a job as a [`JobSpec`], and sends it to its host in a [`JobRequest`]. The host looks its
//! [`JobKey`] up in the cache. On a miss it grants [`Limits`], and gives an [`Attempt`] to an [`Executor`].

#![forbid(unsafe_code)]

mod cancel;
mod executor;
mod failure;
mod grant;
mod image;
mod key;
pub mod layout;
mod limits;
mod observe;
mod output;
mod policy;
mod redactor;
mod secrets;
mod spec;
pub mod units;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cancel::{Cancel, CancelOnDrop};
pub use executor::{
    Attempt, BoxFuture, Completed, Executor, JobRequest, JobRunner, Permit, Placement, WaitListener,
};
pub use failure::{Cause, Context, Feature, JobFailure, Result, Status};
pub use grant::{Capacity, Grant, SetBy, Wants, parse_want};
pub use image::{ImageId, OciImage, OciPlatform, ResolvedImage, is_image_name};
pub use key::{Identity, JobKey, digest, is_plain_word, labelled_digest, shell_path, shell_word};
pub use limits::{Enforcement, Enforcer, Limit, Limits};
pub use observe::{Keep, Leftovers, Listener, Observation, Stream, Usage};
pub use output::{JobOutput, MaskedOutput};
pub use policy::Policy;
pub use redactor::Redactor;
pub use secrets::{Mask, Piece, Secrets};
pub use spec::{Argument, Input, JobParts, JobSpec, Output, OutputKind, is_file_name, unpassable};

/// Locks a mutex, even one whose last holder panicked: containers must be removed all the same.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
