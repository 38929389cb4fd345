//! A `File` is a plain record, so a workflow can put one together wrongly. No tool is given such a one.

use std::sync::Arc;

use rex::engine::{EngineError, FromRex};
use rex::modules::std::file::File;
use rex::workflow::tool_protocol::adts;
use rex_lang::host::{Interface, Type};

use crate::link::Callee;

/// `callee`, with a check of each `File` among the arguments of a call.
pub(crate) fn refusing(interface: &Arc<Interface>, callee: Callee) -> Callee {
    // The standard modules make their own checks, and `rename` mends a bad name.
    if interface.name.starts_with("std.") || !mentions_files(interface) {
        return callee;
    }
    let (adts, interface) = (adts(interface), interface.clone());
    Arc::new(move |call, function, mut arguments| {
        let mut files = vec![];
        for (argument, param) in arguments.iter_mut().zip(&interface.functions[function].params) {
            for (_, file) in argument.files_mut(&param.ty, &adts) {
                files.extend(File::from_rex(file.clone()));
            }
        }
        let callee = callee.clone();
        Box::pin(async move {
            if !files.is_empty() {
                let store = call.run.store.clone();
                let check = move || files.iter().try_for_each(|file| file.check(&store));
                let checked: Result<(), EngineError> = rex_process::unblock(check).await;
                checked?;
            }
            callee(call, function, arguments).await
        })
    })
}

fn mentions_files(interface: &Interface) -> bool {
    fn has_file(ty: &Type) -> bool {
        ty.is_file() || ty.parts().into_iter().any(has_file)
    }
    let params = interface.functions.iter().flat_map(|function| &function.params).map(|param| &param.ty);
    let variants = interface.adts.iter().flat_map(|adt| &adt.variants);
    params.chain(variants.flat_map(|variant| &variant.args)).any(has_file)
}
