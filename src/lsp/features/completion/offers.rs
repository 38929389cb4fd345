//! Which names suit each kind of place.

use rex_lang::{Candidate, Description, SymbolKind};
use rex_syntax::{Node, NodeKind, Span, Token, Tree};

use super::{Offer, kind_number};
use crate::features::cursor::{child, child_token, code_before, nodes_around};
use crate::snapshot::Snapshot;
use crate::text::is_in_name;
use crate::workspace::Workspace;

const DECLARATION_WORDS: &[&str] = &["fn", "pub", "step", "type", "import", "class", "instance", "declare"];
const EXPRESSION_WORDS: &[&str] =
    &["let", "in", "if", "then", "else", "match", "with", "case", "true", "false"];

/// The offers for the name that begins at `at`, in groups from the likeliest on.
pub(super) fn groups(
    file: &mut Snapshot,
    tree: &Tree,
    workspace: &Workspace<'_>,
    at: u32,
) -> Vec<Vec<Offer>> {
    use NodeKind as Kind;
    let nodes = nodes_around(tree, at);
    if let Some(import) = nodes.iter().find(|node| {
        node.kind == Kind::Import && child_token(**node, Token::Import).is_some_and(|it| it.end < at)
    }) {
        return vec![in_import(file, tree, workspace, *import, nodes[0].kind, at)];
    }
    let kinds: Vec<_> = nodes.iter().map(|node| node.kind).collect();
    let previous = code_before(tree, at).next().map(|(token, _)| token);
    let declaration = nodes[nodes.len().saturating_sub(2)].span;
    let written = siblings(&nodes, at);
    let begins_declaration = declaration.start == at || previous == Some(Token::Pub);
    let is_wanted: fn(SymbolKind) -> bool = match kinds[..] {
        [Kind::Path, Kind::VariantPattern, ..] | [Kind::NamePattern, ..] => {
            |it| matches!(it, SymbolKind::Variant | SymbolKind::Module)
        }
        [Kind::Path, Kind::Constraint, ..] => {
            |it| matches!(it, SymbolKind::Class | SymbolKind::Type | SymbolKind::Module)
        }
        [Kind::Path, ..] => |it| matches!(it, SymbolKind::Type | SymbolKind::Module),
        _ => |it| !matches!(it, SymbolKind::Type | SymbolKind::Class),
    };
    let offers = |candidates: Vec<Candidate>| -> Vec<Offer> {
        candidates.into_iter().filter(|it| it.text.starts_with(is_in_name)).map(Offer::Item).collect()
    };
    let wanted = |mut candidates: Vec<Candidate>| {
        candidates.retain(|it| is_wanted(it.item.kind()));
        offers(candidates)
    };
    let words = |words: &[&str]| words.iter().map(|word| Offer::word(*word, Offer::KEYWORD)).collect();
    if let Some(mut fields) = file.analysis.fields_at(at) {
        fields.retain(|field| !written.iter().any(|name| **name == *field.text));
        return vec![offers(fields)];
    }
    if previous == Some(Token::Dot) {
        let (wanted_now, others): (Vec<_>, _) =
            members(file, tree, at).into_iter().partition(|it| is_wanted(it.item.kind()));
        let types = others.into_iter().filter(|it| it.item.kind() == SymbolKind::Type).collect();
        let expected = file.analysis.variants_at(at);
        let (likely, rest) =
            wanted_now.into_iter().partition(|it| expected.iter().any(|known| known.item == it.item));
        return vec![offers(likely), offers(rest), offers(types)];
    }
    let (locals, outer) =
        file.analysis.visible_at(at).into_iter().partition(|it| it.item.kind() == SymbolKind::Local);
    match kinds[..] {
        _ if previous == Some(Token::Pub) => vec![words(DECLARATION_WORDS)],
        [Kind::Path, Kind::VariantPattern, ..] => vec![offers(file.analysis.variants_at(at)), wanted(outer)],
        [Kind::NamePattern, ..] if kinds.contains(&Kind::Arm) && kinds[1] != Kind::Binding => {
            vec![offers(file.analysis.variants_at(at))]
        }
        [Kind::Path, ..] => {
            let variables = file
                .analysis
                .names()
                .filter(|(span, it)| declaration.contains(*span) && it.kind() == SymbolKind::TypeVariable);
            vec![
                offers(
                    variables
                        .map(|(span, item)| Candidate { text: file.text.slice(span).into(), item })
                        .collect(),
                ),
                wanted(outer),
            ]
        }
        [Kind::Name | Kind::Field | Kind::Skipped, ..] => {
            let first = if begins_declaration {
                words(DECLARATION_WORDS)
            } else {
                offers(file.analysis.variants_at(at))
            };
            vec![first, offers(locals), wanted(outer), words(EXPRESSION_WORDS)]
        }
        // A name that is being declared.
        _ => vec![],
    }
}

/// The other fields between the braces that the field at `at` stands in.
fn siblings(nodes: &[Node<'_>], at: u32) -> Vec<String> {
    let is_field = matches!(nodes[0].kind, NodeKind::Field | NodeKind::FieldPattern);
    let others = nodes
        .get(1)
        .filter(|_| is_field)
        .into_iter()
        .flat_map(|braces| braces.nodes())
        .filter(|it| it.span.start != at);
    others.map(|field| field.text().chars().take_while(|it| is_in_name(*it)).collect()).collect()
}

/// What may follow the `Alias.`, `Type.` or `Alias.Type.` before `at`.
fn members(file: &Snapshot, tree: &Tree, at: u32) -> Vec<Candidate> {
    let before = code_before(tree, at).take(4).collect::<Vec<_>>();
    let qualifiers = before
        .chunks(2)
        .map_while(|pair| if let [(Token::Dot, _), (Token::Name, name)] = pair { Some(*name) } else { None });
    let qualifiers: Vec<_> = qualifiers.collect();
    let mut candidates =
        qualifiers.last().map(|first| file.analysis.visible_at(first.start)).unwrap_or_default();
    for name in qualifiers.iter().rev() {
        let owners = candidates.iter().filter(|it| *it.text == *file.text.slice(*name));
        candidates = owners.flat_map(|owner| file.analysis.members(owner.item)).collect();
    }
    candidates
}

fn in_import(
    file: &Snapshot,
    tree: &Tree,
    workspace: &Workspace<'_>,
    import: Node<'_>,
    part: NodeKind,
    at: u32,
) -> Vec<Offer> {
    let Some(path) = child(import, NodeKind::Path) else { return vec![] };
    match part {
        NodeKind::Path => {
            let typed = file.text.slice(Span { end: at, ..path.span });
            let names =
                if typed.starts_with('.') { file.neighbours(typed) } else { file.module_ids(workspace) };
            let rest = |name: &str| {
                Some(name.strip_prefix(if typed.starts_with('.') { "" } else { typed })?.to_owned())
            };
            names.iter().filter_map(|name| rest(name)).map(|text| Offer::word(text, Offer::MODULE)).collect()
        }
        NodeKind::ImportList if !matches!(code_before(tree, at).next(), Some((Token::As, _))) => {
            let mut offers = vec![];
            for item in file.module_docs(workspace, path.text()).into_iter().flat_map(|module| module.items) {
                let is_type = item.declaration.starts_with("type ");
                let member = kind_number(if is_type { SymbolKind::Variant } else { SymbolKind::Method });
                let kind = kind_number(if is_type { SymbolKind::Type } else { SymbolKind::Function });
                let description = Some(Description { declaration: item.declaration, docs: item.docs });
                offers.push(Offer::Word { text: item.name, kind, description });
                offers.extend(item.members.into_iter().map(|name| Offer::word(name, member)));
            }
            offers
        }
        _ => vec![],
    }
}
