//! `--out`: the stored objects in a result, as files named after their places in it.

use std::path::Path;

use rex_lang::host::{Adts, Data, Name, Type};
use rex_store::{Batch, Entry, EntryKind, ExportOptions, Hash, Store, Tree};

use super::{Artifact, extension};
use crate::error::Result;
use crate::output;
use crate::progress::Progress;
use crate::units::count;

/// Leaves room, within the 255 bytes of a file's name, for a number and an extension.
const LONGEST_STEM: usize = 230;

enum Node {
    /// An object, and the name of its type.
    Object(Entry, Option<Name>),
    Folder(Vec<(String, Node)>),
}

pub fn write(
    store: &Store,
    result: &Data,
    ty: &Type,
    adts: &Adts,
    folder: &Path,
    force: bool,
    progress: &Progress,
) -> Result<()> {
    let mut layout = Layout { store, adts, objects: 0 };
    let Some(node) = layout.node(result, ty)? else {
        if !matches!(result, Data::Result(Err(_))) {
            output::tell("warning", "the result holds no files, so --out wrote nothing");
        }
        return Ok(());
    };
    let root = match node {
        Node::Object(Entry { kind: EntryKind::Blob, .. }, _) => Node::Folder(vec![("result".into(), node)]),
        folder => folder,
    };
    let batch = store.batch();
    let root = layout.put(&batch, root)?;
    batch.commit()?;
    let options = ExportOptions { force, guard_hidden: true, ..ExportOptions::default() };
    let export =
        || crate::commands::store::interruptible(store).export(root.kind, &root.hash, folder, &options);
    progress.metered(format!("writing {}", folder.display()), &options.meter, export)?;
    progress.remark(format_args!("wrote {} to {}", count(layout.objects, "result"), folder.display()));
    Ok(())
}

struct Layout<'a> {
    store: &'a Store,
    adts: &'a Adts,
    objects: usize,
}

impl Layout<'_> {
    /// `None` for a value that holds no stored object.
    fn node(&mut self, data: &Data, ty: &Type) -> Result<Option<Node>> {
        match (data, ty) {
            // A hash on its own may be only a digest.
            (Data::Hash(hash), _) if self.store.contains(&(*hash).into())? => {
                self.object((*hash).into(), None, false)
            }
            (Data::Option(Some(value)), Type::Option(ty))
            | (Data::Result(Ok(value)), Type::Result(ty, _))
            | (Data::Result(Err(value)), Type::Result(_, ty)) => self.node(value, ty),
            (Data::List(items), Type::List(ty)) => self.numbered(items, std::iter::repeat(&**ty)),
            (Data::Tuple(items), Type::Tuple(types)) => self.numbered(items, types.iter()).map(unwrap_only),
            (Data::Dict(entries), Type::Dict(ty)) => {
                self.folder(entries.iter().map(|(key, it)| (key.clone(), it, &**ty)))
            }
            (Data::Record(values), Type::Record(fields)) => {
                self.folder(values.iter().filter_map(|(name, value)| {
                    Some((name.to_string(), value, &fields.iter().find(|field| field.name == *name)?.ty))
                }))
            }
            (Data::Variant(name, values), _) => self.variant(name, values, ty),
            _ => Ok(None),
        }
    }

    fn variant(&mut self, name: &Name, values: &[Data], ty: &Type) -> Result<Option<Node>> {
        let (Type::Adt(adt, arguments), adts) = (ty, self.adts) else { return Ok(None) };
        let variants = adts.variants(adt, arguments).unwrap_or_default();
        let Some(variant) = variants.iter().find(|variant| variant.name == *name) else { return Ok(None) };
        let before = self.objects;
        let node = unwrap_only(self.numbered(values, variant.args.iter())?);
        if let (Some(artifact), [Data::Record(fields)]) = (Artifact::of(ty, adts), values)
            && let Some((_, Data::Hash(hash))) = fields.iter().find(|(field, _)| &**field == "content")
            && self.objects <= before + 1
        {
            self.objects = before;
            return self.object((*hash).into(), Some(adt.name.clone()), artifact.is_file);
        }
        // A tool's wrapper, such as `PdfOutput`, adds nothing to the name that the workflow gave it.
        let is_wrapper = adt.module.starts_with("tools.") && matches!(&variant.args[..], [Type::Record(_)]);
        Ok(if is_wrapper && self.has_one_place(&variant.args[0]) { unwrap_only(node) } else { node })
    }

    /// Whether only one field of a record could hold objects, so that names never depend on the values.
    fn has_one_place(&self, record: &Type) -> bool {
        let Type::Record(fields) = record else { return false };
        fields.iter().filter(|field| self.may_hold_objects(&field.ty, &mut vec![])).count() == 1
    }

    fn may_hold_objects<'t>(&'t self, ty: &'t Type, seen: &mut Vec<&'t Type>) -> bool {
        if seen.contains(&ty) {
            return false;
        }
        seen.push(ty);
        let parts: Vec<&Type> = match ty {
            Type::Primitive(primitive) => return *primitive == rex_lang::host::Primitive::Hash,
            Type::List(item) | Type::Option(item) | Type::Dict(item) => vec![item],
            Type::Result(ok, err) => vec![ok, err],
            Type::Tuple(items) => items.iter().collect(),
            Type::Record(fields) => fields.iter().map(|field| &field.ty).collect(),
            Type::Adt(name, arguments) => {
                let variants = self.adts.get(name).into_iter().flat_map(|adt| &adt.variants);
                variants.flat_map(|variant| &variant.args).chain(arguments).collect()
            }
            Type::Param(_) | Type::Opaque(_) => vec![],
        };
        parts.into_iter().any(|part| self.may_hold_objects(part, seen))
    }

    fn object(&mut self, hash: Hash, type_name: Option<Name>, is_file: bool) -> Result<Option<Node>> {
        let kind = if is_file { EntryKind::Blob } else { self.store.kind_of(&hash)? };
        self.objects += 1;
        Ok(Some(Node::Object(self.store.entry(kind, &hash)?, type_name)))
    }

    /// Numbers count from 1, and are padded so that names sort in order.
    fn numbered<'t>(
        &mut self,
        items: &'t [Data],
        types: impl Iterator<Item = &'t Type>,
    ) -> Result<Option<Node>> {
        let width = items.len().to_string().len();
        self.folder(
            items
                .iter()
                .zip(types)
                .zip(1..)
                .map(|((item, ty), number)| (format!("{number:0width$}"), item, ty)),
        )
    }

    fn folder<'t>(
        &mut self,
        parts: impl Iterator<Item = (String, &'t Data, &'t Type)>,
    ) -> Result<Option<Node>> {
        let mut children = vec![];
        for (name, data, ty) in parts {
            children.extend(self.node(data, ty)?.map(|node| (name, node)));
        }
        Ok((!children.is_empty()).then_some(Node::Folder(children)))
    }

    fn put(&self, batch: &Batch, node: Node) -> Result<Entry> {
        let children = match node {
            Node::Object(entry, _) => return Ok(entry),
            Node::Folder(children) => children,
        };
        let (mut tree, mut repeats) = (Tree::new(), 1);
        for (name, child) in children {
            let name = harmless(&name);
            let (stem, suffix) = match &child {
                Node::Object(Entry { kind: EntryKind::Blob, hash, .. }, type_name) => {
                    extension::complete(&name, type_name.as_deref(), self.store.open(hash)?)?
                }
                _ => (&*name, String::new()),
            };
            let stem = &stem[..stem.floor_char_boundary(LONGEST_STEM)];
            let mut name = format!("{stem}{suffix}");
            while tree.contains_key(&name) {
                repeats += 1;
                name = format!("{stem}-{repeats}{suffix}");
            }
            tree.insert(name, self.put(batch, child)?);
        }
        Ok(batch.put_tree(&tree)?)
    }
}

/// The one thing in a folder, in place of the folder.
fn unwrap_only(node: Option<Node>) -> Option<Node> {
    match node {
        Some(Node::Folder(mut children)) if children.len() == 1 => children.pop().map(|(_, only)| only),
        other => other,
    }
}

/// A key is the workflow's text. As a name it must not leave the folder, hide, or drive a terminal.
fn harmless(key: &str) -> String {
    let name = key.replace(|it: char| it == '/' || it.is_control(), "_");
    if name.is_empty() || name.starts_with('.') { format!("_{name}") } else { name }
}
