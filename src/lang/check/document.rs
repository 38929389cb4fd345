//! What `rex doc` shows of a module.

use std::fmt::Write;

use bumpalo::Bump;

use super::Checker;
use super::load::BUILT_IN;
use super::scope::{ModuleId, Origin};
use crate::diagnostic::Report;
use crate::host::{self, Adts, Interface, Loader, Primitive, SourceFile, json};
use crate::source::Span;
use rex_syntax::ast::{Declaration, DeclarationKind};
use rex_syntax::{docs_above, module_docs};

pub struct ModuleDocs {
    pub name: String,
    pub docs: String,
    pub items: Vec<ItemDocs>,
}

/// One exported function, type or class.
pub struct ItemDocs {
    pub name: String,
    /// Its methods or variants, which lead to it too.
    pub members: Vec<String>,
    /// As in source, without any body.
    pub declaration: String,
    pub docs: String,
}

/// The module to document.
pub enum Subject {
    File(SourceFile),
    /// The first that this file imports.
    ImportedBy(SourceFile),
}

/// The IDs of the modules that are written in Rex and built in.
pub fn standard_modules() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|(id, _)| *id)
}

pub fn document(subject: Subject, loader: &mut dyn Loader) -> Result<ModuleDocs, Report> {
    let arena = Bump::new();
    let mut checker = Checker::new(&arena, loader);
    let module = crate::grow_stack(|| match subject {
        Subject::File(file) => checker.add_file(file, Span::default()),
        Subject::ImportedBy(file) => {
            let root = checker.add_file(file, Span::default());
            checker.load_imports();
            checker.modules[root].imports.first().map_or(root, |(_, module)| *module)
        }
    });
    match checker.failed() {
        true => Err(Report { diagnostics: checker.diagnostics, sources: checker.sources.into() }),
        false => Ok(checker.module_docs(module)),
    }
}

/// The standard module that declares this name after `keyword`, which is `fn` or `type`.
pub(super) fn built_in_with(keyword: &str, name: &str) -> Option<&'static str> {
    let declares = |line: &str| {
        let rest = line
            .strip_prefix("pub ")
            .map(|it| it.trim_start_matches("declare "))
            .and_then(|it| it.strip_prefix(keyword)?.strip_prefix(' '));
        rest.and_then(|it| it.strip_prefix(name)).is_some_and(|it| it.starts_with([' ', '<', ':', '(']))
    };
    BUILT_IN.iter().find(|(_, text)| text.lines().any(declares)).map(|(id, _)| *id)
}

/// No source declares these types, so they are shown as part of the prelude.
fn primitive_docs(primitive: Primitive) -> ItemDocs {
    use Primitive::*;
    let name = primitive.name();
    let docs = match primitive {
        U8 | U16 | U32 | U64 => format!("An integer of {} bits that is never negative.", &name[1..]),
        I8 | I16 | I32 | I64 => format!("An integer of {} bits, with a sign.", &name[1..]),
        F32 | F64 => format!("A floating-point number of {} bits, written with a point: `2.0`.", &name[1..]),
        Bool => "`true` or `false`.".into(),
        Char => "One Unicode character, written `'c'`.".into(),
        String => {
            "Unicode text, written `\"text\"`. `str` is the same type. See also std.text and std.regex."
                .into()
        }
        Uuid => "An identifier of 128 bits, from `parse` or an input.".into(),
        Hash => "The BLAKE3 hash that names a file or a folder in the store. See std.storage.".into(),
        DateTime => "An instant in UTC, from an input or from `parse \"2031-03-04T05:06:07Z\"`.\n\
                     std.time reads and writes other forms, and adds and subtracts seconds."
            .into(),
    };
    let members = Vec::from_iter((primitive == String).then(|| "str".into()));
    ItemDocs { name: name.into(), members, declaration: format!("type {name};"), docs }
}

impl Checker<'_> {
    fn module_docs(&self, module: ModuleId) -> ModuleDocs {
        let module = &self.modules[module];
        let (docs, items) = match &module.origin {
            Origin::Host(interface) => (interface.docs.clone(), self.host_items(interface)),
            _ => {
                let public = module.file.declarations.iter().filter(|declaration| declaration.public);
                let primitives = Primitive::ALL.iter().filter(|_| &*module.name == "std.prelude");
                let primitives = primitives.map(|(primitive, _)| primitive_docs(*primitive));
                (
                    module_docs(&self.sources.file(module.span).text),
                    primitives.chain(public.filter_map(|it| self.item(it))).collect(),
                )
            }
        };
        ModuleDocs { name: module.name.to_string(), docs, items }
    }

    fn item(&self, declaration: &Declaration<'_>) -> Option<ItemDocs> {
        let whole =
            self.sources.text(declaration.span).trim_start_matches("pub").trim_start().replace('\r', "");
        let (name, members, text) = match declaration.kind {
            DeclarationKind::Function(it) => (
                it.name,
                vec![],
                format!("{} {}", if it.is_step { "step" } else { "fn" }, self.sources.text(it.signature)),
            ),
            DeclarationKind::Class(it) => {
                (it.name, it.methods.iter().map(|it| it.name.text.into()).collect(), whole)
            }
            DeclarationKind::Type(it) => match it.body {
                rex_syntax::ast::TypeBody::Variants([(only, _)]) if only.text == "BuiltIn" => {
                    (it.name, vec![], whole.replace(" = BuiltIn", ""))
                }
                rex_syntax::ast::TypeBody::Variants(variants) => {
                    (it.name, variants.iter().map(|(name, _)| name.text.into()).collect(), whole)
                }
                _ => (it.name, vec![], whole),
            },
            _ => return None,
        };
        let file = self.sources.file(declaration.span);
        let docs = docs_above(&file.text, file.range(declaration.span).start);
        Some(ItemDocs { name: name.text.into(), members, declaration: text, docs })
    }

    fn host_items(&self, interface: &Interface) -> Vec<ItemDocs> {
        let hosted = self
            .modules
            .iter()
            .filter_map(|it| if let Origin::Host(it) = &it.origin { Some(it) } else { None });
        let adts: Adts = hosted.flat_map(|it| it.adts.iter().cloned()).collect();
        let function = |it: &host::Function| {
            let docs = function_docs(it);
            ItemDocs { name: it.name.to_string(), members: vec![], declaration: it.to_string(), docs }
        };
        let adt = |it: &host::Adt| {
            let is_own = |ty: &host::Type| matches!(ty, host::Type::Adt(name, _) if *name == it.name);
            let default = interface.defaults.iter().find(|(ty, _)| is_own(ty));
            let default = default.and_then(|(ty, value)| json::encode(value, ty, &adts).ok());
            let docs =
                default.iter().fold(it.docs.clone(), |docs, json| format!("{docs}\n\nDefault: {json}"));
            let members = it.variants.iter().map(|variant| variant.name.to_string()).collect();
            ItemDocs {
                name: it.name.name.to_string(),
                members,
                declaration: adt_source(it),
                docs: docs.trim().into(),
            }
        };
        let alias = |it: &host::Alias| ItemDocs {
            name: it.name.to_string(),
            members: vec![],
            declaration: alias_source(it),
            docs: it.docs.clone(),
        };
        let types = interface.adts.iter().map(adt).chain(interface.aliases.iter().map(alias));
        interface.functions.iter().map(function).chain(types).collect()
    }
}

/// The docs of a host's function, and then those of its parameters.
pub fn function_docs(function: &host::Function) -> String {
    let described = function.params.iter().filter(|param| !param.docs.is_empty());
    described.fold(function.docs.clone(), |docs, it| format!("{docs}\n`{}`: {}", it.name, it.docs))
}

pub fn alias_source(alias: &host::Alias) -> String {
    let head = alias.params.iter().fold(alias.name.to_string(), |head, param| format!("{head} {param}"));
    format!("type {head} = {};", alias.ty)
}

/// A host's type as it would be declared in Rex, with its docs as comments.
pub fn adt_source(adt: &host::Adt) -> String {
    let comment = |docs: &str, indent: &str| {
        docs.lines().map(|line| format!("\n{indent}/// {line}")).collect::<String>()
    };
    let mut text =
        adt.params.iter().fold(format!("type {}", adt.name.name), |text, param| format!("{text} {param}"));
    let alone = adt.variants.len() == 1;
    for (index, variant) in adt.variants.iter().enumerate() {
        let indent = if alone { "" } else { "    " };
        let lead = if alone { " ".into() } else { format!("{}\n{indent}", comment(&variant.docs, indent)) };
        let _ = write!(text, "{lead}{} ", if index == 0 { '=' } else { '|' });
        let [host::Type::Record(fields)] = &variant.args[..] else {
            let name = host::TypeName { name: variant.name.clone(), ..adt.name.clone() };
            text += &host::Type::Adt(name, variant.args.clone()).to_string();
            continue;
        };
        let inner = format!("{indent}    ");
        let fields: String = fields
            .iter()
            .map(|it| format!("{}\n{inner}{}: {},", comment(&it.docs, &inner), it.name, it.ty))
            .collect();
        let _ = write!(text, "{} {{{fields}\n{indent}}}", variant.name);
    }
    text + ";"
}
