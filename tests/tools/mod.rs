//! The bundled tools, each against its real program.

mod documents;
mod everyday;
mod ffmpeg;
mod gnuplot;
mod graphviz;
mod imagemagick;
mod poppler;
mod qpdf;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let suites = [
        documents::trials(),
        everyday::trials(),
        ffmpeg::trials(),
        graphviz::trials(),
        poppler::trials(),
        gnuplot::trials(),
        imagemagick::trials(),
        qpdf::trials(), //
    ];
    suites.into_iter().flatten().collect()
}
