//! Doc comments and `#[rex(...)]`.

use syn::ext::IdentExt;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitStr, Meta, Result, Token};

#[derive(Default)]
pub struct Attributes {
    pub docs: String,
    name: Option<LitStr>,
    /// Set on the types of the standard library, which other modules only name.
    pub module: Option<LitStr>,
    pub default: bool,
    pub default_value: Option<Expr>,
    pub keywords: Option<LitStr>,
    pub keyword: Option<LitStr>,
    pub verbatim: bool,
}

impl Attributes {
    /// Reads `attributes`, of which `#[rex(...)]` may use only the keys in `allowed`.
    pub fn read(attributes: &[Attribute], allowed: &[&str]) -> Result<Self> {
        let mut found = Self { docs: docs(attributes), ..Self::default() };
        for attribute in attributes.iter().filter(|it| it.path().is_ident("rex")) {
            attribute.parse_nested_meta(|meta| {
                match allowed.iter().copied().find(|key| meta.path.is_ident(key)) {
                    Some("name") => found.name = Some(meta.value()?.parse()?),
                    Some("module") => found.module = Some(meta.value()?.parse()?),
                    Some("keywords") => found.keywords = Some(meta.value()?.parse()?),
                    Some("keyword") => found.keyword = Some(meta.value()?.parse()?),
                    Some("verbatim") => found.verbatim = true,
                    Some("default") if meta.input.peek(Token![=]) => {
                        found.default_value = Some(meta.value()?.parse()?);
                    }
                    Some("default") => found.default = true,
                    _ => return Err(meta.error(format!("expected one of: {}", allowed.join(", ")))),
                }
                Ok(())
            })?;
        }
        Ok(found)
    }

    /// The name in Rex of the item that Rust calls `ident`.
    pub fn name(&self, ident: &Ident) -> String {
        self.name.as_ref().map_or_else(|| ident.unraw().to_string(), LitStr::value)
    }
}

pub fn docs(attributes: &[Attribute]) -> String {
    let line = |attribute: &Attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        },
        _ => None,
    };
    let lines: Vec<_> = attributes.iter().filter_map(line).collect();
    let lines: Vec<_> = lines.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.join("\n").trim().into()
}
