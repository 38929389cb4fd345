//! Common calls whose list is written out, and so need not be built.

use super::Lowering;
use crate::compile::ir::{Ir, Node, Target};
use crate::value::Result;
use crate::vm::natives::native;

impl<'i> Lowering<'_, '_, 'i> {
    /// A call of the native at `index`, or something quicker that gives the same.
    pub fn native_call(&mut self, index: u32, args: &'i [Node<'i>]) -> Result<Node<'i>> {
        let is = |name| native(name) == Some(index);
        if let [first, list] = args
            && let Some(items) = written_items(list)
        {
            match (first.ir, &items[..]) {
                // `list + [item]`
                (_, [item]) if is("list_append") => {
                    return Ok(self.node(Ir::Push(self.arena.alloc([*first, *item]))));
                }
                // Every string with values in it is such a call, with `""` as the separator.
                (Ir::Small(0), _) if is("string_join") => return self.native("append_texts", &items),
                _ => {}
            }
        }
        Ok(self.node(Ir::Call(Target::Native(index), args)))
    }
}

/// The items of a short list literal that is no constant.
fn written_items<'i>(list: &Node<'i>) -> Option<Vec<Node<'i>>> {
    match list.ir {
        Ir::Cons([first, Node { ir: Ir::Small(0), .. }]) => Some(vec![*first]),
        Ir::Cons([first, Node { ir: Ir::Cons([second, Node { ir: Ir::Small(0), .. }]), .. }]) => {
            Some(vec![*first, *second])
        }
        Ir::Call(Target::Native(index), items) if Some(index) == native("list_of") => Some(items.into()),
        _ => None,
    }
}
