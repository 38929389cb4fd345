//! `derive(Rex)`. The generated code is straight calls into `rex::engine`, to keep binaries small.

use heck::{ToKebabCase, ToSnakeCase};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Expr, ExprLit, Fields, Ident, Lit, LitStr, Member, Result, Type};

use crate::attributes::Attributes;

/// A variant, or the whole of a struct.
struct Variant<'a> {
    path: TokenStream,
    name: String,
    attributes: Attributes,
    is_record: bool,
    fields: Vec<Field<'a>>,
}

struct Field<'a> {
    member: Member,
    binding: Ident,
    name: String,
    ty: &'a Type,
    attributes: Attributes,
}

pub fn expand(item: &DeriveInput) -> Result<TokenStream> {
    if !item.generics.params.is_empty() {
        let message = "a Rex type cannot be generic: a tool's functions have concrete types";
        return Err(Error::new_spanned(&item.generics, message));
    }
    let is_enum = matches!(item.data, Data::Enum(_));
    let allowed = ["name", if is_enum { "keywords" } else { "default" }, "module"];
    let attributes = Attributes::read(&item.attrs, &allowed)?;
    let variants = variants(item, &attributes)?;
    let has_values = || variants[0].fields.iter().any(|field| field.attributes.default_value.is_some());
    let has_default = !is_enum && (attributes.default || has_values());

    let ident = &item.ident;
    let rex_type = rex_type(ident, &attributes, &variants, has_default);
    let conversions = conversions(ident, &variants);
    let extra = match (is_enum, has_default) {
        (true, _) => keyword(ident, attributes.keywords.as_ref(), &variants)?,
        (false, true) => default(ident, &variants[0]),
        (false, false) => quote!(),
    };
    Ok(quote!(#rex_type #conversions #extra))
}

fn variants<'a>(item: &'a DeriveInput, attributes: &Attributes) -> Result<Vec<Variant<'a>>> {
    let variant = |path, name, attributes, fields: &'a Fields, allowed: &[&str]| {
        let field = |(index, (field, member)): (usize, (&'a syn::Field, Member))| {
            let attributes = Attributes::read(&field.attrs, allowed)?;
            let name = field.ident.as_ref().map(|ident| attributes.name(ident)).unwrap_or_default();
            Ok(Field { member, binding: format_ident!("field{index}"), name, ty: &field.ty, attributes })
        };
        let is_record = matches!(fields, Fields::Named(_)) && !fields.is_empty();
        let fields = fields.iter().zip(fields.members()).enumerate().map(field).collect::<Result<_>>()?;
        Ok(Variant { path, name, attributes, is_record, fields })
    };
    match &item.data {
        Data::Struct(data) => {
            let (name, own) = (attributes.name(&item.ident), Attributes::default());
            Ok(vec![variant(quote!(Self), name, own, &data.fields, &["name", "default"])?])
        }
        Data::Enum(data) if !data.variants.is_empty() => (data.variants.iter())
            .map(|it| {
                let (ident, own) =
                    (&it.ident, Attributes::read(&it.attrs, &["name", "keyword", "verbatim"])?);
                variant(quote!(Self::#ident), own.name(ident), own, &it.fields, &["name"])
            })
            .collect(),
        _ => Err(Error::new_spanned(&item.ident, "a Rex type is a struct, or an enum with a variant")),
    }
}

fn rex_type(ident: &Ident, attributes: &Attributes, variants: &[Variant], has_default: bool) -> TokenStream {
    let (name, docs) = (attributes.name(ident), &attributes.docs);
    let variants = variants.iter().map(|variant| {
        let fields = variant.fields.iter().map(|Field { name, ty, attributes, .. }| {
            let docs = &attributes.docs;
            let ty = quote_spanned!(ty.span()=> <#ty as ::rex::engine::RexType>::rex_type);
            if variant.is_record { quote!(adt.field(#name, #docs, #ty);) } else { quote!(adt.argument(#ty);) }
        });
        let (name, docs) = (&variant.name, &variant.attributes.docs);
        quote!(adt.variant(#name, #docs); #(#fields)*)
    });
    let default = has_default.then(|| quote!(adt.default::<Self>();));
    let module = attributes.module.as_ref().map_or(quote!(None), |module| quote!(Some(#module)));
    quote! {
        impl ::rex::engine::RexType for #ident {
            fn rex_type(types: &mut ::rex::engine::Types) -> ::rex::engine::Type {
                types.declare(::core::any::TypeId::of::<Self>(), #module, #name, #docs, |adt| {
                    #(#variants)* #default
                })
            }
        }
    }
}

fn conversions(ident: &Ident, variants: &[Variant]) -> TokenStream {
    // Made here, because a name inside `quote_spanned!` would take on the hygiene of the user's type.
    let parts = format_ident!("parts");
    let from_rex = variants.iter().map(|Variant { path, name, is_record, fields, .. }| {
        let fields = fields.iter().map(|Field { member, name, ty, .. }| match is_record {
            true => quote_spanned!(ty.span()=> #member: #parts.field(#name)?),
            false => quote_spanned!(ty.span()=> #member: #parts.argument()?),
        });
        quote!(#name => ::core::result::Result::Ok(#path { #(#fields),* }),)
    });
    let into_rex = variants.iter().map(|Variant { path, name, is_record, fields, .. }| {
        let pattern = fields.iter().map(|Field { member, binding, .. }| quote!(#member: #binding));
        let names = fields.iter().map(|field| &field.name);
        let values = fields.iter().map(|Field { binding, ty, .. }| {
            quote_spanned!(ty.span()=> <#ty as ::rex::engine::IntoRex>::into_rex(#binding))
        });
        let data = match is_record {
            true => quote!(::rex::engine::record(#name, &[#(#names),*], ::std::vec![#(#values),*])),
            false => quote!(::rex::engine::variant(#name, ::std::vec![#(#values),*])),
        };
        quote!(#path { #(#pattern),* } => #data,)
    });
    quote! {
        impl ::rex::engine::FromRex for #ident {
            #[allow(unused_mut, unused_variables)]
            fn from_rex(data: ::rex::engine::Data) -> ::core::result::Result<Self, ::rex::engine::IllTyped> {
                let (name, mut #parts) = ::rex::engine::Parts::of_variant(data)?;
                match &*name {
                    #(#from_rex)*
                    _ => ::core::result::Result::Err(::rex::engine::IllTyped),
                }
            }
        }

        impl ::rex::engine::IntoRex for #ident {
            fn into_rex(self) -> ::rex::engine::Data {
                match self { #(#into_rex)* }
            }
        }
    }
}

fn default(ident: &Ident, only: &Variant) -> TokenStream {
    let fields =
        only.fields.iter().map(|Field { member, ty, attributes, .. }| match &attributes.default_value {
            Some(text @ Expr::Lit(ExprLit { lit: Lit::Str(_), .. })) => quote!(#member: #text.into()),
            Some(value) => quote!(#member: #value),
            None => quote_spanned!(ty.span()=> #member: ::core::default::Default::default()),
        });
    quote! {
        #[automatically_derived]
        impl ::core::default::Default for #ident {
            fn default() -> Self {
                Self { #(#fields),* }
            }
        }
    }
}

fn keyword(ident: &Ident, case: Option<&LitStr>, variants: &[Variant]) -> Result<TokenStream> {
    let spell: fn(&str) -> String = match case.map(LitStr::value).as_deref() {
        None | Some("kebab") => str::to_kebab_case,
        Some("snake") => str::to_snake_case,
        Some("lower") => str::to_lowercase,
        Some("upper") => str::to_uppercase,
        Some("pascal") => str::to_owned,
        Some(_) => return Err(Error::new_spanned(case, "expected kebab, lower, upper, snake or pascal")),
    };
    let arms = variants.iter().map(|Variant { path, name, attributes, .. }| {
        let keyword = attributes.keyword.as_ref().map_or_else(|| spell(name), LitStr::value);
        if attributes.verbatim { quote!(#path(text) => text,) } else { quote!(#path { .. } => #keyword,) }
    });
    Ok(quote! {
        impl ::rex::toolkit::Keyword for #ident {
            fn keyword(&self) -> &str {
                match self { #(#arms)* }
            }
        }
    })
}
