//! Where the values of `std.file.File` are, in a type or in data.

use super::{Adts, Data, Step, Type, place};

impl Type {
    pub fn is_file(&self) -> bool {
        matches!(self, Self::Adt(name, _) if &*name.module == "std.file" && &*name.name == "File")
    }
}

impl Adts {
    /// Whether a value of `ty` can hold a `File`.
    pub fn may_hold_files(&self, ty: &Type) -> bool {
        self.reaches(ty, Type::is_file, |_| true)
    }

    /// Whether `ty` leads to a `wanted` type, by way only of those that `may_enter` allows.
    pub fn reaches(&self, ty: &Type, wanted: fn(&Type) -> bool, may_enter: fn(&Type) -> bool) -> bool {
        let (mut pending, mut seen) = (vec![ty], vec![]);
        while let Some(ty) = pending.pop() {
            if wanted(ty) {
                return true;
            } else if !may_enter(ty) {
                continue;
            }
            pending.extend(ty.parts());
            if let Type::Adt(name, _) = ty
                && !seen.contains(&name)
            {
                seen.push(name);
                let variants = self.get(name).into_iter().flat_map(|adt| &adt.variants);
                pending.extend(variants.flat_map(|variant| &variant.args));
            }
        }
        false
    }
}

impl Data {
    /// Each part that stands where the type `ty` has a `File`, with its place in the JSON.
    pub fn files_mut(&mut self, ty: &Type, adts: &Adts) -> Vec<(String, &mut Data)> {
        let mut search = Search { adts, steps: vec![], found: vec![] };
        if adts.may_hold_files(ty) {
            search.visit(self, ty);
        }
        search.found
    }
}

struct Search<'a, 'd> {
    adts: &'a Adts,
    steps: Vec<Step<'d>>,
    found: Vec<(String, &'d mut Data)>,
}

impl<'d> Search<'_, 'd> {
    fn visit(&mut self, data: &'d mut Data, ty: &Type) {
        if ty.is_file() {
            return self.found.push((place(&self.steps), data));
        }
        match (data, ty) {
            (Data::Option(Some(inner)), Type::Option(ty))
            | (Data::Result(Ok(inner)), Type::Result(ty, _))
            | (Data::Result(Err(inner)), Type::Result(_, ty)) => self.visit(inner, ty),
            (Data::List(items), Type::List(ty)) => self.numbered(items, std::iter::repeat(&**ty)),
            (Data::Tuple(items), Type::Tuple(types)) => self.numbered(items, types.iter()),
            (Data::Dict(entries), Type::Dict(ty)) => {
                entries.iter_mut().for_each(|(key, value)| self.enter(Step::Key(key), value, ty));
            }
            (Data::Record(values), Type::Record(fields)) => {
                for (name, value) in values {
                    if let Some(field) = fields.iter().find(|field| field.name == *name) {
                        self.enter(Step::Key(name), value, &field.ty);
                    }
                }
            }
            (Data::Variant(name, values), Type::Adt(adt, arguments)) => {
                let variants = self.adts.variants(adt, arguments).unwrap_or_default();
                let Some(variant) = variants.iter().find(|variant| variant.name == *name) else { return };
                crate::grow_stack(|| match (&mut values[..], &variant.args[..]) {
                    ([only], [ty]) => self.visit(only, ty),
                    (values, types) => self.numbered(values, types.iter()),
                });
            }
            _ => {}
        }
    }

    fn numbered<'t>(&mut self, items: &'d mut [Data], types: impl Iterator<Item = &'t Type>) {
        for (index, (item, ty)) in items.iter_mut().zip(types).enumerate() {
            self.enter(Step::Index(index), item, ty);
        }
    }

    fn enter(&mut self, step: Step<'d>, data: &'d mut Data, ty: &Type) {
        self.steps.push(step);
        self.visit(data, ty);
        self.steps.pop();
    }
}
