//! Literals: numbers, lists, records and dictionaries.

use super::Lowering;
use crate::compile::ir::{Ir, Node, Nodes};
use crate::host::Primitive;
use crate::typed::{AdtId, ExprId, Literal, ShapeId};
use crate::types::{Con, Ty};
use crate::value::{Kind, Result, Stop, Value};

/// A longer list literal is built in parts, which keeps the frame small.
const LIST_IN_REGISTERS: usize = 32;

impl<'i> Lowering<'_, '_, 'i> {
    pub fn literal(&mut self, literal: &Literal) -> Result<(Node<'i>, Primitive)> {
        let (Literal::Integer(_, ty) | Literal::Float(_, ty)) = *literal else {
            return Ok(match literal {
                Literal::Bool(value) => (self.constant(Value::bool(*value)), Primitive::Bool),
                Literal::Char(value) => (self.node(Ir::Small(*value as i64)), Primitive::Char),
                Literal::String(text) => (self.text(text)?, Primitive::String),
                _ => return Err(Stop::ill_typed()),
            });
        };
        let ty = self.concrete(ty);
        let Some(primitive) = self.compiler.types.as_primitive(ty) else {
            return Ok((
                self.fault("a literal can only have a built-in number type".into())?,
                Primitive::I64,
            ));
        };
        let node = match (literal, literal.range_fault(primitive)) {
            (Literal::Integer(value, _), None) => self.constant(Value::integer(*value)),
            (Literal::Float(value, _), None) => {
                self.constant(Value::rounded(*value, primitive == Primitive::F32))
            }
            (_, fault) => self.fault(fault.unwrap_or_default())?,
        };
        Ok((node, primitive))
    }

    pub fn list(&mut self, items: Nodes<'i>) -> Result<Node<'i>> {
        let constant = |item: &Node<'i>| match item.ir {
            Ir::Small(value) => Some(Value::small(value)),
            Ir::Constant(index) => Some(self.compiler.code.constants[index as usize].clone()),
            _ => None,
        };
        if let Some(values) = items.iter().map(constant).collect::<Option<Vec<_>>>() {
            return Ok(self.constant(Value::list(values.into_iter())?));
        }
        match items.len() {
            ..=2 => Ok(items
                .iter()
                .rfold(self.small(0), |tail, head| self.node(Ir::Cons(self.arena.alloc([*head, tail]))))),
            3..=LIST_IN_REGISTERS => self.native("list_of", items),
            _ => {
                let parts = items
                    .chunks(LIST_IN_REGISTERS)
                    .map(|part| self.list(part))
                    .collect::<Result<Vec<_>>>()?;
                let parts = self.list(self.slice(&parts))?;
                self.native("list_concat", &[parts])
            }
        }
    }

    pub fn braces(&mut self, shape: ShapeId, values: &[ExprId], ty: Ty) -> Result<Node<'i>> {
        let (values, ty) = (self.exprs(values)?, self.concrete(ty));
        if values.is_empty() || !matches!(self.compiler.types.as_con(ty), Some((Con::Adt(AdtId::DICT), _))) {
            return self.record(shape, values);
        }
        let names = &self.definitions[shape];
        let entry = |(name, value): (&crate::host::Name, &Node<'i>)| {
            let pair = [self.text(name)?, *value];
            Ok(self.node(Ir::Make(Kind::TUPLE, self.slice(&pair))))
        };
        let entries = names.iter().zip(values).map(entry).collect::<Result<Vec<_>>>()?;
        let entries = self.list(self.slice(&entries))?;
        self.native("dict_of_entries", &[entries])
    }

    /// A record carries its names, which lets it pass for a `Dict` anywhere.
    pub fn record(&mut self, shape: ShapeId, values: &[Node<'i>]) -> Result<Node<'i>> {
        if values.is_empty() {
            return Ok(self.node(Ir::Small(0)));
        }
        if !self.compiler.field_names.contains_key(&shape) {
            let names = Value::try_list(self.definitions[shape].iter().map(|name| Value::text(name)))?;
            let constant = self.compiler.code.constant(names);
            self.compiler.field_names.insert(shape, constant);
        }
        let names = self.node(Ir::Constant(self.compiler.field_names[&shape]));
        Ok(self.node(Ir::Make(Kind::RECORD, self.slice(&[values, &[names]].concat()))))
    }
}
