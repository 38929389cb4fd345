//! Finding and parsing the modules that a program imports.

use std::borrow::Cow;
use std::sync::Arc;

use super::Checker;
use super::scope::{Module, ModuleId, Origin};
use crate::diagnostic::{Diagnostic, Kind, nearest};
use crate::host::{self, Interface, ModuleSource, SourceFile};
use crate::limits;
use crate::source::Span;
use rex_syntax::ast::{DeclarationKind, Expr, File, Import};

macro_rules! built_in {
    ($($name:literal)+) => {
        /// The standard modules that are written in Rex.
        pub const BUILT_IN: &[(&str, &str)] = &[$((concat!("std.", $name), include_str!(concat!("../std/", $name, ".rex")))),+];
    };
}

pub const RESULT_MODULE: &str = "std.result";
pub const STEP_MODULE: &str = "std.step";

built_in!("prelude" "json" "list" "math" "regex" "result" "step" "table" "text" "time");

impl<'a> Checker<'a> {
    pub(super) fn add_built_in(&mut self, id: &str) -> Option<ModuleId> {
        let (id, text) = BUILT_IN.iter().find(|(known, _)| *known == id)?;
        let base = self.sources.add(id.to_string(), Cow::Borrowed(text), true).base;
        Some(self.add_text(id, id, Origin::BuiltIn, text, base))
    }

    pub(super) fn add_file(&mut self, source: SourceFile, imported_at: Span) -> ModuleId {
        if let Some(module) = self.loaded.get(&source.identity) {
            return *module;
        }
        let too_long = source.text.len() > limits::SOURCE_BYTES || self.sources.end() > u32::MAX / 4;
        // Every kind of line end ends a comment, and is a line feed in a string.
        let unified = rex_syntax::unify_line_ends(if too_long { "" } else { &source.text });
        let text = &*self.arena.alloc_str(&unified);
        let base = self.sources.add(source.name.clone(), unified.into(), false).base;
        let start = Span { start: base, end: base };
        if too_long {
            let message =
                format!("{} is too large: the limit is {} MiB", source.name, limits::SOURCE_BYTES >> 20);
            let place = if imported_at == Span::default() { start } else { imported_at };
            self.report(
                Diagnostic::new(Kind::Parse, place, message).help("pass data with `--inputs`".to_string()),
            );
            self.is_muted = true;
        }
        let handle = SourceFile { text: String::new(), ..source };
        self.add_text(&handle.identity.clone(), &handle.name.clone(), Origin::File(handle), text, base)
    }

    fn add_text(&mut self, key: &str, name: &str, origin: Origin, text: &'a str, base: u32) -> ModuleId {
        let parse =
            if let Origin::BuiltIn = origin { rex_syntax::parse_signatures } else { rex_syntax::parse };
        let (file, errors) = parse(text, base, self.arena);
        let module = self.add_module(key, name, origin, file, Span::at(base));
        self.modules[module].has_syntax_errors = !errors.is_empty();
        errors.into_iter().for_each(|error| self.report(error.into()));
        module
    }

    /// A built-in body is parsed only once the program is known to reach it.
    pub(super) fn read_body(&self, module: ModuleId, body: &'a Expr<'a>) -> &'a Expr<'a> {
        let module = &self.modules[module];
        match BUILT_IN.iter().find(|(id, _)| module.is_built_in() && **id == *module.name) {
            Some((_, text)) => {
                self.arena.alloc(rex_syntax::parse_body(body, text, module.span.start, self.arena))
            }
            None => body,
        }
    }

    fn add_module(&mut self, key: &str, name: &str, origin: Origin, file: File<'a>, span: Span) -> ModuleId {
        self.loaded.insert(key.into(), self.modules.len());
        self.modules.push(Module::new(name.into(), origin, file, span));
        self.modules.len() - 1
    }

    /// Follows imports, from the modules loaded so far, until there are no new ones.
    pub(super) fn load_imports(&mut self) {
        let mut module = 0;
        while let Some(Module { file, origin, span, .. }) = self.modules.get(module) {
            let (file, span) = (*file, *span);
            if let Origin::Host(interface) = origin {
                for owner in type_owners(&interface.clone()) {
                    self.load_named(&owner, span);
                }
            }
            for declaration in file.declarations {
                let DeclarationKind::Import(import) = declaration.kind else { continue };
                match self.load_import(module, import) {
                    Some(found) => self.modules[module].imports.push((import, found)),
                    None => self.modules[module].lose_import(import),
                }
            }
            // Mixed errors become a `Failure`, whether or not the file names that type.
            if file.has_fallible_let {
                self.load_named(RESULT_MODULE, span);
            }
            if file.has_step {
                self.load_named(STEP_MODULE, span);
            }
            module += 1;
        }
    }

    fn load_import(&mut self, importer: ModuleId, import: &Import<'a>) -> Option<ModuleId> {
        let parts: Vec<_> = import.path.iter().map(|part| part.text).collect();
        let found = match &self.modules[importer].origin {
            _ if self.modules.len() > limits::MODULES => {
                Err(format!("more than {} modules", limits::MODULES))
            }
            Origin::File(file) if !import.steps.is_empty() => {
                self.loader.file(file, &format!("{}{}.rex", import.steps, parts.join("/")))
            }
            _ => return self.load_named(&parts.join("."), import.span),
        };
        let help = (parts.last() == Some(&"rex")).then(|| "leave out the `.rex`".to_string());
        match found {
            Ok(source) => return Some(self.add_file(source, import.span)),
            Err(message) => self.report(refusal(import.span, &message).help(help)),
        }
        None
    }

    pub(super) fn load_named(&mut self, id: &str, span: Span) -> Option<ModuleId> {
        if let Some(module) = self.loaded.get(id).copied().or_else(|| self.add_built_in(id)) {
            return Some(module);
        }
        let failure = match self.loader.module(id) {
            Ok(Some(ModuleSource::Rex(source))) => {
                let module = self.add_file(source, span);
                self.loaded.insert(id.into(), module);
                return Some(module);
            }
            Ok(Some(ModuleSource::Host(interface))) => {
                return Some(self.add_module(id, id, Origin::Host(interface), File::default(), span));
            }
            Ok(None) => self.no_such_module(id, span),
            Err(message) => refusal(span, &message),
        };
        self.report(failure);
        None
    }

    fn no_such_module(&self, id: &str, span: Span) -> Diagnostic {
        let from_host = self.loader.known_modules();
        let known =
            || super::standard_modules().map(|id| -> &str { id }).chain(from_host.iter().map(String::as_str));
        let same_ending = known().find(|known| known.rsplit('.').next() == id.rsplit('.').next());
        Diagnostic::new(Kind::Module, span, format!("there is no module `{id}`"))
            .help(format!("`rex doc` lists the modules; a file is imported as `./{}`", id.replace('.', "/")))
            .respell(span, same_ending.or_else(|| nearest(id, known())))
    }
}

pub(super) fn refusal(span: Span, message: &str) -> Diagnostic {
    let (message, help) =
        message.split_once("\nhelp: ").map_or((message, None), |(text, help)| (text, Some(help.into())));
    Diagnostic::new(Kind::Module, span, message).help(help)
}

/// The other modules whose types a host module mentions.
fn type_owners(interface: &Arc<Interface>) -> Vec<host::Name> {
    let signatures =
        interface.functions.iter().flat_map(|it| it.params.iter().map(|it| &it.ty).chain([&it.result]));
    let variants = interface.adts.iter().flat_map(|adt| &adt.variants).flat_map(|variant| &variant.args);
    let aliases = interface.aliases.iter().map(|alias| &alias.ty);
    let mut waiting: Vec<_> = signatures
        .chain(variants)
        .chain(aliases)
        .chain(interface.defaults.iter().map(|(ty, _)| ty))
        .collect();
    let mut owners = vec![];
    while let Some(ty) = waiting.pop() {
        match ty {
            host::Type::Adt(name, _) if name.module != interface.name && !owners.contains(&name.module) => {
                owners.push(name.module.clone());
            }
            _ => {}
        }
        waiting.extend(ty.parts());
    }
    owners
}
