//! Globs, as a shell reads them.

use crate::script::Part;

/// How many globs the braces in one may stand for.
const ALTERNATIVES: usize = 1000;

pub struct Glob(Vec<glob::Pattern>);

impl Glob {
    pub fn new(pattern: &str) -> Result<Self, String> {
        Self::any_of(&without_braces(pattern).map_err(|why| invalid(pattern, why))?)
    }

    /// A glob with values in it, each of which matches only itself.
    pub fn with_values(parts: &[Part<'_, &str>]) -> Result<Self, String> {
        // Braces are read first, with a NUL and its number in the place of each value. No path holds a NUL.
        let marked = parts.iter().enumerate().map(|(index, part)| match part {
            Part::Code(code) => code.replace('\0', ""),
            Part::Hole(_) => format!("\0{index}\0"),
        });
        let fill = |glob: &str| -> String {
            let piece =
                |(at, text): (usize, &str)| match text.parse().ok().and_then(|it: usize| parts.get(it)) {
                    Some(Part::Hole(value)) if at % 2 == 1 => glob::Pattern::escape(value),
                    _ => text.into(),
                };
            glob.split('\0').enumerate().map(piece).collect()
        };
        let marked: String = marked.collect();
        let globs = without_braces(&marked).map_err(|why| invalid(&fill(&marked), why))?;
        Self::any_of(&Vec::from_iter(globs.iter().map(|glob| fill(glob))))
    }

    /// In these, a brace is only a character.
    pub fn any_of(patterns: &[String]) -> Result<Self, String> {
        let compile = |glob: &String| glob::Pattern::new(glob).map_err(|error| invalid(glob, error.msg));
        patterns.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    /// What [`any_of`](Self::any_of) would make this from.
    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(glob::Pattern::as_str)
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

fn invalid(pattern: &str, why: &str) -> String {
    format!("{pattern:.200?} is not a valid glob: {why}")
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
