//! All that a host needs to carry a tool inside its own binary.

pub struct Tool {
    /// The `NAME` of `tools.NAME` and `rex-tool-NAME`.
    pub name: &'static str,
    pub recipe: Recipe,
    /// The text of its execution policy, which an operator may override.
    pub policy: &'static str,
}

/// What a tool's image holds.
pub struct Recipe {
    /// Debian packages.
    pub packages: &'static [&'static str],
    /// Further files: an absolute path in the image, and the text.
    pub files: &'static [(&'static str, &'static str)],
}
