//! Write rex tools and embed rex workflows.
