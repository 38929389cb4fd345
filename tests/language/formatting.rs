//! Formatting changes nothing the second time, keeps every comment, and never changes what a program means.

use fastrand::Rng;
use libtest_mimic::Trial;
use rex_format::Refusal;
use rex_syntax::{Node, NodeKind, Token, Tree};

use super::generator::{AT_ONCE, Generator};
use super::machine;
use super::properties::{corpus, damaged_programs, seeds};
use crate::support::{repository, suite};

pub fn trials() -> Vec<Trial> {
    suite!["language::formatting": of_every_case, of_every_file, of_generated_programs, of_comments_and_breaks_anywhere, of_scripts]
}

/// The kind of every form, each before those inside it, and then the comments.
fn shape(text: &str) -> (Vec<NodeKind>, Vec<String>) {
    let tree = Tree::parse(&rex_syntax::unify_line_ends(text));
    let (mut waiting, mut kinds): (Vec<Node<'_>>, _) = (vec![tree.root()], vec![]);
    while let Some(node) = waiting.pop() {
        kinds.push(node.kind);
        waiting.extend(node.nodes());
    }
    let comments = tree.root().tokens().filter(|(token, _)| *token == Token::Comment);
    (kinds, comments.map(|(_, span)| tree.text(span).trim_end().into()).collect())
}

/// Its result, or the first line of its error. A program that takes inputs has only its signature.
fn meaning(text: &str) -> String {
    let outcome = machine::compile(text).map_err(|report| report.to_string()).and_then(|program| {
        match &program.interface().functions[0] {
            main if main.params.is_empty() => machine::run(&program, std::mem::take),
            main => Ok(main.to_string()),
        }
    });
    // An error may quote the source, with its spaces.
    outcome.unwrap_or_else(|error| error.lines().next().unwrap().split('`').next().unwrap().into())
}

/// Checks what holds of any text, and gives the formatted one if it parses.
fn formatted(text: &str) -> Option<String> {
    let once = match rex_format::format(text) {
        Err(Refusal::SyntaxError) => return None,
        result => result.unwrap_or_else(|refusal| panic!("{refusal}:\n{text}")),
    };
    assert!(rex_format::format(&once).as_ref() == Ok(&once), "not settled:\n{text}\n=====\n{once}");
    assert!(shape(text) == shape(&once), "{text}\n=====\n{once}");
    Some(once)
}

/// Gives how many of `texts` parse.
fn same_meaning(texts: impl IntoIterator<Item = String>) -> usize {
    let pairs = texts.into_iter().filter_map(|text| Some((formatted(&text)?, text)));
    pairs.map(|(once, text)| assert_eq!(meaning(&text), meaning(&once), "{text}\n=====\n{once}")).count()
}

fn of_every_case() {
    let cases = super::conformance::cases();
    assert!(same_meaning(cases.iter().map(|case| case["source"].as_str().unwrap().into())) > 700);
    let others = corpus().into_iter().chain(damaged_programs(3000).into_iter().map(|(_, text)| text));
    assert!(others.filter_map(|text| formatted(&text)).count() > 1000);
}

fn files() -> Vec<String> {
    let folders = ["ci", "examples", "src", "tests"].map(repository);
    let files =
        folders.iter().flat_map(|folder| rex_lsp::search(folder)).flatten().filter(rex_lsp::is_rex_file);
    files.map(|file| std::fs::read_to_string(file.path()).unwrap()).collect()
}

fn of_every_file() {
    assert!(files().iter().filter_map(|text| formatted(text)).count() > 30);
}

fn of_generated_programs() {
    let programs = seeds(150).map(|seed| format!("{AT_ONCE}{}", Generator::new(seed, false).program()));
    assert_eq!(same_meaning(programs), seeds(150).count());
}

fn of_comments_and_breaks_anywhere() {
    let gaps = [
        " // c\n",
        "\n// c\n",
        " /* c */ ",
        "\n/* c */ ",
        " /* c */\n",
        "\n\n// c\n\n",
        "/* c\n c */",
        "\n",
        "\n\n\n",
        " ",
    ];
    let mut texts: Vec<_> = corpus().into_iter().chain(files()).filter(|text| text.len() < 5000).collect();
    texts.retain(|text| Tree::parse(text).errors().is_empty() && !text.starts_with(['#', '\u{feff}']));
    for seed in seeds(4000) {
        let mut rng = Rng::with_seed(seed);
        let (tree, rarity) = (Tree::parse(rng.choice(&texts).unwrap()), rng.usize(2..20));
        let (mut text, mut follows_comment) = (String::new(), false);
        for (at, (token, span)) in tree.root().tokens().enumerate() {
            let is_in_string = matches!(token, Token::Text | Token::OpenInsertion | Token::CloseQuote);
            if !is_in_string && !follows_comment && rng.usize(..rarity) == 0 {
                text += &format!(" {}", rng.choice(&gaps).unwrap().replace('c', &format!("c{at}")));
            }
            text += tree.text(span);
            follows_comment = token == Token::Comment;
        }
        assert!(formatted(&text).is_some(), "{text}");
    }
}

fn of_scripts() {
    let pieces = [
        "\n", "\n", "\n  ", "\n      ", "\n\t", " ", "a", "\\{1}", "\\{\n2}", "\\\\{", "\\", "\" ", "// c",
        "\u{a0}",
    ];
    let script = |seed| {
        let mut rng = Rng::with_seed(seed);
        let inside: String = (0..rng.usize(..9)).map(|_| *rng.choice(&pieces).unwrap()).collect();
        format!(
            "[\n\"\"\"{}{inside}{}\"\"\"]",
            rng.choice(["\n", "\n  ", ""]).unwrap(),
            rng.choice(["\n", "\n   ", ""]).unwrap()
        )
    };
    assert!(same_meaning(seeds(600).map(script)) > 500);
}
