//! `--out`, and what is said of it.

use rex_engine::outputs::{self, Destination, Outputs};
use rex_lang::Program;
use rex_lang::host::Data;
use rex_store::Store;

use crate::error::Result;
use crate::output;
use crate::progress::Progress;
use crate::units::count;

pub fn write(
    store: &Store,
    result: &Data,
    is_whole: bool,
    program: &Program,
    to: &Destination,
    progress: &Progress,
) -> Result<()> {
    let Destination { folder, meter, .. } = *to;
    let (ty, adts) = (&program.interface().functions[0].result, program.adts());
    let write = || outputs::write(store, result, ty, adts, to);
    let Outputs { written, removed, left, sync_would_help, unstored } =
        progress.metered(format!("writing {}", folder.display()), meter, write)?;
    if written == 0 && to.is_complete {
        output::tell("warning", "the result holds no files, so --out wrote nothing");
    }
    if !unstored.is_empty() {
        let listed = super::list_some(unstored.iter().map(ToString::to_string), unstored.len());
        output::tell("warning", format_args!("not in the store, and so not written: {listed}"));
    }
    if !left.is_empty() {
        let paths = left.iter().map(|path| folder.join(path).display().to_string());
        let listed = super::list_some(paths, left.len());
        let advice = if sync_would_help { "; --sync removes what earlier runs wrote" } else { "" };
        output::tell("warning", format_args!("not part of this result, and left in place: {listed}{advice}"));
    }
    let summary = format!(
        "wrote {} to {}",
        count(written, if is_whole { "result" } else { "finished result" }),
        folder.display()
    );
    match (written, removed) {
        (0, 0) => {}
        (_, 0) => progress.remark(summary),
        _ => progress.remark(format!("{summary}, and removed {}", count(removed, "stale file"))),
    }
    Ok(())
}
