//! Many images through the same operations in one job, with one of them in memory at a time.

use rex::prelude::*;

use crate::basics::FrameSelection;
use crate::command::{Command, magick};
use crate::encode::{Encoding, OutputMode};
use crate::fidelity;
use crate::operation::ImageOperation;

pub async fn transform_many(
    state: &State,
    images: &[Image],
    operations: &[ImageOperation],
    encoding: &Encoding,
) -> Outcome<Vec<Image>> {
    validate::nonempty("images", images)?;
    ensure!(
        encoding.mode == OutputMode::Adjoin,
        "the mode must be `Adjoin`, since each image gives one file"
    );
    let one = |command: &mut Command, image: &Image| {
        (command.has_font, command.has_colorspace) = (false, false);
        (command.background, command.extract) = (None, None);
        command.words("( -seed 1").read_as_seen(*image, &FrameSelection::All)?;
        operations.iter().try_for_each(|operation| operation.apply(command))?;
        encoding.remove_alpha(command);
        let (folder, name) = encoding.target(command)?;
        command.job.pair("-write", name).args(["-delete", "0--1", ")"]);
        Ok(folder)
    };
    let all = |command: &mut Command, is_isolated| {
        fidelity::for_operations(command, &Vec::from_iter(operations), encoding.colors());
        encoding.prepare(command);
        // This keeps the settings that one image's operations make from reaching the next.
        command.job.flag("-respect-parentheses", is_isolated);
        let folders: Vec<_> = images.iter().map(|image| one(command, image)).collect::<Outcome<_>>()?;
        command.words("-exit");
        Ok(folders)
    };
    match magick(state, |command| all(command, true)).await {
        Ok((run, folders)) => folders.iter().map(|folder| encoding.collect(&run, folder)?.only()).collect(),
        // Under that option, `magick` trips an assertion in place of reporting an error. Without it, it tells.
        Err(Fault::Failure(crash)) if crash.message.contains("Assertion") => {
            Err(magick(state, |command| all(command, false)).await.err().unwrap_or(Fault::Failure(crash)))
        }
        Err(fault) => Err(fault),
    }
}
