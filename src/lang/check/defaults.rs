//! The defaults of `main`'s parameters. They are data, so that showing or using one runs nothing.

use rex_syntax::ast::TypeKind;

use super::{Checker, error};
use crate::host::{Data, Name, Primitive};
use crate::source::Span;
use crate::typed::{AdtId, Constructor, ExprId, ExprKind, FunctionId, Literal};
use crate::types::Con;

impl Checker<'_> {
    pub(super) fn check_defaults(&mut self, main: FunctionId) -> Vec<(Name, Data)> {
        let Some(source) = self.declared.with_defaults.remove(&main) else { return vec![] };
        let (mut written, mut rest) = (vec![], &source.ty);
        while let TypeKind::Function(from, to) = rest.kind {
            written.push(from.span);
            rest = to;
        }
        let ((_, types, _), mut defaults) = (self.split_signature(main), vec![]);
        for (at, expr) in source.defaults {
            let errors = self.errors;
            let checked = self.check_constant(expr, types[*at], written[*at]);
            match self.data(checked) {
                Ok(value) => defaults.push((source.params[*at].text.into(), value)),
                Err(span) if self.errors == errors => {
                    let help = "for one that is worked out, make the parameter an `Option`".to_string();
                    let fault = error(span, "a default must be written out as a value")
                        .note("it may hold numbers, text, lists, tuples, whole records and variants");
                    self.report(fault.help(help));
                }
                Err(_) => {}
            }
        }
        defaults
    }

    /// The value that an expression spells out, or the first part that would have to be evaluated.
    fn data(&mut self, id: ExprId) -> Result<Data, Span> {
        let span = self.definitions[id].span;
        match &self.definitions[id].kind {
            ExprKind::Literal(literal) => self.literal_data(&literal.clone()).ok_or(span),
            ExprKind::List(items) => self.all_data(&items.clone()).map(Data::List),
            ExprKind::Tuple(items) => self.all_data(&items.clone()).map(Data::Tuple),
            &ExprKind::Braces(shape, ref values, ty) => {
                let values = self.all_data(&values.clone())?;
                let fields = self.definitions[shape].iter().cloned().zip(values);
                Ok(match self.types.as_con(ty) {
                    Some((Con::Record(_), _)) => Data::Record(fields.collect()),
                    _ => Data::Dict(fields.map(|(key, value)| (key.to_string(), value)).collect()),
                })
            }
            ExprKind::Constructor(constructor) => self.variant_data(*constructor, &[], span),
            ExprKind::Apply(callee, args) => match self.definitions[*callee].kind {
                ExprKind::Constructor(constructor) => self.variant_data(constructor, &args.clone(), span),
                _ => Err(span),
            },
            _ => Err(span),
        }
    }

    fn all_data(&mut self, ids: &[ExprId]) -> Result<Vec<Data>, Span> {
        crate::grow_stack(|| ids.iter().map(|id| self.data(*id)).collect())
    }

    fn literal_data(&mut self, literal: &Literal) -> Option<Data> {
        Some(match *literal {
            Literal::Integer(value, ty) => Data::integer(self.types.as_primitive(ty)?, value)?,
            Literal::Float(value, ty) if self.types.as_primitive(ty)? == Primitive::F32 => {
                Data::F32(value as f32)
            }
            Literal::Float(value, _) => Data::F64(value),
            Literal::Bool(value) => Data::Bool(value),
            Literal::Char(value) => Data::Char(value),
            Literal::String(ref text) => Data::String(text.to_string()),
        })
    }

    fn variant_data(&mut self, constructor: Constructor, args: &[ExprId], span: Span) -> Result<Data, Span> {
        if constructor == Constructor::CONS || args.len() != self.definitions[constructor].args.len() {
            return Err(span);
        }
        let mut args = self.all_data(args)?;
        Ok(match constructor.adt {
            AdtId::LIST => Data::List(vec![]),
            AdtId::OPTION => Data::Option(args.pop().map(Box::new)),
            AdtId::RESULT if constructor == Constructor::OK => Data::Result(Ok(args.remove(0).into())),
            AdtId::RESULT => Data::Result(Err(args.remove(0).into())),
            _ => Data::Variant(self.definitions[constructor].name.clone(), args),
        })
    }
}
