//! Types and definitions by position, as an editor asks for them.

use libtest_mimic::Trial;
use rex_lang::{Analysis, Location, SymbolKind};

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
fn place(text: &str, marked: &str) -> Location {
    let plain = marked.replace('^', "");
    assert_eq!(text.matches(&plain).count(), 1, "{plain}");
    let before = &text[..text.find(&plain).unwrap() + marked.find('^').unwrap()];
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    Location { file: "main.rex".into(), line: before.matches('\n').count() + 1, column }
}

fn typed(analysis: &mut Analysis, text: &str, marked: &str) -> String {
    let (span, ty) = analysis.type_at(&place(text, marked)).unwrap_or_else(|| panic!("{marked}"));
    format!("{}: {ty}", analysis.text(span))
}

fn each_place_has_its_type() {
    let cases = [
        ("fn ^twice", "twice: (i64 -> i64) -> i64 -> i64"),
        ("^kept <-", "kept: List { reads: i64, sample: String }"),
        ("(good, ^poor)", "poor: List a"),
        ("case (^g, p)", "g: u64"),
        ("n * ^2", "2: i64"),
        ("\\{limits.^label}", "limits.label: String"),
        ("ordered (.^reads)", "reads: i64"),
        ("\"é\", reads = ^7", "7: i64"),
        ("^length groups", "length: Dict (List { reads: i64, sample: String }) -> u64"),
    ];
    for text in [SAMPLE.to_owned(), SAMPLE.replace('\n', "\r\n")] {
        let mut analysis = analyse(&text);
        cases
            .iter()
            .for_each(|(marked, expected)| assert_eq!(typed(&mut analysis, &text, marked), *expected));
        assert_eq!(analysis.type_at(&place(&text, "^Refuses")), None);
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
        let definition =
            analysis.definition_at(&place(SAMPLE, mention)).unwrap_or_else(|| panic!("{mention}"));
        assert_eq!(
            (analysis.locate(definition.site.unwrap()), definition.kind),
            (place(SAMPLE, declared), kind)
        );
    }
    let foreign = [
        ("|> ^ordered", "std.list", "sort_by"),
        ("T.^pad_left", "std.text", "pad_left"),
        ("^list_partition", "std.prelude", "list_partition"),
        ("i64 } ^Failure", "std.result", "Failure"),
        ("^T.pad_left", "std.text", ""),
    ];
    for (mention, file, name) in foreign {
        let site = analysis.definition_at(&place(SAMPLE, mention)).and_then(|it| it.site).unwrap();
        assert_eq!((&*analysis.locate(site).file, analysis.text(site)), (file, name));
    }
    let text = "import host as H; type A = X | Y; type B = X; (H.echo 1, X is B)";
    let analysis = analyse(text);
    let echo = analysis.definition_at(&place(text, "H.^echo")).unwrap();
    assert_eq!((&*echo.module, &*echo.name, echo.site), ("host", "echo", None));
    let shared = analysis.definition_at(&place(text, "^X is")).and_then(|it| it.site).unwrap();
    assert_eq!(analysis.locate(shared), place(text, "B = ^X"));
}

fn references_respect_scope() {
    let text = "let n = 1, m = -n, f = \\n -> n + m in (f n, \"\\{n}\")";
    let analysis = analyse(text);
    let columns = |marked| -> Vec<_> {
        analysis.references(&place(text, marked)).into_iter().map(|it| analysis.locate(it).column).collect()
    };
    assert_eq!((columns("let ^n"), columns("^n + m")), (vec![5, 17, 42, 48], vec![25, 30]));
    let names: Vec<_> = analysis.names().map(|(span, _)| analysis.text(span)).collect();
    assert_eq!(names.concat(), "nmnfnn+mfnn");
}

fn a_damaged_part_is_still_understood() {
    let row = "row: { reads: i64, sample: String }";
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
        assert_eq!(analysis.definition_at(&place(&text, marked)).unwrap().kind, SymbolKind::Local);
        assert_eq!(typed(&mut analysis, &text, "^first = "), "first: u64");
    }
}

fn its_report_is_that_of_compiling() {
    let typed_so_far = SAMPLE.char_indices().step_by(5).map(|(at, _)| SAMPLE[..at].to_owned());
    for text in damaged_programs(600).into_iter().map(|(_, text)| text).chain(typed_so_far) {
        let compiled = compile(&text).map_or_else(|report| report, |program| program.warnings().clone());
        let mut analysis = analyse(&text);
        assert_eq!(analysis.report().to_json(), compiled.to_json(), "{text}");
        for span in analysis.names().map(|(span, _)| span).take(20).collect::<Vec<_>>() {
            let place = analysis.locate(span);
            assert!(analysis.references(&place).contains(&span), "{text}");
            analysis.type_at(&place);
        }
    }
}
