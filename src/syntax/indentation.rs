//! The layout of a `"""` string, which is no part of its text.

const BLANKS: [char; 2] = [' ', '\t'];

/// Takes the common indentation out of the texts of one string. An insertion stands between each two.
///
/// Blank lines do not count, nor does the line of the opening quotes, which is dropped if it is blank.
pub fn remove(texts: &mut [String]) {
    let last = texts.len() - 1;
    if let Some((before, closing_line)) = texts[last].rsplit_once('\n')
        && is_blank(closing_line)
    {
        texts[last].truncate(before.len() + 1);
    }
    let common = common_indentation(texts).to_owned();
    for text in texts.iter_mut() {
        let mut lines = text.split('\n');
        let mut shorter = lines.next().unwrap_or_default().to_owned();
        for line in lines {
            shorter.push('\n');
            shorter.push_str(line.strip_prefix(&common).unwrap_or(""));
        }
        *text = shorter;
    }
    if let Some((opening_line, rest)) = texts[0].split_once('\n')
        && is_blank(opening_line)
    {
        texts[0] = rest.to_owned();
    }
}

/// What the lines of `texts` begin with, but for blank lines and the first.
pub fn common_indentation(texts: &[String]) -> &str {
    let mut common: Option<&str> = None;
    for (index, text) in texts.iter().enumerate() {
        let mut lines = text.split('\n').skip(1).peekable();
        while let Some(line) = lines.next() {
            let has_insertion = lines.peek().is_none() && index + 1 < texts.len();
            if has_insertion || !is_blank(line) {
                let own = &line[..line.len() - line.trim_start_matches(BLANKS).len()];
                let shared = own.bytes().zip(common.unwrap_or(own).bytes()).take_while(|(a, b)| a == b);
                common = Some(&own[..shared.count()]);
            }
        }
    }
    common.unwrap_or_default()
}

fn is_blank(line: &str) -> bool {
    line.trim_start_matches(BLANKS).is_empty()
}
