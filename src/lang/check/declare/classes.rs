//! Classes and instances.

use std::sync::Arc;

use crate::check::scope::{PRELUDE, Value};
use crate::check::{Checker, error, listed};
use crate::diagnostic::nearest;
use crate::host::Primitive;
use crate::source::Span;
use crate::typed::{
    AdtId, Body, Class, ClassId, Constraint, Define, Function, FunctionId, Instance, Known, Method, MethodId,
    Scheme,
};
use crate::types::{Con, Ty, Variance, primitive_has};
use rex_syntax::ast::{self, path_span};

impl<'a> Checker<'a> {
    pub(super) fn declare_class(&mut self, source: &'a ast::Class<'a>, public: bool) {
        let name = source.name;
        if source.params.is_empty() {
            let help = format!("write `class {} a`", name.text);
            self.report(error(name.span, "a class needs at least one parameter").help(help));
        }
        self.type_variables.clear();
        let params = self.declare_type_variables(source.params, 0, 0);
        let known = Known::named(name.text).filter(|_| self.modules[self.module].is_built_in());
        let (supers, methods, instances) = Default::default();
        let class =
            self.definitions.add(Class { name: name.text.into(), known, params, supers, methods, instances });
        self.define(name, class, public);
        self.declared.classes.push((self.module, class, source));
        let undefined = Arc::new(Scheme::plain(Ty::ERROR));
        for ast::MethodSignature { name, .. } in source.methods {
            let method =
                self.definitions.add(Method { name: name.text.into(), class, scheme: undefined.clone() });
            self.definitions[class].methods.push(method);
            // Programs older than `not` may have a method of that name.
            let in_prelude = self.modules[PRELUDE].own.values.get(name.text).is_some_and(|item| item.public);
            match in_prelude && name.text != "not" {
                true => self.report(error(
                    name.span,
                    format!("a method cannot reuse the prelude's name `{}`", name.text),
                )),
                false => self.define(*name, Value::Method(method), public),
            }
        }
    }

    pub(super) fn define_classes(&mut self) {
        let classes = std::mem::take(&mut self.declared.classes);
        for (module, class, source) in &classes {
            self.module = *module;
            let params = self.definitions[*class].params.clone();
            let subject = if let [only] = params[..] { only } else { self.types.con(Con::Tuple, &params) };
            for (method, signature) in
                self.definitions[*class].methods.clone().into_iter().zip(source.methods)
            {
                self.restore_type_variables(source.params, &params);
                let own = self.declare_type_variables(signature.type_params, params.len(), 0);
                let ty = self.written_type(&signature.ty);
                let constraints = vec![Constraint { class: *class, ty: subject }];
                let scheme = self.scheme([&params[..], &own].concat(), constraints, vec![], ty);
                self.definitions[method].scheme = Arc::new(scheme);
            }
        }
        for (module, class, source) in &classes {
            self.module = *module;
            self.define_superclasses(*class, source);
        }
    }

    fn define_superclasses(&mut self, class: ClassId, source: &ast::Class<'a>) {
        let params = self.definitions[class].params.clone();
        self.restore_type_variables(source.params, &params);
        for written in source.supers {
            let Some(parent) = self.written_constraint(written) else { continue };
            let span = path_span(written.class).to(written.ty.span);
            if params != [parent.ty] {
                let message = "a superclass must be applied to exactly the one parameter of its class";
                self.report(error(span, message));
            } else if self.with_superclasses(vec![parent]).iter().any(|above| above.class == class) {
                self.report(error(span, format!("`{}` would be its own superclass", source.name.text)));
            } else {
                self.definitions[class].supers.push(parent.class);
            }
        }
    }

    /// These constraints, and all that follow from them.
    pub(in crate::check) fn with_superclasses(
        &mut self,
        mut constraints: Vec<Constraint>,
    ) -> Vec<Constraint> {
        let mut next = 0;
        while let Some(&Constraint { class, ty }) = constraints.get(next) {
            for parent in &self.definitions[class].supers {
                if !constraints
                    .iter()
                    .any(|known| !self.types.step() || (known.class, known.ty) == (*parent, ty))
                {
                    constraints.push(Constraint { class: *parent, ty });
                }
            }
            next += 1;
        }
        constraints
    }

    pub(super) fn declare_instance(&mut self, source: &'a ast::Instance<'a>) {
        self.type_variables.clear();
        let params = self.declare_type_variables(source.type_params, 0, 0);
        let Some(Constraint { class, ty: head }) = self.written_constraint(&source.head) else { return };
        let context = self.constraints_on(head, source.context);
        let span = path_span(source.head.class).to(source.head.ty.span);
        let built_in = self.modules[self.module].is_built_in();
        let is_fallback = built_in
            && matches!(
                (self.definitions[class].known, self.types.as_con(head)),
                (Some(Known::Eq | Known::Show), Some((Con::Adt(AdtId::DICT), _)))
                    | (Some(Known::Ord), Some((Con::Adt(AdtId::LIST), _)))
            );
        let mut instance = Instance { params, head, context, methods: vec![], is_fallback, span };
        if !built_in {
            if !source.is_damaged {
                self.check_method_names(class, source, span);
            }
            if let Some(Known::Numeric | Known::Json) = self.definitions[class].known {
                let message = format!("the instances of `{}` are built in", self.definitions[class].name);
                return self.report(error(span, message));
            }
            // A literal in generic code could otherwise be asked to be one of the program's own types.
            self.needs_specialising |=
                matches!(self.definitions[class].known, Some(Known::Integral | Known::Field));
        }
        for method in self.definitions[class].methods.clone() {
            let body = source.methods.iter().find(|body| body.name.text == &*self.definitions[method].name);
            self.restore_type_variables(source.type_params, &instance.params);
            let function = body.map(|body| self.declare_method_body(&instance, method, body));
            instance.methods.extend(function);
        }
        if head != Ty::ERROR {
            self.add_instance(class, instance, !built_in);
        }
    }

    fn check_method_names(&mut self, class: ClassId, source: &ast::Instance<'a>, span: Span) {
        self.forbid_repeats("method", source.methods.iter().map(|body| body.name));
        let Class { name: class, methods, .. } = &self.definitions[class];
        let (class, names): (_, Vec<_>) =
            (class.clone(), methods.iter().map(|it| self.definitions[*it].name.clone()).collect());
        let names = || names.iter().map(|name| &**name);
        for body in source.methods.iter().filter(|body| names().all(|name| name != body.name.text)) {
            let message = format!("`{class}` has no method `{}`", body.name.text);
            self.report(
                error(body.name.span, message).respell(body.name.span, nearest(body.name.text, names())),
            );
        }
        let missing: Vec<_> =
            names().filter(|name| source.methods.iter().all(|it| it.name.text != *name)).collect();
        if !missing.is_empty() {
            self.report(error(span, format!("this instance of `{class}` lacks {}", listed(missing))));
        }
    }

    fn declare_method_body(
        &mut self,
        instance: &Instance,
        method: MethodId,
        source: &'a ast::MethodBody<'a>,
    ) -> FunctionId {
        let Method { class, scheme: declared, name } = &self.definitions[method];
        let (class_params, declared, name) =
            (self.definitions[*class].params.len(), declared.clone(), name.clone());
        self.note_mention(source.name, Value::Method(method));
        let mut args = match self.types.as_con(instance.head) {
            Some((Con::Tuple, items)) if class_params > 1 => self.types.items(items).to_vec(),
            _ => vec![instance.head; class_params],
        };
        // The method's own variables are abstract in its body, under the names that the body gives them.
        let named = self.declare_type_variables(source.type_params, instance.params.len(), 0);
        let own = declared.params[class_params..].iter().enumerate();
        args.extend(own.map(|(at, declared)| *named.get(at).unwrap_or(declared)));
        let ty = self.types.substitute(declared.ty, &declared.params, &args);
        if let Some(written) = source.ty {
            self.check_method_annotation(written, &named, &declared.params[class_params..], ty);
        }
        let scheme = Arc::new(self.scheme(instance.params.clone(), instance.context.clone(), vec![], ty));
        let built_in = self.modules[self.module].is_built_in();
        let id = self.definitions.add(Function {
            name,
            span: source.name.span,
            built_in,
            scheme,
            body: Body::Unchecked,
        });
        self.defer_body(id, &source.body, instance.span, instance.context.clone(), true);
        if built_in {
            self.declared.built_in_bodies.entry(method).or_default().push(id);
        }
        id
    }

    fn check_method_annotation(&mut self, written: &ast::Type<'a>, named: &[Ty], declared: &[Ty], ty: Ty) {
        let annotated = self.written_type(written);
        // With several variables the annotation may list them in another order than the class does.
        let agrees = match named.len().max(declared.len()) {
            0 | 1 => self.types.unify(ty, annotated, Variance::Equal).is_ok(),
            _ => self.types.may_unify(ty, annotated),
        };
        if !agrees {
            let message = format!("in this instance the method has the type `{}`", self.print(ty));
            self.report(error(written.span, message).here("but this says otherwise"));
        }
    }

    pub(super) fn add_instance(&mut self, class: ClassId, instance: Instance, may_overlap: bool) {
        let head = self.types.as_con(instance.head).map(|(con, _)| con);
        if may_overlap && let Some(other) = self.overlapping(class, head, &instance) {
            let (head, class) = (self.printer().argument(instance.head), &self.definitions[class].name);
            let overlap = error(instance.span, format!("`{class} {head}` overlaps another instance"));
            return self.report(match other.filter(|other| !self.sources.file(*other).built_in) {
                Some(other) => overlap.label(other, "some types would fit this one too"),
                None => overlap.note("the other one is built in"),
            });
        }
        let id = self.definitions.add(instance);
        self.definitions[class].instances.entry(head).or_default().push(id);
    }

    /// An instance whose head unifies with this one's, and its place if it has one.
    fn overlapping(
        &mut self,
        class: ClassId,
        head: Option<Con>,
        instance: &Instance,
    ) -> Option<Option<Span>> {
        let class = &self.definitions[class];
        let mut primitives =
            Primitive::ALL.iter().map(|(it, _)| *it).filter(|it| primitive_has(class.known, *it));
        let is_variable = instance.params.contains(&instance.head);
        if primitives.any(|it| is_variable || head == Some(Con::Primitive(it))) {
            return Some(None);
        }
        let mut others: Vec<_> = match head {
            Some(_) => class.instances_for(head).collect(),
            None => class.instances.values().flatten().copied().collect(),
        };
        others.sort_unstable();
        let overlaps = |other: &&Instance| {
            let [a, b] = [instance, other].map(|it| {
                let vars = self.types.instantiate(&it.params, 1);
                self.types.substitute(it.head, &it.params, &vars)
            });
            !other.is_fallback && self.types.unify(a, b, Variance::Equal).is_ok()
        };
        others.into_iter().map(|id| &self.definitions[id]).find(overlaps).map(|other| Some(other.span))
    }

    /// An instance need not come with its superclasses'. If one does not, uses must be checked one by one.
    pub(super) fn check_superclass_instances(&mut self) {
        for class in (0..self.definitions.classes.len() as u32).map(ClassId) {
            let Class { supers, instances, .. } = &self.definitions[class];
            let pairs =
                supers.iter().flat_map(|parent| instances.values().flatten().map(|it| (*parent, *it)));
            for (class, id) in pairs.collect::<Vec<_>>() {
                let Instance { head: ty, context, span, .. } = &self.definitions[id];
                if !self.sources.file(*span).built_in {
                    self.needs_specialising |=
                        !self.follows_from(context.clone(), Constraint { class, ty: *ty });
                }
            }
        }
    }
}
