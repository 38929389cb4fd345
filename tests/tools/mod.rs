//! The bundled tools, each against its real program.

mod qpdf;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let suites = [
        qpdf::trials(), //
    ];
    suites.into_iter().flatten().collect()
}
