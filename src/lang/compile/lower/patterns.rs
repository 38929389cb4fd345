//! Typed patterns to tests on tags and slots.

use super::Lowering;
use crate::compile::ir::{Ir, Pattern};
use crate::typed::{self, Constructor};
use crate::value::Result;

impl<'i> Lowering<'_, '_, 'i> {
    pub fn pattern(&mut self, pattern: &typed::Pattern) -> Result<Pattern<'i>> {
        crate::grow_stack(|| match pattern {
            typed::Pattern::Wildcard => Ok(Pattern::Wildcard),
            typed::Pattern::Bind(local) => Ok(Pattern::Bind(self.bind(*local))),
            typed::Pattern::Literal(literal) => {
                let (value, primitive) = self.literal(literal)?;
                Ok(Pattern::Equals(primitive, self.arena.alloc(value)))
            }
            typed::Pattern::Variant(constructor, args) => self.variant_pattern(*constructor, args),
            typed::Pattern::Tuple(items) => self.slots_pattern(None, items.len(), items.iter().enumerate()),
            typed::Pattern::Record(shape, fields) => self.slots_pattern(
                None,
                self.definitions[*shape].len(),
                fields.iter().map(|(at, it)| (*at, it)),
            ),
            typed::Pattern::Dict(entries) => {
                let (dict, mention) = self.parameters(1);
                let entry = |(key, pattern): &(crate::host::Name, typed::Pattern)| {
                    let args = [self.text(key)?, mention[0]];
                    Ok((
                        self.native("dict_get", &args)?,
                        self.slots_pattern(Some(0), 1, [(0, pattern)].into_iter())?,
                    ))
                };
                let views = entries.iter().map(entry).collect::<Result<Vec<_>>>()?;
                Ok(Pattern::View(dict[0], self.slice(&views)))
            }
        })
    }

    fn variant_pattern(&mut self, constructor: Constructor, args: &[typed::Pattern]) -> Result<Pattern<'i>> {
        let variant = &self.definitions[constructor];
        let tag = (self.definitions[constructor.adt].variants.len() > 1).then_some(constructor.tag);
        let size = variant.slots.len();
        match (variant.shape, args) {
            (_, [head, tail]) if constructor == Constructor::CONS => {
                Ok(Pattern::Cons(self.arena.alloc([self.pattern(head)?, self.pattern(tail)?])))
            }
            (None, _) => self.slots_pattern(tag, size, args.iter().enumerate()),
            (_, [typed::Pattern::Record(_, fields)]) => {
                self.slots_pattern(tag, size, fields.iter().map(|(at, it)| (*at, it)))
            }
            // A record variant holds its fields itself, so naming the whole record has to build one.
            (Some(shape), [whole @ typed::Pattern::Bind(_)]) => {
                let (value, mention) = self.parameters(1);
                let fields: Vec<_> =
                    (0..size as u32).map(|at| self.node(Ir::Field(&mention[0], at))).collect();
                let views = [
                    (mention[0], Pattern::Slots { tag, size, slots: &[] }),
                    (self.record(shape, &fields)?, self.pattern(whole)?),
                ];
                Ok(Pattern::View(value[0], self.slice(&views)))
            }
            _ => Ok(Pattern::Slots { tag, size, slots: &[] }),
        }
    }

    fn slots_pattern<'t>(
        &mut self,
        tag: Option<u16>,
        size: usize,
        slots: impl Iterator<Item = (usize, &'t typed::Pattern)>,
    ) -> Result<Pattern<'i>> {
        let needed = slots.filter(|(_, pattern)| !matches!(pattern, typed::Pattern::Wildcard));
        let slots = needed
            .map(|(at, pattern)| Ok((at as u32, self.pattern(pattern)?)))
            .collect::<Result<Vec<_>>>()?;
        Ok(Pattern::Slots { tag, size, slots: self.slice(&slots) })
    }
}
