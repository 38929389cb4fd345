//! How much of an image's own form its result can keep: a phone's wide gamut, a printer's ink, a fax's one bit.

use crate::appearance::Colors;
use crate::command::Command;
use crate::encode::Encoding;
use crate::instruction::ImageInstruction;
use crate::operation::ImageOperation::{self, *};
use crate::source::ReadOption;

/// Sets the command up for the instructions of `render`.
pub fn for_instructions(command: &mut Command, instructions: &[ImageInstruction], encoding: &Encoding) {
    let (mut sources, mut operations) = (vec![], vec![]);
    for instruction in instructions {
        match instruction {
            ImageInstruction::Read(source) => sources.push(source),
            ImageInstruction::Operation(operation) => operations.push(operation),
            ImageInstruction::Group(group) => operations.extend(group),
            ImageInstruction::Setting(_) | ImageInstruction::Sequence(_) => {}
        }
    }
    for_operations(command, &operations, if sources.len() == 1 { encoding.colors() } else { Colors::Srgb });
    command.keeps_samples &= sources.len() == 1;
    let mut options = sources.iter().flat_map(|source| source.options());
    if options.any(|option| matches!(option, ReadOption::Profile(_) | ReadOption::Colorspace(_))) {
        command.colors = Colors::Any;
    }
}

/// `written` is what the result could hold if there were no operations.
pub fn for_operations(command: &mut Command, operations: &[&ImageOperation], written: Colors) {
    command.keeps_samples = operations.iter().all(|operation| operation.keeps_samples());
    command.colors = if operations.iter().any(|operation| operation.manages_colors()) {
        Colors::Any
    } else if operations.iter().all(|operation| operation.ignores_colors()) {
        written
    } else {
        Colors::Srgb
    };
}

impl ImageOperation {
    /// Whether it shows that the workflow sees to profiles and channels itself.
    fn manages_colors(&self) -> bool {
        match self {
            RemoveProfile(names) => names.to_ascii_lowercase().contains("ic"),
            _ => matches!(self, ApplyProfile(_) | SeparateChannels),
        }
    }

    /// Whether it only moves pixels, or touches none.
    #[rustfmt::skip]
    fn keeps_samples(&self) -> bool {
        match self {
            Rotate(angle) => angle % 90.0 == 0.0,
            _ => matches!(
                self,
                AutoOrient | Sample(_) | Crop(_) | Extract(_) | Chop(_) | Shave(_) | Trim | ResetPage | Roll(..)
                    | Flip | Flop | Transpose | Transverse
                    | SetProperty(..) | DeleteProperty(_) | AnimationDelay(_) | AnimationLoop(_) | Define(_)
            ),
        }
    }

    /// Whether it does the same in any colourspace.
    #[rustfmt::skip]
    fn ignores_colors(&self) -> bool {
        self.keeps_samples() || matches!(
            self,
            Resize(_) | AdaptiveResize(_) | InterpolativeResize(_) | Scale(_) | Rotate(_)
                | Blur(_) | GaussianBlur(_) | Sharpen(_) | Unsharp(_)
        )
    }
}
