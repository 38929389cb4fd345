//! Types and definitions by position, as an editor asks for them.

use libtest_mimic::Trial;
use rex_lang::{Analysis, Definition, SymbolKind};

use super::machine::{analyse, compile};
use super::properties::damaged_programs;
use super::syntax::SAMPLE;
use crate::support::suite;

pub fn trials() -> Vec<Trial> {
    suite!["language::analysis":
        each_place_has_its_type, each_name_leads_to_its_definition, references_respect_scope,
        a_damaged_part_is_still_understood, its_report_is_that_of_compiling,
    ]
}

/// The place of the `^` in `marked`, which without it stands once in `text`.
fn place(text: &str, marked: &str) -> u32 {
    let plain = marked.replace('^', "");
    assert_eq!(text.matches(&plain).count(), 1, "{plain}");
    (text.find(&plain).unwrap() + marked.find('^').unwrap()) as u32
}

fn typed(analysis: &mut Analysis, text: &str, marked: &str) -> String {
    let (span, ty) = analysis.type_at(place(text, marked)).unwrap_or_else(|| panic!("{marked}"));
    format!("{}: {ty}", &text[span.start as usize..span.end as usize])
}

fn defined<'a>(analysis: &'a Analysis, text: &str, marked: &str) -> Definition<'a> {
    let (_, item) = analysis.names_at(place(text, marked)).next().unwrap_or_else(|| panic!("{marked}"));
    analysis.definition(item).unwrap()
}

fn each_place_has_its_type() {
    let cases = [
        ("fn ^twice", "twice: (i64 -> i64) -> i64 -> i64"),
        ("^kept <-", "kept: List Row"),
        ("(good, ^poor)", "poor: List a"),
        ("case (^g, p)", "g: u64"),
        ("n * ^2", "2: i64"),
        ("\\{limits.^label}", "limits.label: String"),
        ("ordered (.^reads)", "reads: i64"),
        ("\"é\", reads = ^7", "7: i64"),
        ("^length groups", "length: Dict (List Row) -> u64"),
    ];
    for text in [SAMPLE.to_owned(), SAMPLE.replace('\n', "\r\n")] {
        let mut analysis = analyse(&text);
        cases
            .iter()
            .for_each(|(marked, expected)| assert_eq!(typed(&mut analysis, SAMPLE, marked), *expected));
        assert_eq!(analysis.type_at(place(SAMPLE, "^Refuses")), None);
    }
}

fn each_name_leads_to_its_definition() {
    let analysis = analyse(SAMPLE);
    let own = [
        ("map (^checked limits)", "fn ^checked", SymbolKind::Function),
        ("\\{^row.sample}", "^row: Row) -> Result Row", SymbolKind::Local),
        ("\\{row.^sample}", "Row = { ^sample", SymbolKind::Field),
        ("map (.^reads)", "^reads: i64", SymbolKind::Field),
        ("Limits { ^least = 3", "^least: i64", SymbolKind::Field),
        ("Ok { ^names, total", "^names = kept", SymbolKind::Local),
        ("case ^Good", "= ^Good |", SymbolKind::Variant),
        ("^Mixed { good = g", "| ^Mixed", SymbolKind::Variant),
        ("is List ^Row", "type ^Row", SymbolKind::Type),
        ("(items: List ^a)", "judge<^a>", SymbolKind::TypeVariable),
        ("instance ^Weigh", "class ^Weigh", SymbolKind::Class),
        ("^weight = ", "^weight :", SymbolKind::Method),
    ];
    for (mention, declared, kind) in own {
        let definition = defined(&analysis, SAMPLE, mention);
        assert_eq!((definition.site.unwrap().span.start, definition.kind), (place(SAMPLE, declared), kind));
    }
    let foreign = [
        ("|> ^ordered", "std.list", "sort_by"),
        ("T.^pad_left", "std.text", "pad_left"),
        ("^list_partition", "std.prelude", "list_partition"),
        ("i64 } ^Failure", "std.result", "Failure"),
        ("^T.pad_left", "std.text", ""),
    ];
    for (mention, file, name) in foreign {
        let site = defined(&analysis, SAMPLE, mention).site.unwrap();
        assert_eq!((site.file, &site.text[site.span.start as usize..site.span.end as usize]), (file, name));
    }
    let text = "import host as H; type A = X | Y; type B = X; (H.echo 1, X is B)";
    let analysis = analyse(text);
    let echo = defined(&analysis, text, "H.^echo");
    assert_eq!((echo.module, echo.name, echo.site), ("host", "echo", None));
    assert_eq!(defined(&analysis, text, "^X is").site.unwrap().span.start, place(text, "B = ^X"));
}

fn references_respect_scope() {
    let text = "let n = 1, m = -n, f = \\n -> n + m in (f n, \"\\{n}\")";
    let analysis = analyse(text);
    let columns = |marked| -> Vec<_> {
        let (_, wanted) = analysis.names_at(place(text, marked)).next().unwrap();
        analysis.names().filter(|(_, item)| *item == wanted).map(|(span, _)| span.start + 1).collect()
    };
    assert_eq!((columns("let ^n"), columns("^n + m")), (vec![5, 17, 42, 48], vec![25, 30]));
    let names: String =
        analysis.names().map(|(span, _)| &text[span.start as usize..span.end as usize]).collect();
    assert_eq!(names, "nmnfnn+mfnn");
}

fn a_damaged_part_is_still_understood() {
    let row = "row: Row";
    let edits = [
        ("' ' row.sample", "' ' row.", "' ' ^row."),
        ("' ' row.sample)", "' ' (row.", "(^row."),
        ("\\{row.sample}", "\\{row.}", "\\{^row.}"),
        ("row.reads >= limits.least then", "row. then", "if ^row."),
    ];
    for (old, new, marked) in edits {
        let text = SAMPLE.replace(old, new);
        let mut analysis = analyse(&text);
        assert_eq!(analysis.report().to_json().as_array().unwrap().len(), 1, "{}", analysis.report());
        assert_eq!(typed(&mut analysis, &text, marked), row);
        assert_eq!(defined(&analysis, &text, marked).kind, SymbolKind::Local);
        assert_eq!(typed(&mut analysis, &text, "^first = "), "first: u64");
    }
}

fn its_report_is_that_of_compiling() {
    let typed_so_far = SAMPLE.char_indices().step_by(5).map(|(at, _)| SAMPLE[..at].to_owned());
    for text in damaged_programs(600).into_iter().map(|(_, text)| text).chain(typed_so_far) {
        let compiled = compile(&text).map_or_else(|report| report, |program| program.warnings().clone());
        let mut analysis = analyse(&text);
        assert_eq!(analysis.report().to_json(), compiled.to_json(), "{text}");
        for (span, item) in analysis.names().take(20).collect::<Vec<_>>() {
            assert!(analysis.names_at(span.start).any(|name| name == (span, item)), "{text}");
            assert!(!analysis.describe(item, span.start).declaration.is_empty(), "{text}");
        }
        (0..analysis.problems().count()).for_each(|problem| drop(analysis.fixes(problem)));
    }
}
