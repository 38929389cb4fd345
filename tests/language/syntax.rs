//! The lossless tree, and going on after a syntax error.

use fastrand::Rng;
use libtest_mimic::Trial;
use rex_syntax::{Element, Node, NodeKind, Span, Token, Tree};
use serde_json::Value;

use super::machine;
use super::properties::{corpus, damaged_programs, seeds};
use crate::support::suite;

pub const SAMPLE: &str = include_str!("sample.rex");

pub fn trials() -> Vec<Trial> {
    suite!["language::syntax":
           a_tree_holds_every_byte_of_any_text, a_tree_shows_how_the_text_is_written, a_tree_is_read_by_position,
           one_slip_is_one_error, a_slip_hides_no_error_of_another_declaration, thousands_of_errors_are_capped,
    a_file_in_text_is_refused,
       ]
}

/// Checks that each node is exactly its children, side by side.
fn assert_lossless(text: &str) {
    let tree = Tree::parse(text);
    let written: String = tree.root().tokens().map(|(_, span)| tree.text(span)).collect();
    assert_eq!(written, text);
    let mut waiting = vec![tree.root()];
    while let Some(node) = waiting.pop() {
        let mut at = node.span.start;
        for child in node.children() {
            let (Element::Node(Node { span, .. }) | Element::Token(_, span)) = child;
            assert!(span.start == at && span.end > at, "{:?} at {at} in {text:?}", node.kind);
            at = span.end;
            if let Element::Node(inner) = child {
                waiting.push(inner);
            }
        }
        assert_eq!(at, node.span.end, "{:?} in {text:?}", node.kind);
        assert!(node.kind != NodeKind::Skipped || !tree.errors().is_empty(), "{text:?}");
    }
    tree.errors().iter().for_each(|error| _ = tree.text(error.span));
}

fn a_tree_holds_every_byte_of_any_text() {
    corpus().iter().for_each(|text| assert_lossless(text));
    damaged_programs(6000).iter().for_each(|(_, text)| assert_lossless(text));
    SAMPLE.char_indices().for_each(|(at, _)| assert_lossless(&SAMPLE[..at]));
    let pieces = "\" \"\"\" \\{ \\ { } ( ) [ ] ' /* */ // #! \u{feff} é “ ” \r \n \r\n \0 \t ; , . = <- |> let in fn x 1 match with case";
    let pieces: Vec<_> = pieces.split(' ').chain([" "; 6]).collect();
    for seed in seeds(20_000) {
        let mut rng = Rng::with_seed(seed);
        assert_lossless(&(0..rng.usize(..24)).map(|_| *rng.choice(&pieces).unwrap()).collect::<String>());
    }
}

/// `Kind(child child)`, without white space.
fn outline(tree: &Tree, element: Element<'_>) -> Option<String> {
    match element {
        Element::Token(Token::Space, _) => None,
        Element::Token(_, span) => Some(tree.text(span).into()),
        Element::Node(node) => {
            let children: Vec<_> = node.children().filter_map(|it| outline(tree, it)).collect();
            Some(format!("{:?}[{}]", node.kind, children.join(" ")))
        }
    }
}

fn a_tree_shows_how_the_text_is_written() {
    let cases = [
        (
            "/// Docs.\nfn f (n: i32) -> i32 = (n) /* why */ + 1; // end",
            "/// Docs. Function[fn f Parameters[( Parameter[n : Path[i32]] )] -> Path[i32] = \
             Infix[Parenthesised[( Name[n] )] /* why */ + Literal[1]] ;] // end",
        ),
        (
            "let x <- a |> f (.b) in \"n\\{x}\"",
            "Let[let Binding[NamePattern[x] <- Infix[Name[a] |> Apply[Name[f] Accessor[( . b )]]]] in \
             String[\" n Insertion[\\{ Name[x] }] \"]]",
        ),
        ("[a = 1, { b }]", "List[[ Name[a] Skipped[= 1] , Fields[{ Field[b] }] ]]"),
        (
            "type = 1; type T = A;",
            "TypeDeclaration[type Skipped[= 1 ;]] TypeDeclaration[type T = Variant[A] ;]",
        ),
    ];
    for (text, expected) in cases {
        let tree = Tree::parse(text);
        assert_eq!(outline(&tree, Element::Node(tree.root())).unwrap(), format!("File[{expected}]"));
    }
}

fn a_tree_is_read_by_position() {
    let tree = Tree::parse("f (row.name) 2");
    let describe = |element| match element {
        Element::Node(node) => format!("{:?}", node.kind),
        Element::Token(_, span) => tree.text(span).into(),
    };
    assert_eq!(
        tree.path_to(8).map(describe).collect::<Vec<_>>(),
        ["File", "Apply", "Parenthesised", "Project", "name"]
    );
}

/// `text` with one token dropped, doubled, or replaced by a wrong one, wherever that breaks its syntax.
fn slips(text: &str) -> Vec<(Span, String)> {
    let tree = Tree::parse(text);
    let (mut rng, mut slips) = (Rng::with_seed(1), vec![]);
    for (_, span) in tree.root().tokens().filter(|(it, _)| !matches!(it, Token::Space | Token::Comment)) {
        let wrong = *rng.choice(&["=", ",", ")", "(", "}", "]", "->", "in", "\"", "@", "type", "."]).unwrap();
        for replacement in ["", &format!("{0} {0}", tree.text(span)), wrong] {
            let slip = [&text[..span.start as usize], replacement, &text[span.end as usize..]].join(" ");
            if !Tree::parse(&slip).errors().is_empty() {
                slips.push((span, slip));
            }
        }
    }
    slips
}

fn errors(text: &str) -> Vec<Value> {
    let report = machine::compile(text).err().map(|report| report.to_json());
    let diagnostics = report.iter().flat_map(|it| it.as_array().unwrap());
    diagnostics.filter(|it| it["severity"] == "error").cloned().collect()
}

/// The few exceptions take away a name, so that its uses rightly fail in some other way than as unknown.
fn one_slip_is_one_error() {
    assert_eq!(errors(SAMPLE), [] as [Value; 0]);
    let slips = slips(SAMPLE);
    let is_noisy = |(span, slip): &&(Span, String)| {
        // If the slip took away a name where it is declared, its uses are rightly reported.
        let lost = format!("`{}`", &SAMPLE[span.start as usize..span.end as usize]);
        let is_of_lost_name =
            |error: &&Value| error["kind"] != "parse" && error["message"].to_string().contains(&lost);
        errors(slip).iter().filter(|it| !is_of_lost_name(it)).count() > 1
    };
    let noisy: Vec<_> = slips.iter().filter(is_noisy).collect();
    let reports =
        noisy.iter().map(|(_, slip)| format!("{}\n\n=====\n", machine::compile(slip).err().unwrap()));
    assert!(
        slips.len() > 700 && noisy.len() * 100 < slips.len(),
        "{} of {}:\n{}",
        noisy.len(),
        slips.len(),
        reports.collect::<String>()
    );
}

fn a_slip_hides_no_error_of_another_declaration() {
    let (before, after) =
        ("fn early() -> i32 = \"text\";\n", "fn late() -> i32 = (1 +);\nfn later() -> Bool = 'c';\n");
    let declarations = &SAMPLE[..SAMPLE.find("\nlet rows").unwrap()];
    for (_, slip) in slips(declarations) {
        let text = format!("{before}{slip}{after}1");
        let messages: Vec<_> = errors(&text).iter().map(|it| it["message"].to_string()).collect();
        for expected in
            ["`early` must give an i32", "expected an expression, found `)`", "`later` must give a Bool"]
        {
            assert!(messages.iter().any(|it| it.contains(expected)), "{text}\n{messages:?}");
        }
    }
}

/// Each of these would take hours if an error made the parser read the rest of the file again.
fn thousands_of_errors_are_capped() {
    for unit in
        ["fn f = (;\n", "fn f (", "type T = ; ", "[a = 1], ", "x; ", "\"\\{", "\"a\n", "'", "“", "let = , "]
    {
        let text = unit.repeat(50_000);
        assert!((1..=50).contains(&errors(&text).len()), "{unit}");
    }
}

fn a_file_in_text_is_refused() {
    let with = |text: &str| {
        errors(&format!("import std.file (File); fn main (f: File, all: List File) -> String = {text};"))
    };
    assert_eq!(with(r#""\{f.name} \{map (.name) all}""#), [] as [Value; 0]);
    assert_eq!(with(r#""\{f}""#)[0]["help"], r"for its name, write `\{f.name}`");
    assert_eq!(with(r#""\{all}""#)[0]["help"], r"for the names, write `\{map (.name) all}`");
    assert_eq!(with(r#"sum (map (\it -> "\{it}") all)"#)[0]["message"], "a File cannot be put into text");
}
