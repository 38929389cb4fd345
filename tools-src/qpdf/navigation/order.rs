//! Where each page of a result came from, by qpdf's rules for ranges and `--collate`. qpdf does not say.

use std::collections::HashSet;

/// The indexes of the source and of its page, for each page. A source is a range and a count of pages.
pub fn pages<'a>(
    sources: impl Iterator<Item = (&'a str, usize)>,
    collate: Option<&[u64]>,
) -> Option<Vec<(usize, usize)>> {
    let mut queues: Vec<_> =
        sources.map(|(range, count)| Some(expand(range, count)?.into_iter())).collect::<Option<_>>()?;
    let turn = |source: usize| match collate {
        Some(counts) => counts[source % counts.len()] as usize,
        None => usize::MAX,
    };
    let mut order = vec![];
    while queues.iter().any(|queue| queue.len() > 0) {
        for (source, queue) in queues.iter_mut().enumerate() {
            order.extend(queue.take(turn(source)).map(|page| (source, page)));
        }
    }
    Some(order)
}

fn expand(range: &str, count: usize) -> Option<Vec<usize>> {
    let (groups, parity) = range.split_once(':').unwrap_or((range, ""));
    let mut kept: Vec<Vec<usize>> = vec![];
    for group in groups.split(',') {
        match group.strip_prefix('x') {
            None => kept.push(span(group, count)?),
            Some(excluded) => {
                let excluded: HashSet<_> = span(excluded, count)?.into_iter().collect();
                kept.last_mut()?.retain(|page| !excluded.contains(page));
            }
        }
    }
    // These go by the place in the range, and not by the page's number.
    let (skipped, step) = match parity {
        "odd" => (0, 2),
        "even" => (1, 2),
        _ => (0, 1),
    };
    Some(kept.concat().into_iter().skip(skipped).step_by(step).collect())
}

fn span(group: &str, count: usize) -> Option<Vec<usize>> {
    let index = |page: &str| {
        let index = match page.strip_prefix('r') {
            _ if page == "z" => count.checked_sub(1)?,
            Some(from_end) => count.checked_sub(from_end.parse().ok()?)?,
            None => page.parse::<usize>().ok()?.checked_sub(1)?,
        };
        (index < count).then_some(index)
    };
    let (first, last) = group.split_once('-').unwrap_or((group, group));
    let (first, last) = (index(first)?, index(last)?);
    Some(if first <= last { (first..=last).collect() } else { (last..=first).rev().collect() })
}
