//! Where the hashes and artifacts are in a result. A `File` has a name of its own, and does not count here.

use rex_lang::host::{Adts, Data, Name, Primitive, Type};
use rex_store::{Entry, EntryKind, Hash, Store};

use super::Result;
use crate::artifact::Artifact;

/// A part of a result, as far as files go.
pub enum Node {
    Object(Object),
    /// The parts of a value, each under its key, field name or number.
    Folder(Shape, Vec<(String, Node)>),
    /// An `Err` or a `None` where there could have been objects.
    Absent,
    /// A part that could have had objects, and that a failed run never worked out.
    Unfinished,
    /// Any other value without objects.
    Plain,
}

pub struct Object {
    pub entry: Entry,
    /// The name of its type, unless it is a bare hash.
    pub artifact: Option<Name>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    List,
    Keys,
    /// A record, a tuple or the arguments of a variant.
    Fields,
}

impl Node {
    pub fn has_objects(&self) -> bool {
        match self {
            Self::Object(_) => true,
            Self::Folder(_, children) => children.iter().any(|(_, child)| child.has_objects()),
            Self::Absent | Self::Unfinished | Self::Plain => false,
        }
    }

    fn is_unfinished(&self) -> bool {
        match self {
            Self::Folder(_, children) => children.iter().any(|(_, child)| child.is_unfinished()),
            other => matches!(other, Self::Unfinished),
        }
    }

    pub fn is_bare_hash(&self) -> bool {
        matches!(self, Self::Object(Object { artifact: None, .. }))
    }

    /// The one part of a folder that has objects, or else the one that could have had, in place of the folder.
    fn unwrap_only(self) -> Self {
        let Self::Folder(shape, mut children) = self else { return self };
        let has_objects = children.iter().any(|(_, child)| child.has_objects());
        let counts = |child: &Self| match has_objects {
            true => child.has_objects() || child.is_unfinished(),
            false => !matches!(child, Self::Plain),
        };
        match Vec::from_iter((0..children.len()).filter(|index| counts(&children[*index].1)))[..] {
            [only] => children.swap_remove(only).1,
            _ => Self::Folder(shape, children),
        }
    }
}

pub struct Layout<'a> {
    pub store: &'a Store,
    pub adts: &'a Adts,
    /// How many objects have been found.
    pub objects: usize,
    /// The bare hashes that name no stored object.
    pub unstored: Vec<Hash>,
}

impl Layout<'_> {
    /// The folder that a whole result stands for.
    pub fn root(&mut self, result: &Data, ty: &Type) -> Result<Node> {
        Ok(match self.node(result, ty)? {
            Node::Object(file) if file.entry.kind == EntryKind::Blob => {
                Node::Folder(Shape::Fields, vec![("result".into(), Node::Object(file))])
            }
            other => other,
        })
    }

    fn node(&mut self, data: &Data, ty: &Type) -> Result<Node> {
        match (data, ty) {
            _ if ty.is_file() => Ok(Node::Plain),
            (Data::Unfinished, _) if self.may_hold_objects(ty) => Ok(Node::Unfinished),
            (Data::Hash(hash), _) if self.store.contains(&(*hash).into())? => {
                self.object((*hash).into(), None, false)
            }
            // A hash on its own may be only a digest.
            (Data::Hash(hash), _) => {
                self.unstored.push((*hash).into());
                Ok(Node::Plain)
            }
            (Data::Option(Some(value)), Type::Option(ty))
            | (Data::Result(Ok(value)), Type::Result(ty, _)) => self.node(value, ty),
            (Data::Option(None), Type::Option(wanted)) => Ok(self.absent(wanted)),
            (Data::Result(Err(error)), Type::Result(wanted, ty)) => {
                let node = self.node(error, ty)?;
                Ok(if node.has_objects() { node } else { self.absent(wanted) })
            }
            (Data::List(_) | Data::Dict(_), _) if !self.may_hold_objects(ty) => Ok(Node::Plain),
            (Data::List(items), Type::List(ty)) => {
                self.numbered(Shape::List, items, std::iter::repeat(&**ty))
            }
            (Data::Tuple(items), Type::Tuple(types)) => {
                self.numbered(Shape::Fields, items, types.iter()).map(Node::unwrap_only)
            }
            (Data::Dict(entries), Type::Dict(ty)) => {
                self.folder(Shape::Keys, entries.iter().map(|(key, it)| (key.clone(), it, &**ty)))
            }
            (Data::Record(values), Type::Record(fields)) => {
                let parts = values.iter().filter_map(|(name, value)| {
                    Some((name.to_string(), value, &fields.iter().find(|field| field.name == *name)?.ty))
                });
                self.folder(Shape::Fields, parts)
            }
            (Data::Variant(name, values), _) => self.variant(name, values, ty),
            _ => Ok(Node::Plain),
        }
    }

    fn absent(&self, wanted: &Type) -> Node {
        if self.may_hold_objects(wanted) { Node::Absent } else { Node::Plain }
    }

    fn variant(&mut self, name: &Name, values: &[Data], ty: &Type) -> Result<Node> {
        let (Type::Adt(adt, arguments), adts) = (ty, self.adts) else { return Ok(Node::Plain) };
        let variants = adts.variants(adt, arguments).unwrap_or_default();
        let Some(variant) = variants.iter().find(|variant| variant.name == *name) else {
            return Ok(Node::Plain);
        };
        // Such a type says that its hash is a file, even one that the run also holds as a folder.
        if Artifact::of(ty, adts).is_some_and(|artifact| artifact.is_file)
            && let [Data::Record(fields)] = values
            && let [(_, Data::Hash(hash))] = &fields[..]
        {
            return self.object((*hash).into(), Some(adt.name.clone()), true);
        }
        let before = self.objects;
        let node = self.numbered(Shape::Fields, values, variant.args.iter())?.unwrap_only();
        if let (Some(artifact), [Data::Record(fields)]) = (Artifact::of(ty, adts), values)
            && let Some((_, Data::Hash(hash))) = fields.iter().find(|(field, _)| &**field == "content")
            && self.objects <= before + 1
        {
            self.objects = before;
            return self.object((*hash).into(), Some(adt.name.clone()), artifact.is_file);
        }
        // A tool's wrapper, such as `PdfOutput`, adds nothing to the name that the workflow gave it.
        let is_wrapper = adt.module.starts_with("tools.") && matches!(&variant.args[..], [Type::Record(_)]);
        Ok(if is_wrapper && self.has_one_place(&variant.args[0]) { node.unwrap_only() } else { node })
    }

    /// Whether only one field of a record could hold objects, so that names never depend on the values.
    fn has_one_place(&self, record: &Type) -> bool {
        let Type::Record(fields) = record else { return false };
        fields.iter().filter(|field| self.may_hold_objects(&field.ty)).count() == 1
    }

    fn may_hold_objects(&self, ty: &Type) -> bool {
        self.adts.reaches(ty, |ty| *ty == Type::Primitive(Primitive::Hash), |ty| !ty.is_file())
    }

    fn object(&mut self, hash: Hash, artifact: Option<Name>, is_file: bool) -> Result<Node> {
        let kind = if is_file { EntryKind::Blob } else { self.store.kind_of(&hash)? };
        self.objects += 1;
        Ok(Node::Object(Object { entry: self.store.entry(kind, &hash)?, artifact }))
    }

    /// Numbers count from 1, and are padded so that names sort in order.
    fn numbered<'t>(
        &mut self,
        shape: Shape,
        items: &'t [Data],
        types: impl Iterator<Item = &'t Type>,
    ) -> Result<Node> {
        let width = items.len().to_string().len();
        let parts = items.iter().zip(types).zip(1..);
        self.folder(shape, parts.map(|((item, ty), number)| (format!("{number:0width$}"), item, ty)))
    }

    fn folder<'t>(
        &mut self,
        shape: Shape,
        parts: impl Iterator<Item = (String, &'t Data, &'t Type)>,
    ) -> Result<Node> {
        let mut children = vec![];
        for (name, data, ty) in parts {
            children.push((name, self.node(data, ty)?));
        }
        let is_plain =
            shape == Shape::Fields && children.iter().all(|(_, child)| matches!(child, Node::Plain));
        Ok(if is_plain { Node::Plain } else { Node::Folder(shape, children) })
    }
}
