//! Globs, as a shell reads them.

/// How many globs the braces in one may stand for.
const ALTERNATIVES: usize = 1000;

pub struct Glob(Vec<glob::Pattern>);

impl Glob {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let invalid = |why: &str| format!("{pattern:.200?} is not a valid glob: {why}");
        let compile = |glob: String| glob::Pattern::new(&glob).map_err(|error| invalid(error.msg));
        without_braces(pattern).map_err(invalid)?.into_iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    /// Whether the whole of `path` fits.
    pub fn matches(&self, path: &str) -> bool {
        let as_a_shell = glob::MatchOptions {
            case_sensitive: true,
            require_literal_separator: true,
            require_literal_leading_dot: true,
        };
        self.0.iter().any(|glob| crate::grow_stack(|| glob.matches_with(path, as_a_shell)))
    }
}

/// `*.{fq,fastq}` as `*.fq` and `*.fastq`.
fn without_braces(pattern: &str) -> Result<Vec<String>, &'static str> {
    // Matching recurses on each `*`.
    if pattern.matches('*').count() > 100 {
        return Err("it has more than 100 stars");
    }
    let (mut globs, mut rest) = (vec![String::new()], pattern);
    while let Some((open, _)) = rest.match_indices('{').find(|(at, _)| !rest[..*at].ends_with('[')) {
        let (choices, after) =
            rest[open + 1..].split_once('}').ok_or("a `{` is never closed; write `[{]` for the character")?;
        if choices.contains('{') {
            return Err("braces cannot stand inside braces");
        }
        if globs.len() * choices.split(',').count() > ALTERNATIVES {
            return Err("its braces stand for more than 1,000 globs");
        }
        let before = &rest[..open];
        globs = globs
            .iter()
            .flat_map(|glob| choices.split(',').map(move |it| format!("{glob}{before}{it}")))
            .collect();
        rest = after;
    }
    Ok(globs.into_iter().map(|glob| glob + rest).collect())
}
