//! The procedural macros of the `rex` library, which re-exports them.

#![forbid(unsafe_code)]

mod attributes;
mod derive;
mod module;

use proc_macro::TokenStream;
use quote::quote;
use syn::{Error, parse_macro_input};

/// Makes a struct or an enum a Rex type, with its doc comments as its docs.
///
/// | On | Attribute | Effect |
/// |---|---|---|
/// | type, variant, field | `#[rex(name = "N")]` | its name in Rex |
/// | struct | `#[rex(default)]` | implements `Default`, in Rust and in Rex |
/// | field | `#[rex(default = EXPR)]` | the same, with this value for the field |
/// | enum | `#[rex(keywords = "CASE")]` | how `Keyword` spells the variants: `kebab` (the default), `lower`, `upper`, `snake` or `pascal` |
/// | variant | `#[rex(keyword = "K")]` | this spelling instead |
/// | variant with one `String` | `#[rex(verbatim)]` | that string is the spelling |
#[proc_macro_derive(Rex, attributes(rex))]
pub fn derive_rex(item: TokenStream) -> TokenStream {
    derive::expand(&parse_macro_input!(item)).unwrap_or_else(Error::into_compile_error).into()
}

/// Adds `rex_module()` to an inline `mod`: a module of its `#[rex::export]` functions.
///
/// | Argument | Meaning |
/// |---|---|
/// | `name = "tools.NAME"` | the ID that workflows import |
/// | `error = TYPE` | the record, from `tool_error!`, that a `Fault` becomes; `ToolError` if left out |
/// | `state = TYPE` | the type of the functions' optional first parameter; `State` if left out |
/// | `defaults(TYPE, ...)` | types whose own `Default` is offered to Rex |
/// | `types(TYPE, ...)` | types to offer although no function mentions them |
#[proc_macro_attribute]
pub fn module(arguments: TokenStream, item: TokenStream) -> TokenStream {
    module::expand(arguments.into(), item.into()).unwrap_or_else(Error::into_compile_error).into()
}

/// Offers a function of a `#[rex::module]` to Rex, under its own name or `name = "N"`.
///
/// It may be `async`, and may take the module's state first. It returns a Rex value, a
/// `Result<T, EngineError>` whose error stops the workflow, or an `Outcome<T>`.
#[proc_macro_attribute]
pub fn export(_: TokenStream, _: TokenStream) -> TokenStream {
    // `module` removes the attributes that it finds, so this one is somewhere else.
    quote!(compile_error!("#[rex::export] belongs on a function directly inside a #[rex::module]");).into()
}

/// Runs an `async fn main` on smol.
#[proc_macro_attribute]
pub fn main(_: TokenStream, item: TokenStream) -> TokenStream {
    let syn::ItemFn { attrs, vis, mut sig, block } = parse_macro_input!(item);
    sig.asyncness = None;
    quote!(#(#attrs)* #vis #sig { ::rex::block_on(async #block) }).into()
}
