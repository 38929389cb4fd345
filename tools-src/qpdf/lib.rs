//! The tools.qpdf module of rex.
