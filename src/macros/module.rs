//! `#[rex::module]`, and the `#[rex::export]` functions inside it.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{Parse, Parser};
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, FnArg, Item, ItemFn, LitStr, Meta, Pat, Result, ReturnType, Token, Type, parse_quote,
};

use crate::attributes::docs;

struct Options {
    name: Option<LitStr>,
    state: Type,
    error: Type,
    defaults: Vec<Type>,
    types: Vec<Type>,
}

pub fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let options = options(arguments)?;
    let Options { name, state, defaults, types, .. } = &options;
    let no_name = || Error::new(Span::call_site(), "name the module: #[rex::module(name = \"tools.NAME\")]");
    let name = name.as_ref().ok_or_else(no_name)?;
    let misplaced =
        || Error::new(Span::call_site(), "#[rex::module] belongs on an inline `mod NAME { ... }`");
    let Ok(Item::Mod(mut module)) = syn::parse2(item) else { return Err(misplaced()) };
    let docs = docs(&module.attrs);
    let (_, items) = module.content.as_mut().ok_or_else(misplaced)?;

    let mut exports = vec![];
    for item in items.iter_mut() {
        if let Item::Fn(function) = item
            && let Some(at) = function.attrs.iter().position(is_export)
        {
            let attribute = function.attrs.remove(at);
            exports.push(export(function, &attribute, &options)?);
        }
    }
    items.push(Item::Verbatim(quote! {
        /// The Rex module of the functions here.
        pub fn rex_module() -> ::core::result::Result<::rex::engine::Module<#state>, ::rex::engine::EngineError> {
            let mut module = ::rex::engine::ModuleBuilder::<#state>::new(#name, #docs);
            #(#exports)*
            #(module.add_default::<#defaults>();)*
            #(module.add_type::<#types>();)*
            module.finish()
        }
    }));
    Ok(quote!(#module))
}

fn options(arguments: TokenStream) -> Result<Options> {
    let (state, error) = (parse_quote!(::rex::workflow::State), parse_quote!(::rex::toolkit::ToolError));
    let mut options = Options { name: None, state, error, defaults: vec![], types: vec![] };
    let parser = syn::meta::parser(|meta| {
        let list = || {
            let content;
            syn::parenthesized!(content in meta.input);
            content.parse_terminated(Type::parse, Token![,])
        };
        match meta.path.require_ident()?.to_string().as_str() {
            "name" => options.name = Some(meta.value()?.parse()?),
            "state" => options.state = meta.value()?.parse()?,
            "error" => options.error = meta.value()?.parse()?,
            "defaults" => options.defaults.extend(list()?),
            "types" => options.types.extend(list()?),
            _ => return Err(meta.error("expected one of: name, error, state, defaults, types")),
        }
        Ok(())
    });
    parser.parse2(arguments)?;
    Ok(options)
}

fn is_export(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|segment| segment.ident == "export")
}

fn export(function: &ItemFn, attribute: &Attribute, options: &Options) -> Result<TokenStream> {
    let signature = &function.sig;
    if !signature.generics.params.is_empty() {
        let message = "an exported function cannot be generic: JSON has no type variables";
        return Err(Error::new_spanned(&signature.generics, message));
    }
    let name = exported_name(attribute)?.unwrap_or_else(|| signature.ident.unraw().to_string());
    let mut inputs = signature.inputs.iter().peekable();
    let state = inputs.next_if(|first| is_state(first, &options.state)).map(|first| match first {
        FnArg::Typed(typed) if matches!(*typed.ty, Type::Reference(_)) => quote!(&_state,),
        _ => quote!(_state,),
    });
    let (names, types): (Vec<_>, Vec<_>) = inputs.map(parameter).collect::<Result<_>>()?;
    let described =
        types.iter().map(|ty| quote_spanned!(ty.span()=> <#ty as ::rex::engine::RexType>::rex_type));
    let bindings: Vec<_> = (0..types.len()).map(|index| format_ident!("_argument{index}")).collect();

    let result = match &signature.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) => ty.clone(),
    };
    let (ident, docs, error) = (&signature.ident, docs(&function.attrs), &options.error);
    let reply = quote_spanned!(result.span()=> <#result as ::rex::engine::Reply<#error>>);
    let wait = signature.asyncness.map(|_| quote!(.await));
    Ok(quote! {
        module.add_function(#name, #docs, &[#((#names, #described)),*], #reply::reply_type, |_state, mut _arguments| {
            ::std::boxed::Box::pin(async move {
                #(let #bindings = _arguments.argument::<#types>()?;)*
                #reply::into_reply(self::#ident(#state #(#bindings),*) #wait)
            })
        });
    })
}

fn exported_name(attribute: &Attribute) -> Result<Option<String>> {
    let mut name = None;
    if !matches!(attribute.meta, Meta::Path(_)) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("name") {
                return Err(meta.error("expected `name = \"...\"`"));
            }
            name = Some(meta.value()?.parse::<LitStr>()?.value());
            Ok(())
        })?;
    }
    Ok(name)
}

/// A macro sees no types, so the state is known by the last word of its type's name.
fn is_state(input: &FnArg, state: &Type) -> bool {
    fn last_word(ty: &Type) -> Option<&syn::Ident> {
        match ty {
            Type::Reference(reference) => last_word(&reference.elem),
            Type::Path(path) => path.path.segments.last().map(|segment| &segment.ident),
            _ => None,
        }
    }
    matches!(input, FnArg::Typed(typed) if last_word(&typed.ty).is_some_and(|it| Some(it) == last_word(state)))
}

fn parameter(input: &FnArg) -> Result<(String, &Type)> {
    let FnArg::Typed(typed) = input else {
        return Err(Error::new_spanned(input, "an exported function cannot take `self`"));
    };
    match (&*typed.pat, &*typed.ty) {
        (_, ty @ Type::Reference(_)) => Err(Error::new_spanned(
            ty,
            "a Rex argument is owned: take `String`, `Vec<T>` or `T`, without `&`",
        )),
        (Pat::Ident(pattern), ty) => Ok((pattern.ident.unraw().to_string(), ty)),
        (pattern, _) => Err(Error::new_spanned(pattern, "a Rex parameter needs a plain name")),
    }
}
