//! Types as they are written in source.

use rustc_hash::FxHashMap;

use super::{Bound, Con, Node, Ty, Types};
use crate::host::Name;
use crate::typed::{AdtId, Definitions, ShapeId};

pub type Aliases = FxHashMap<ShapeId, Vec<(Name, Ty)>>;

/// Prints the types of one message, so that a variable has one name throughout.
pub struct Printer<'a> {
    types: &'a mut Types,
    definitions: &'a Definitions,
    variables: FxHashMap<Ty, String>,
    /// Puts the module before each declared type, for two types that would otherwise look the same.
    pub qualified: bool,
    /// Names to show in place of the record types that they stand for.
    pub aliases: Option<&'a Aliases>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Place {
    Alone,
    BeforeArrow,
    Argument,
}

const LONGEST: usize = 400;

impl<'a> Printer<'a> {
    pub fn new(types: &'a mut Types, definitions: &'a Definitions) -> Self {
        Self { types, definitions, variables: FxHashMap::default(), qualified: false, aliases: None }
    }

    pub fn print(&mut self, ty: Ty) -> String {
        self.print_at(ty, Place::Alone)
    }

    /// In parentheses if it needs them after a constructor or class.
    pub fn argument(&mut self, ty: Ty) -> String {
        self.print_at(ty, Place::Argument)
    }

    /// For a sentence: "an i32", "a function `a -> a`".
    pub fn noun(&mut self, ty: Ty) -> String {
        let text = self.print(ty);
        match self.types.node(ty) {
            Node::Var { bound: Bound::Integer, .. } => "an integer".into(),
            Node::Var { bound: Bound::Float, .. } => "a float".into(),
            Node::Con { con: Con::Function, .. } => format!("a function `{text}`"),
            Node::Con { con: Con::Tuple, args, .. } if args.len() > 0 => format!("a tuple `{text}`"),
            Node::Con { con: Con::Record(_), .. } => format!("a record `{text}`"),
            Node::Con { con: Con::Adt(_) | Con::Primitive(_), .. } => {
                let an = text.starts_with(['A', 'E', 'I', 'O', 'a', 'e', 'i', 'o'])
                    || text == "f32"
                    || text == "f64";
                let text = if text.contains(' ') { format!("`{text}`") } else { text };
                format!("{} {text}", if an { "an" } else { "a" })
            }
            _ => format!("`{text}`"),
        }
    }

    fn print_at(&mut self, ty: Ty, place: Place) -> String {
        let mut text = String::new();
        self.write(&mut text, ty, place);
        if text.len() > LONGEST {
            text.truncate(text.floor_char_boundary(LONGEST));
            text.push_str("...");
        }
        text
    }

    fn write(&mut self, out: &mut String, ty: Ty, place: Place) {
        if out.len() > LONGEST {
            return;
        }
        let (ty, node) = self.types.resolve(ty);
        let (con, args) = match node {
            Node::Con { con, args, .. } => (con, self.types.items(args).to_vec()),
            Node::Apply(head, args) => {
                let (head, args) = (self.print(head), self.types.items(args).to_vec());
                return self.application(out, &head, &args, place);
            }
            Node::Var { bound, .. } | Node::Param { bound, .. } => return self.variable(out, ty, bound),
            Node::Link(_) => return,
        };
        match (con, &args[..]) {
            (Con::Primitive(primitive), _) => out.push_str(primitive.name()),
            (Con::Function, [from, to]) => {
                out.extend((place > Place::Alone).then_some('('));
                self.write(out, *from, Place::BeforeArrow);
                out.push_str(" -> ");
                self.write(out, *to, Place::Alone);
                out.extend((place > Place::Alone).then_some(')'));
            }
            (Con::Tuple, _) => {
                self.listed(out, "(", &args, |_| String::new(), if args.len() == 1 { ",)" } else { ")" })
            }
            (Con::Record(_), []) => out.push_str("{}"),
            (Con::Record(shape), _) if let Some(name) = self.alias(shape, ty) => out.push_str(name),
            (Con::Record(shape), _) => {
                let names = &self.definitions[shape];
                self.listed(out, "{ ", &args, |at| format!("{}: ", as_key(&names[at])), " }");
            }
            (Con::Adt(AdtId::RESULT), [err, ok]) => self.application(out, "Result", &[*ok, *err], place),
            (Con::Adt(adt), _) => {
                let name = &self.definitions[adt].name;
                let module = if self.qualified && !adt.is_container() { &name.module } else { "" };
                let dot = if module.is_empty() { "" } else { "." };
                self.application(out, &format!("{module}{dot}{}", name.name), &args, place);
            }
            _ => out.push('_'),
        }
    }

    /// A record type with several names is written out, since any one of them might mislead.
    fn alias(&mut self, shape: ShapeId, record: Ty) -> Option<&'a str> {
        let mut names = self.aliases?.get(&shape)?.iter().filter(|(_, ty)| self.types.same(*ty, record));
        names.next().filter(|_| names.next().is_none()).map(|(name, _)| &**name)
    }

    fn variable(&mut self, out: &mut String, ty: Ty, bound: Bound) {
        match (bound, self.definitions.param_names.get(&ty)) {
            (_, Some(declared)) => out.push_str(declared),
            (Bound::Integer, _) => out.push_str("{integer}"),
            (Bound::Float, _) => out.push_str("{float}"),
            (Bound::Braces(record), _) => self.write(out, record, Place::Alone),
            (Bound::Free, _) => {
                let count = self.variables.len();
                out.push_str(self.variables.entry(ty).or_insert_with(|| match count {
                    0..26 => format!("_{}", char::from(b'a' + count as u8)),
                    _ => format!("_{count}"),
                }));
            }
        }
    }

    fn application(&mut self, out: &mut String, head: &str, args: &[Ty], place: Place) {
        let enclosed = place == Place::Argument && !args.is_empty();
        out.extend(enclosed.then_some('('));
        out.push_str(head);
        for arg in args {
            out.push(' ');
            self.write(out, *arg, Place::Argument);
        }
        out.extend(enclosed.then_some(')'));
    }

    fn listed(
        &mut self,
        out: &mut String,
        open: &str,
        items: &[Ty],
        label: impl Fn(usize) -> String,
        close: &str,
    ) {
        out.push_str(open);
        for (at, item) in items.iter().enumerate() {
            out.extend((at > 0).then_some(", "));
            out.push_str(&label(at));
            self.write(out, *item, Place::Alone);
        }
        out.push_str(close);
    }
}

/// A field's name, in quotes if it needs them.
fn as_key(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if is_plain { name.into() } else { format!("{name:?}") }
}
