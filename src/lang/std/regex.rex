//! Regular expressions, in the syntax of Rust's `regex` crate: Perl's, without look-around or back-references.
//! A search takes time in proportion to the text. `\d`, `\w`, `\s` and `(?i)` know Unicode.
//! A pattern that is not valid stops the run. In `"""..."""` a backslash needs no doubling.

/// Whether the pattern occurs anywhere in the text. Put it between `^` and `$` to test the whole.
pub declare fn matches (pattern: String) -> (text: String) -> Bool;

/// The first part of the text that matches.
pub fn find (pattern: String) -> (text: String) -> Option String = bind (list_get 0) (groups pattern text);

/// Every part that matches, from the left, and none overlapping.
pub declare fn find_all (pattern: String) -> (text: String) -> List String;

/// What each group in parentheses took in the first match: `captures "(.*)_R([12])" "a_R1.fq"` is `Some ["a", "1"]`.
/// A group that had no part in the match gives `""`.
pub fn captures (pattern: String) -> (text: String) -> Option (List String) = map (skip 1) (groups pattern text);

/// What each `(?<name>...)` took in the first match. A group that had no part in the match is left out.
pub declare fn named_captures (pattern: String) -> (text: String) -> Option (Dict String);

/// With `replacement` for every match. In it, `$1`, `${1}` or `${name}` is a group, and `$$` is a dollar sign.
/// Fails if it names a group that the pattern lacks.
pub declare fn replace (pattern: String) -> (replacement: String) -> (text: String) -> String;

/// The pieces between matches, empty ones included.
pub declare fn split (pattern: String) -> (text: String) -> List String;

/// A pattern that matches exactly this text.
pub declare fn escape (text: String) -> String;

// The whole match, and then each group.
declare fn groups: String -> String -> Option (List String);
