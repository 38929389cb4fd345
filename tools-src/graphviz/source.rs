//! DOT source that a user wrote.

use rex::prelude::*;

/// The source as Graphviz should see it. It must hold one graph, since dot would draw only one of several.
pub fn checked(source: &str) -> Outcome<String> {
    // After a CR, a backslash would not continue a line.
    let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    ensure!(!source.contains('\0'), "the source holds a NUL character: save it as UTF-8");
    let graphs = count_graphs(&source);
    ensure!(graphs > 0, "the source holds no graph, such as `digraph {{ a -> b }}`");
    ensure!(graphs == 1, "the source holds {graphs} graphs: render each by itself");
    Ok(source)
}

/// Counts the outermost braces. Whether all else is well formed is for Graphviz to say.
fn count_graphs(source: &str) -> usize {
    let (mut graphs, mut depth) = (0, 0_usize);
    let mut rest = source.as_bytes();
    while let Some((first, after)) = rest.split_first() {
        rest = match (first, after) {
            (b'#', _) | (b'/', [b'/', ..]) => past(after, b"\n"),
            (b'/', [b'*', comment @ ..]) => past(comment, b"*/"),
            (b'"', _) => past_string(after),
            (b'<', _) => past_html(after),
            (b'{', _) => {
                graphs += usize::from(depth == 0);
                depth += 1;
                after
            }
            _ => {
                depth = depth.saturating_sub(usize::from(*first == b'}'));
                after
            }
        };
    }
    graphs
}

fn past<'a>(text: &'a [u8], end: &[u8]) -> &'a [u8] {
    text.windows(end.len()).position(|window| window == end).map_or(&[], |at| &text[at + end.len()..])
}

fn past_string(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [] => return text,
            [b'"', rest @ ..] => return rest,
            [b'\\', _, rest @ ..] | [_, rest @ ..] => rest,
        };
    }
}

fn past_html(text: &[u8]) -> &[u8] {
    let mut depth = 1;
    let closes = |byte: &u8| {
        depth += i64::from(*byte == b'<') - i64::from(*byte == b'>');
        depth == 0
    };
    text.iter().position(closes).map_or(&[], |at| &text[at + 1..])
}
