//! The tools.graphviz module of rex.
