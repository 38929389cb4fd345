//! A pattern that a `match` lacks. A message and an editor's fix write its variants differently.

use crate::typed::{Constructor, Definitions, ShapeId};

/// One way to build a value.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    Any,
    Variant(Constructor),
    Tuple(usize),
    Record(ShapeId),
    Bool(bool),
    EmptyDict,
}

impl Form {
    pub fn parts(self, definitions: &Definitions) -> usize {
        match self {
            Self::Variant(constructor) => definitions[constructor].args.len(),
            Self::Tuple(size) => size,
            Self::Record(shape) => definitions[shape].len(),
            Self::Any | Self::Bool(_) | Self::EmptyDict => 0,
        }
    }
}

/// Read from the end, each form is followed by its parts.
#[derive(Clone, Debug)]
pub struct Gap(pub Vec<Form>);

impl Gap {
    pub fn write(mut self, definitions: &Definitions, spell: &dyn Fn(Constructor) -> String) -> String {
        self.write_next(definitions, spell, false)
    }

    fn write_next(
        &mut self,
        definitions: &Definitions,
        spell: &dyn Fn(Constructor) -> String,
        is_argument: bool,
    ) -> String {
        let form = self.0.pop().unwrap_or(Form::Any);
        let mut part = |is_argument| crate::grow_stack(|| self.write_next(definitions, spell, is_argument));
        let parts = 0..form.parts(definitions);
        let text = match form {
            Form::Any => return "_".into(),
            Form::EmptyDict => return "{}".into(),
            Form::Bool(value) => return value.to_string(),
            Form::Tuple(_) => return format!("({})", Vec::from_iter(parts.map(|_| part(false))).join(", ")),
            Form::Record(shape) => {
                let fields = definitions[shape].iter().map(|name| (name, part(false)));
                let fields = fields.filter(|(_, it)| it != "_").map(|(name, it)| format!("{name}: {it}"));
                return format!("{{ {} }}", Vec::from_iter(fields).join(", "));
            }
            Form::Variant(Constructor::EMPTY) => return "[]".into(),
            Form::Variant(Constructor::CONS) => format!("{} :: {}", part(true), part(false)),
            Form::Variant(variant) => parts.fold(spell(variant), |text, _| text + " " + &part(true)),
        };
        // As an argument, even a qualified name alone needs parentheses.
        if is_argument && text.contains([' ', '.']) { format!("({text})") } else { text }
    }
}
