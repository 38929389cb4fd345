//! Finding what a name calls at particular types, and calling it with any number of arguments.

use super::Lowering;
use crate::compile::Job;
use crate::compile::ir::{Ir, Lambda, Node, Pattern, Target};
use crate::host::Primitive;
use crate::typed::{Body, ClassId, Constructor, ExprId, ExprKind, FunctionId, Known, MethodId};
use crate::types::{Con, Printer, Reflector, Selection, Ty};
use crate::value::{Kind, Result, Stop};
use crate::vm::convert::{self, Signature};
use crate::vm::natives::{native, tuple_argument, type_argument, typed_native};

#[derive(Clone, Copy)]
pub struct Callee<'p, 'i> {
    pub arity: usize,
    pub action: Action<'p, 'i>,
}

#[derive(Clone, Copy)]
pub enum Action<'p, 'i> {
    /// With leading arguments that the program does not write.
    Call(Target, &'i [Node<'i>]),
    /// A body, at these types.
    Inline(FunctionId, ExprId, &'i [Ty]),
    Construct(Constructor),
    /// A prelude method at a primitive type.
    Primitive(&'p str, Primitive),
    /// A prelude method that is worked out part by part.
    Structural(&'p str, Ty),
    Not,
    Push,
    /// The same whatever the arguments.
    Value(Node<'i>),
}

impl<'p, 'i> Lowering<'_, 'p, 'i> {
    pub fn apply(&mut self, callee: ExprId, args: &[ExprId]) -> Result<Node<'i>> {
        if let (ExprKind::Constructor(constructor), [record]) = (&self.definitions[callee].kind, args)
            && let (Some(_), ExprKind::Braces(_, fields, _)) =
                (self.definitions[*constructor].shape, &self.definitions[*record].kind)
        {
            let fields = self.exprs(fields)?;
            return Ok(self.node(Ir::Make(Kind(constructor.tag), fields)));
        }
        let callee = match self.named_callee(callee)? {
            Some(callee) => callee,
            None => Callee { arity: 0, action: Action::Value(self.expr(callee)?) },
        };
        let args = self.exprs(args)?;
        self.call(callee, args)
    }

    fn named_callee(&mut self, expr: ExprId) -> Result<Option<Callee<'p, 'i>>> {
        Ok(Some(match self.definitions[expr].kind {
            ExprKind::Function(id, args) => {
                let key = self.key_of_use(&self.definitions[id].scheme, args);
                self.function_callee(id, key)?
            }
            ExprKind::Method(id, args) => {
                let scheme = &self.definitions[id].scheme;
                let args = self.compiler.types.items(args).to_vec();
                let subject = self.compiler.types.substitute(scheme.constraints[0].ty, &scheme.params, &args);
                self.method_callee(id, subject)?
            }
            ExprKind::Constructor(it) => {
                Callee { arity: self.definitions[it].args.len(), action: Action::Construct(it) }
            }
            _ => return Ok(None),
        }))
    }

    fn arrows(&mut self, mut ty: Ty) -> (Vec<Ty>, Ty) {
        let mut params = vec![];
        while let Some((from, to)) = self.compiler.types.as_function(ty) {
            params.push(from);
            ty = to;
        }
        (params, ty)
    }

    pub fn function_callee(&mut self, id: FunctionId, key: Vec<Ty>) -> Result<Callee<'p, 'i>> {
        let function = &self.definitions[id];
        let (arity, action) = match &function.body {
            Body::Expr(body) | Body::Inline(body) => return self.defined_callee(id, *body, key),
            Body::Native if &*function.name == "not" => (1, Action::Not),
            Body::Native if &*function.name == "list_push" => (2, Action::Push),
            Body::Native => {
                let arity = self.arrows(function.scheme.ty).0.len();
                let Some(index) = native(&function.name) else {
                    let target = match &*function.name {
                        "tell_trace" => convert::Target::Trace,
                        "tell_warning" => convert::Target::Warning,
                        name => convert::Target::BuiltIn(typed_native(name).ok_or_else(Stop::ill_typed)?),
                    };
                    return Ok(Callee { arity, action: self.host_action(id, key, arity, target) });
                };
                let constrained = key.iter().zip(&function.scheme.matters).filter(|(_, matters)| **matters);
                let types: Vec<_> = constrained.map(|(ty, _)| self.described(*ty)).collect();
                let types =
                    self.arena.alloc_slice_fill_iter(types.into_iter().map(|it| self.node(Ir::Small(it))));
                (arity, Action::Call(Target::Native(index), types))
            }
            Body::Host(module, index) => {
                let arity = module.functions[*index].params.len();
                (arity, self.host_action(id, key, arity, convert::Target::Module(module.clone(), *index)))
            }
            Body::Constant(data) => {
                let mut reflector = Reflector::new(&mut self.compiler.types, self.definitions);
                let ty = reflector.describe(function.scheme.ty);
                let value = convert::to_value(data.clone(), &ty, &reflector.finish())?;
                (0, Action::Value(self.constant(value)))
            }
            Body::Unchecked | Body::Absent => return Err(Stop::ill_typed()),
        };
        Ok(Callee { arity, action })
    }

    /// The leading argument that tells a native of `ty`.
    fn described(&mut self, ty: Ty) -> i64 {
        let (types, definitions) = (&mut self.compiler.types, self.definitions);
        let Some((Con::Tuple, parts)) = types.as_con(ty) else {
            return type_argument(types.as_primitive(ty));
        };
        // A program may give a tuple an order or an equality of its own.
        let mut comparisons = (0..definitions.classes.len() as u32)
            .map(ClassId)
            .filter(|class| matches!(definitions[*class].known, Some(Known::Eq | Known::Ord)));
        let is_plain =
            comparisons.all(|class| matches!(types.select(definitions, class, ty), Selection::Structural));
        let parts: Option<Vec<_>> =
            (0..parts.len()).map(|at| types.as_primitive(types.item(parts, at))).collect();
        parts.filter(|_| is_plain).and_then(|parts| tuple_argument(&parts)).unwrap_or(type_argument(None))
    }

    fn defined_callee(&mut self, id: FunctionId, body: ExprId, key: Vec<Ty>) -> Result<Callee<'p, 'i>> {
        let function = &self.definitions[id];
        // A built-in method that is only another function's name needs no routine of its own.
        if function.built_in
            && let Some(callee) = self.at_types(&function.scheme.params, &key, |it| it.named_callee(body))?
        {
            return Ok(callee);
        }
        let (mut arity, mut inner) = (0, body);
        while let ExprKind::Lambda(params, body) = &self.definitions[inner].kind {
            (arity, inner) = (arity + params.len(), *body);
        }
        if matches!(function.body, Body::Inline(_)) && !self.inlined.contains(&id) {
            return Ok(Callee { arity, action: Action::Inline(id, body, self.slice(&key)) });
        }
        let stays = function.built_in && !self.built_in;
        let routine = self.compiler.routine(Job::Function(id, key), arity);
        Ok(Callee { arity, action: Action::Call(Target::Routine { routine, stays }, &[]) })
    }

    fn host_action(
        &mut self,
        id: FunctionId,
        key: Vec<Ty>,
        arity: usize,
        target: convert::Target,
    ) -> Action<'p, 'i> {
        let known = self.compiler.host_functions.get(&(id, key.clone())).copied();
        let index = known.unwrap_or_else(|| {
            let scheme = &self.definitions[id].scheme;
            let ty = self.compiler.types.substitute(scheme.ty, &scheme.params, &key);
            let (mut params, mut result) = (vec![], ty);
            while let Some((from, to)) =
                self.compiler.types.as_function(result).filter(|_| params.len() < arity)
            {
                params.push(from);
                result = to;
            }
            let mut reflector = Reflector::new(&mut self.compiler.types, self.definitions);
            let (params, result) =
                (params.into_iter().map(|ty| reflector.describe(ty)).collect(), reflector.describe(result));
            self.compiler.code.host_function(Signature::new(target, params, result, reflector.finish()))
        });
        self.compiler.host_functions.insert((id, key), index);
        Action::Call(Target::Host(index), &[])
    }

    pub fn method_callee(&mut self, id: MethodId, subject: Ty) -> Result<Callee<'p, 'i>> {
        let (method, subject) = (&self.definitions[id], self.concrete(subject));
        let class = &self.definitions[method.class];
        let arity = self.arrows(method.scheme.ty).0.len();
        let selection = match self.compiler.types.select(self.definitions, method.class, subject) {
            Selection::AsDict if let Ok(dict) = self.compiler.types.record_as_dict(subject, 0) => {
                return self.method_callee(id, dict);
            }
            selection => selection,
        };
        let action = match selection {
            Selection::Primitive(primitive) => Action::Primitive(&method.name, primitive),
            Selection::Structural => Action::Structural(&method.name, subject),
            Selection::Instance(instance, args) => {
                let position = class.methods.iter().position(|it| *it == id).ok_or_else(Stop::ill_typed)?;
                let function = self.definitions[instance].methods[position];
                let key = self.key(&self.definitions[function].scheme, &args);
                return self.function_callee(function, key);
            }
            // The checker leaves a type undecided only where no value of it can reach the method.
            _ if subject == Ty::UNKNOWN => {
                Action::Value(self.failure("internal type error: a method of no type was called")?)
            }
            _ => {
                let ty = Printer::new(&mut self.compiler.types, self.definitions).argument(subject);
                Action::Value(self.fault(format!(
                    "`{}` is used here at a type with no instance `{} {ty}`",
                    method.name, class.name
                ))?)
            }
        };
        Ok(Callee { arity, action })
    }

    pub fn call(&mut self, callee: Callee<'p, 'i>, args: &'i [Node<'i>]) -> Result<Node<'i>> {
        if let Some((own, rest)) = args.split_at_checked(callee.arity) {
            let result = self.perform(callee.action, own)?;
            return Ok(self.call_value(result, rest));
        }
        if let (Action::Call(Target::Routine { routine, stays: false }, _), []) = (callee.action, args) {
            return Ok(self.node(Ir::Small(routine.into())));
        }
        // The lambda has this place in the source, so a failure inside the callee is blamed on it.
        let (variables, mentions) = self.parameters(callee.arity);
        let lambda =
            Lambda { params: &variables[args.len()..], body: self.perform(callee.action, mentions)? };
        Ok(self.binding(variables, args, self.node(Ir::Lambda(self.arena.alloc(lambda)))))
    }

    pub fn binding(&self, variables: &[u32], values: &[Node<'i>], body: Node<'i>) -> Node<'i> {
        let bindings =
            variables.iter().zip(values).map(|(variable, value)| (Pattern::Bind(*variable), *value));
        self.node(Ir::Let(self.arena.alloc_slice_fill_iter(bindings), self.arena.alloc(body)))
    }

    pub fn call_value(&self, function: Node<'i>, args: &[Node<'i>]) -> Node<'i> {
        let takes_them =
            |routine| self.compiler.code.entry(routine).is_some_and(|it| it.arity as usize == args.len());
        match function.ir {
            _ if args.is_empty() => function,
            Ir::Lambda(Lambda { params, body }) if params.len() == args.len() => {
                self.binding(params, args, *body)
            }
            Ir::Small(routine) if takes_them(routine as u32) => self
                .node(Ir::Call(Target::Routine { routine: routine as u32, stays: false }, self.slice(args))),
            _ => self.node(Ir::CallValue(self.slice(&[&[function], args].concat()))),
        }
    }

    fn perform(&mut self, action: Action<'p, 'i>, args: &'i [Node<'i>]) -> Result<Node<'i>> {
        let ir = match (action, args) {
            (Action::Call(Target::Native(index), []), _) => return self.native_call(index, args),
            (Action::Call(target, []), _) => Ir::Call(target, args),
            (Action::Call(target, leading), _) => Ir::Call(target, self.slice(&[leading, args].concat())),
            (Action::Inline(id, body, types), _) => {
                self.inlined.push(id);
                let node =
                    self.at_types(&self.definitions[id].scheme.params, types, |it| it.inline(body, args));
                self.inlined.pop();
                return node;
            }
            (Action::Construct(Constructor::CONS), [head, tail]) => {
                Ir::Cons(self.arena.alloc([*head, *tail]))
            }
            (Action::Construct(it), [_]) if self.definitions[it].shape.is_some() => {
                let (record, mention) = self.parameters(1);
                let count = self.definitions[it].slots.len();
                let fields = self
                    .arena
                    .alloc_slice_fill_with(count, |at| self.node(Ir::Field(&mention[0], at as u32)));
                return Ok(self.binding(record, args, self.node(Ir::Make(Kind(it.tag), fields))));
            }
            (Action::Construct(it), _) => Ir::Make(Kind(it.tag), args),
            (Action::Primitive(method, primitive), _) => {
                return self.primitive_method(method, primitive, args);
            }
            (Action::Structural(method, ty), _) => return self.structural_method(method, ty, args),
            (Action::Push, _) => Ir::Push(self.arena.alloc([args[0], args[1]])),
            (Action::Not, _) => return Ok(self.not(args[0])),
            (Action::Value(value), []) => return Ok(value),
            (Action::Value(value), _) => {
                let (unused, _) = self.parameters(args.len());
                return Ok(self.binding(unused, args, value));
            }
        };
        Ok(self.node(ir))
    }
}
