//! Values in a shell script stay data, as real shells confirm.

use fastrand::Rng;
use libtest_mimic::Trial;
use rex_lang::script::{Hole, Part, Value, check, render};

use super::properties::seeds;
use crate::support::{Outcome, Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!["language::scripts":
        a_program_receives_exactly_the_bytes, lists_and_options_are_words, text_that_would_be_an_option_is_refused,
        only_numbers_stand_where_the_shell_evaluates, a_script_closes_what_it_opens, any_script_is_read_without_a_panic,
    ]
}

/// `§` marks each hole.
fn parts<H: Clone>(script: &str, holes: impl IntoIterator<Item = H>) -> Vec<Part<'_, H>> {
    let (mut holes, mut parts) = (holes.into_iter(), vec![]);
    for (at, code) in script.split('§').enumerate() {
        parts.extend((at > 0).then(|| Part::Hole(holes.next().unwrap())));
        parts.push(Part::Code(code));
    }
    parts
}

fn text(text: &str) -> Value {
    Value::Text(text.into())
}

/// The arguments of each call of `see`, in a folder with a file for any stray glob to match.
fn run(shell: &str, script: &str, values: impl IntoIterator<Item = Value>) -> Vec<String> {
    let rendered = render(&parts(script, values)).unwrap_or_else(|error| panic!("{script}: {error}"));
    assert_eq!(rendered.script.lines().count(), script.lines().count());
    let sandbox = Sandbox::new();
    let see = r#"exec 3>&1; see() { for word; do printf '%s\0' "$word" >&3; done; }"#;
    sandbox.write("script", format!("{see}\n{}{}", rendered.values, rendered.script));
    let outcome = Outcome::of(sandbox.command(shell).args(["-eu", "script"])).exits(0);
    assert!(outcome.stderr.is_empty() && !sandbox.path("ran").exists(), "{outcome:?}");
    outcome.stdout.split_terminator('\0').map(String::from).collect()
}

/// Each line of a script, and the one word that it passes, with `§` for the value.
const ANY_SHELL: &[(&str, &str)] = &[
    ("see §", "§"),
    ("see a§.§", "a§.§"),
    (r#"see "§""#, "§"),
    (r#"see "a \" ' § \\""#, r#"a " ' § \"#),
    ("see '§'", "§"),
    (r#"see '@RG\tID:§ "$§\'"#, r#"@RG\tID:§ "$§\"#),
    (r#"see \"§\'"#, r#""§'"#),
    (r#"see "$(printf '%s.' §)""#, "§."),
    (r#"see "$(printf %s "$(printf '%s.' '§')§.")§""#, "§.§.§"),
    (r#"see "$(case a in a) printf %s. §;; (b) ;; esac) §""#, "§. §"),
    (
        r#"see "$( (printf %s. §) # it's a ) "§
        )§""#,
        "§.§",
    ),
    ("# it's §\nsee § # \"§", "§"),
    ("see a#'§'", "a#§"),
    (r#"x=§; see "${x}${y:-"}"}§""#, "§}§"),
    (r#"export x=§; see "$x§$#§""#, "§§0§"),
    ("see $((1 << (2)))§", "4§"),
    ("cat <<E >/dev/null; see '§'\nit's \\\nE\n\"\nE", "§"),
    ("cat <<-'E' >/dev/null\n\t'\\\n\tE\nsee §", "§"),
    ("see `echo \"a\"`§", "a§"),
    ("see \\\n  §", "§"),
    ("case § in §) see same;; *) see other;; esac", "same"),
    ("for x in §; do f() { see \"$x\"§; }; f; done", "§§"),
    ("if [ a§ = 'a§' ]; then see § 2>&1; fi", "§"),
];

const ONLY_BASH: &[(&str, &str)] = &[
    (r"see $'\t\'§\''", "\t'§'"),
    (r#"see "$(cat <<< §.)""#, "§."),
    (r#"see "$(cat <(printf %s. §))""#, "§."),
    (r#"x=(a §); see "${x[1]}""#, "§"),
    (r#"x[1]=§; [[ a =~ ^(#|a)$ ]] && see "${x[1]}"§"#, "§§"),
    ("for ((i = 0; i < 1; i++)); do see §; done", "§"),
];

fn a_program_receives_exactly_the_bytes() {
    let pieces = [
        " ",
        "\t",
        "\n",
        "\r",
        "'",
        "\"",
        "\\",
        "`",
        "$",
        "*",
        "?",
        "[a-z]",
        "~",
        "#",
        ";",
        "&",
        "|",
        "(",
        ")",
        "{a,b}",
        "!",
        "-",
        "@",
        "=",
        "é",
        "\u{1}",
        "\u{7f}",
        "E",
        "$HOME",
        "$(touch ran)",
        "`touch ran`",
        "'; touch ran; '",
        "a[$(touch ran)]",
    ];
    for seed in seeds(30) {
        let mut rng = Rng::with_seed(seed);
        let value: String = (0..seed % 8).map(|_| *rng.choice(&pieces).unwrap()).collect();
        for (shell, lines) in [("sh", ANY_SHELL.to_vec()), ("bash", [ANY_SHELL, ONLY_BASH].concat())] {
            let script: String = lines.iter().map(|(line, _)| format!("{line}\n")).collect();
            assert_eq!(check(&parts(&script, std::iter::repeat(Hole::Text))), Ok(()));
            let expected: Vec<_> = lines.iter().map(|(_, word)| word.replace('§', &value)).collect();
            assert_eq!(
                run(shell, &script, std::iter::repeat(Value::Option(value.clone()))),
                expected,
                "{shell} {value:?}"
            );
        }
    }
}

fn lists_and_options_are_words() {
    let list = Value::List(vec![text("a b"), text(""), Value::List(vec![text("touch"), text("ran")])]);
    let (none, number) = (Value::List(vec![]), Value::Number("2".into()));
    let cases: [(&str, &Value, &[&str]); 8] = [
        ("see §", &list, &["a b", "", "touch", "ran"]),
        ("see '§' \"§\"", &list, &["a b  touch ran"; 2]),
        ("x=§; see \"$x\"", &list, &["a b  touch ran"]),
        ("f() { local x=§; see \"$x\"; }; f", &list, &["a b  touch ran"]),
        ("see a § b", &none, &["a", "b"]),
        ("see '§' a§b", &none, &["", "ab"]),
        ("see §#a", &none, &["#a"]),
        ("see §>/dev/null", &number, &["2"]),
    ];
    for shell in ["sh", "bash"] {
        for (script, value, words) in cases {
            assert_eq!(run(shell, script, std::iter::repeat(value.clone())), words, "{shell}: {script}");
        }
    }
}

fn text_that_would_be_an_option_is_refused() {
    let refused = |script, values: &[Value]| {
        render(&parts(script, values.to_vec())).err().map(|error| error.hole.unwrap())
    };
    for value in [text("-rf"), text("@list")] {
        let one = std::slice::from_ref(&value);
        for script in
            ["rm §", "rm '§'", "rm \"§.txt\"", "rm ''\"\"§", "rm $dir§", "rm {a,§}", "a=$(rm §)", "rm \\\n§"]
        {
            assert_eq!(refused(script, one), Some(0), "{script}");
        }
        for script in ["rm ./§", "rm --name=§", "rm 'a §'", "rm a{b,§}", "rm a,§", "x=§", "rm # §"] {
            assert_eq!(refused(script, one), None, "{script}");
        }
        assert_eq!(refused("rm §§", &[text(""), value.clone()]), Some(1));
        assert_eq!(refused("rm §§", &[text("a"), value.clone()]), None);
        let list = [Value::List(vec![text("a"), value])];
        assert_eq!((refused("rm ./§", &list), refused("rm '§'", &list)), (Some(0), None));
    }
    assert_eq!(refused("rm § §", &[Value::Option("-f".into()), Value::Number("-1".into())]), None);
    assert_eq!(refused("rm §", &[text("a\0b")]), Some(0));
}

fn only_numbers_stand_where_the_shell_evaluates() {
    let cases = [
        ("see $((1 + §))", "arithmetic", "3"),
        ("see \"$(( (1) + \"§\" ))\"", "arithmetic", "3"),
        ("see $(( $(echo §) ))", "arithmetic", "2"),
        ("see $[§]", "arithmetic", "2"),
        ("(( x = § )); see $x", "arithmetic", "2"),
        ("true && let 'x = §'; see $x", "arithmetic", "2"),
        ("if [[ (1 -lt §) ]]; then see yes; fi", "`[[ ]]`", "yes"),
        ("[[ ']]' != § ]] && see yes", "`[[ ]]`", "yes"),
        ("x[§]=a; see ${!x[@]}", "subscript", "2"),
        ("x=([§]=a); see ${!x[@]}", "subscript", "2"),
        ("x=abcd; see ${x:§}", "`${ }`", "cd"),
        ("see $(cat <<E\n§\nE\n)", "here-document", "2"),
        ("see $(cat <<A - <<'B'\nA\n§\nB\n)", "here-document", "2"),
        ("see `echo §`", "backticks", "2"),
        ("set -- a b; see $§", "`$`", "b"),
        ("see \\§", "`\\`", "2"),
        ("see a >&§", "`>&`", "a"),
        ("declare -i x=§; see $x", "declared variable", "2"),
        ("export x§=a; see $x2", "declared variable", "a"),
    ];
    for (script, place, word) in cases {
        assert_eq!(check(&parts(script, [Hole::Number])), Ok(()));
        assert_eq!(run("bash", script, [Value::Number("2".into())]), [word], "{script}");
        let error = check(&parts(script, [Hole::Text])).expect_err(script);
        assert!(error.hole == Some(0) && error.message.contains(place), "{script}: {error}");
        for value in [text("2"), Value::Number("a[$(touch ran)]".into())] {
            assert_eq!(render(&parts(script, [value])), Err(error.clone()));
        }
    }
}

fn a_script_closes_what_it_opens() {
    for script in
        ["a 'b", "a \"b", "a $(b", "a `b", "a ${b", "(a", "[[ a", "a $((1)", "cat <<E", "cat <<E\na"]
    {
        assert!(check(&parts(script, [])).unwrap_err().message.contains("never closes"), "{script}");
    }
    assert!(check(&parts("a)", [])).is_err() && check(&parts("cat <<§\n1", [Hole::Number])).is_err());
    let takes_script = |script| check(&parts(script, [Hole::Script])).is_ok();
    assert_eq!(
        ["a § b", "a $(§)", "a '§'", "a # §", "$((§))"].map(takes_script),
        [true, true, false, false, false]
    );
}

fn any_script_is_read_without_a_panic() {
    let pieces: Vec<_> = "§ § § ' \" $ \\ ` ( ) [ ] [[ ]] { } << < > & ; # = a E case esac let \n \t"
        .split(' ')
        .chain([" "; 5])
        .collect();
    for seed in seeds(20_000) {
        let mut rng = Rng::with_seed(seed);
        let script: String = (0..rng.usize(..12)).map(|_| *rng.choice(&pieces).unwrap()).collect();
        let checked = check(&parts(&script, std::iter::repeat(Hole::Text)));
        let rendered = render(&parts(&script, std::iter::repeat(text("value"))));
        assert_eq!(checked.is_ok(), rendered.is_ok(), "{script:?}");
        assert!(rendered.iter().all(|it| !it.script.contains(['\0', 'v'])), "{script:?}");
    }
    assert!(check(&parts(&"$(".repeat(100_000), [])).is_err());
}
