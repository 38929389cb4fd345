//! `std.table`: a sheet gives its one reading or a message, and what is written is read back.

use fastrand::Rng;
use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::ordinary_files::as_saved;
use crate::support::{Sandbox, suite};

pub fn trials() -> Vec<Trial> {
    suite!["tables":
        sheets_are_read_however_they_were_saved, numbers_with_two_readings_are_refused, dates_with_two_readings_are_refused,
        rows_that_are_not_data_are_named, rows_that_only_look_odd_are_data, a_table_ends_with_its_section,
        stray_quotes_are_named, an_optional_column_is_not_lost_by_a_slip, missing_values_are_none,
        written_sheets_run_no_formula_and_read_back, plain_files_are_taken_as_they_are, what_is_written_is_read_back,
        a_last_row_of_sums_is_named, no_reader_makes_a_number_zero_or_infinite,
    ]
}

const SHEET: &str = "name,dose,count\nZoë,1.125,1200\nBo,-2.5,100000\n";
const FIELDS: &str = "name: Option String, dose: Option f64, count: Option u32";

/// The rows, or the message. `layout` has the fields of a `Layout`.
fn read_with(fields: &str, layout: &str, sheet: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("sheet.csv", sheet);
    let source = format!(
        "import std.storage (get_string); import std.table (*);
        type Row = {{ {fields} }}; type Group = A | AB;
        fn main (sheet: Hash) -> Result (List Row) String = read_with (Layout {{ {layout} }}) (get_string sheet);"
    );
    let outcome = sandbox.run(&source, &["--input", "sheet=@sheet.csv"]);
    assert!(matches!(outcome.status, Some(0 | 3)), "{outcome:?}");
    outcome.json().as_object().unwrap().values().next().unwrap().clone()
}

fn rows(sheet: &str) -> Value {
    read_with(FIELDS, "", sheet)
}

#[track_caller]
fn column(name: &str, layout: &str, sheet: &str) -> Value {
    let rows = read_with(FIELDS, layout, sheet);
    rows.as_array().unwrap_or_else(|| panic!("{rows}")).iter().map(|row| row[name].clone()).collect()
}

#[track_caller]
fn says(result: Value, message: &str) {
    assert!(result.as_str().is_some_and(|it| it.contains(message)), "{result}");
}

#[track_caller]
fn refuses(sheet: &str, message: &str) {
    says(rows(sheet), message);
}

fn sheets_are_read_however_they_were_saved() {
    let expected = json!([{ "name": "Zoë", "dose": 1.125, "count": 1200 }, { "name": "Bo", "dose": -2.5, "count": 100_000 }]);
    let typed = [
        "sep=;\nStudy 7;;\n\nNAME;Dose ;Count\nZoë;1,125;1200\n;;\nBo;-2,5;100.000,0\n",
        "name,dose,count\nZoë,1.125,\"1,200.0\"\nBo,-2.5,100'000\n",
        "count\tname\tdose\t\n1\u{a0}200\tZoë\t1,125\t\n100\u{a0}000\tBo\t\u{2212}2,5\t\n",
        "\"\",\"name\",\"dose\",\"count\"\n\"1\",\" Zoë\" ,1.125,1200.0\n\"\",\"\",\"\",\"\"\n\"2\",\"Bo\",-25e-1,1e+05\n",
        "name, dose, count\nZoë, 1.125, 1200\nname, dose, count\nBo, -2.5, 100000\n",
    ];
    for sheet in as_saved(SHEET).iter().map(String::as_str).chain(typed) {
        assert_eq!(rows(sheet), expected, "{sheet:?}");
    }
    assert_eq!(column("name", "", "name\r\n\"two\r\nlines\"\r\n"), json!(["two\nlines"]));
    refuses("n\0a\0m\0e\0\n\0", "CSV UTF-8");
}

fn numbers_with_two_readings_are_refused() {
    for (sheet, message) in [
        (
            "name\tcount\na\t35\nb\t12.000\n",
            "line 3, column `count`: \"12.000\" could be thousands grouped by '.', or the decimal 12.000; say which",
        ),
        ("name\tcount\na\t12,345\n", "could be thousands grouped by ',', or the decimal 12.345"),
        ("name,dose,count\na,0.5,\"12,345\"\n", "could be thousands grouped by ',', or the decimal 12.345"),
        ("name\tcount\na\t12,345,678\n", "grouped by ',', or a list"),
        ("name;dose\na;1.125\n", "could be thousands grouped by '.', or the decimal 1.125"),
        (
            "name;dose\na;1,5\nb;2.125\n",
            "line 3, column `dose`: \"2.125\" could be thousands grouped by '.', or the decimal 2.125",
        ),
        ("dose,name\n1.5,a\n\"2,125\",b\n", "or the decimal 2.125"),
        ("count\n1.23457E+05\n", "is not a valid u32"),
        ("dose\n1e-400\n", "out of the range of f64"),
        ("dose\n1e400\n", "out of the range of f64"),
    ] {
        refuses(sheet, message);
    }
    says(read_with("typed: f64, od: f64", "", "typed;od\n1,5;2.125\n"), "or the decimal 2.125");
    says(read_with("p: f32", "", "p\n1e-50\n"), "out of the range of f32");
    says(read_with("group: Group", "", "group\nab\nA-\n"), "line 3, column `group`: \"A-\" is not a valid");
    assert_eq!(
        column("count", "decimal_mark = Some ','", "count\n12.000\n1.234.567\n"),
        json!([12_000, 1_234_567])
    );
    assert_eq!(column("count", "decimal_mark = Some '.'", "count\n12.000\n\"1,200\"\n"), json!([12, 1200]));
    assert_eq!(column("dose", "", "name\tdose\na\t2.125\n"), json!([2.125]));
}

fn dates_with_two_readings_are_refused() {
    let read = |layout, sheet| read_with("at: DateTime", layout, sheet);
    says(read("", "at\n01/02/2031\n"), "could be 2031-02-01 or 2031-01-02");
    says(read("", "at\n01/02/2031\n13/01/2031\n01/13/2031\n"), "line 2");
    assert_eq!(read("day_first = Some false", "at\n01/02/2031\n"), json!([{ "at": "2031-01-02T00:00:00Z" }]));
    assert_eq!(read("", "at\n01/02/2031 9:30\n13/02/2031\n")[0]["at"], "2031-02-01T09:30:00Z");
}

fn rows_that_are_not_data_are_named() {
    for (more, message) in [
        ("Total,-1.375,101200\n", "line 4, \"Total\", could be data or a summary"),
        ("Subtotal,1,2\nCy,1,2\n", "line 4, \"Subtotal\", could be data or a summary"),
        ("\nExported on Monday\n", "line 5 ends at \"Exported on Monday\", with 1 of the header's 3 cells"),
        (",,\nExported on Monday,,\n", "line 5, \"Exported on Monday\", could be data or a note"),
        ("# left out,,\n", "could be data or a note"),
        ("Cy,1.", "line 4 ends at \"1.\", with 2 of the header's 3 cells; it could be cut off"),
        ("[More],,\nCy,1,2\n", "could be data or the start of a section"),
        ("count,name,dose\n1,2,3\n", "could be data or another header"),
    ] {
        refuses(&format!("{SHEET}{more}"), message);
    }
    for units in [",-,-", "---,---,---", ",(mg),[cells]"] {
        refuses(&SHEET.replacen('\n', &format!("\n{units}\n"), 1), "could be data or units");
    }
    says(
        read_with("a: String, b: String", "", "a,b\nx,y\na,b\n"),
        "line 3, \"a\", could be data or another header",
    );
}

fn a_last_row_of_sums_is_named() {
    let sheet = |body: &str| format!("name;count;dose\n{}\n", body.replace(' ', "\n"));
    for body in [
        "a;1;2 b;2;3 ;3;5",
        "a;1;2 b;2;3 Summe;3;5",
        "Ann;1;0,1 Bo;2;0,2 Gesamt:;3;0,15",
        "S1;1;0,1 S2;2;0,2 Alle;3;0,3",
        "Ann;4;2 Bo;7;3 Cy;9;1 Everyone;20;6",
    ] {
        let count = body.split(' ').count();
        refuses(&sheet(body), &format!("line {} could be data or the totals", count + 1));
        assert_eq!(column("name", "all_rows = true", &sheet(body)).as_array().unwrap().len(), count);
    }
    for body in [
        "a;1;2 b;2;3 c;3;5",
        "Ann;1;10 Bo;2;20 Christine;3;30",
        "a;1;2 b;2;3 ;3;6",
        "a;0;0 b;0;0 ;0;0",
        "a;1;2 ;1;2",
    ] {
        assert!(rows(&sheet(body)).is_array(), "{body}");
    }
    let source = r#"import std.table (*); type Row = Row { name: String, n: i32 };
        let rows = [Row { name = "a", n = 1 }, Row { name = "b", n = 2 }, Row { name = "", n = 3 }]
        in map length (read_csv (write_csv rows) is Result (List Row) String)"#;
    assert_eq!(Sandbox::new().run(source, &[]).exits(0).json(), json!({ "Ok": 3 }));
}

fn no_reader_makes_a_number_zero_or_infinite() {
    let sandbox = Sandbox::new();
    for (ty, lost, least) in [("f32", ["1e-50", "-1e50"], "1e-45"), ("f64", ["-1e-400", "1e400"], "5e-324")] {
        let main = format!("fn main (x: {ty}) -> Bool = x > 0.0;");
        for text in lost {
            sandbox.run(&main, &["--input", &format!("x={text}")]).exits(2).says("a number of a size from");
            sandbox.write("in.json", format!("{{\n\"x\": {text}\n}}"));
            sandbox.run(&main, &["--inputs", "in.json"]).exits(2).says("in.json:2:");
            let parsed = sandbox.run(&format!("parse {text:?} is Option {ty}"), &[]);
            assert_eq!(parsed.exits(0).json(), Value::Null);
            sandbox
                .run(&format!("import std.json (decode); decode {text:?} is Result {ty} String"), &[])
                .exits(3);
        }
        for (text, is_positive) in [(least, true), ("0.0e-999", false)] {
            sandbox.write("in.json", format!("{{\"x\": {text}}}"));
            assert_eq!(sandbox.run(&main, &["--inputs", "in.json"]).exits(0).json(), is_positive);
        }
    }
}

fn rows_that_only_look_odd_are_data() {
    assert_eq!(
        column("name", "", "name,dose\ntotal,1\nnuclear,2\ntotal,3\nlast,\n"),
        json!(["total", "nuclear", "total", "last"])
    );
    assert_eq!(column("name", "", "name,kind\na,name\n"), json!(["a"]));
    assert_eq!(
        column("name", "", "name,dose\n5\" disk,1\n\"two\nlines, \"\"quoted\"\"\",2\n'tis,3"),
        json!(["5\" disk", "two\nlines, \"quoted\"", "'tis"])
    );
    assert_eq!(column("name", "all_rows = true", "name,dose\na\nTotal,2\n"), json!(["a", "Total"]));
}

fn a_table_ends_with_its_section() {
    let sheet = "[Header],\nVersion,2\n,\n[Data],\nName,Dose\na,1\n,\n[Settings],\nVersion,1.0\n[Cloud],\nName,Site\nb,x\n";
    assert_eq!(column("name", "", sheet), json!(["a"]));
    let twice = sheet.replace("Site\nb,x", "Dose\nb,2");
    refuses(&twice, "could be the section at line 5 or at line 11");
    assert_eq!(column("name", "section = Some \"cloud\"", &twice), json!(["b"]));
    says(read_with(FIELDS, "section = Some \"Reads\"", sheet), "there is no section [Reads]");
}

fn stray_quotes_are_named() {
    refuses("dose,name\n1,\"Zoë\n2,Bo\n", "line 2 opens a quote that runs on");
    refuses("dose,name\n1,\"Zoë\n2,\"Bo\n3,Cy\n", "line 2 opens a quote that runs on");
    refuses("dose\tname\n1\t\"Big\" one\n", "line 2 has a stray quote");
    refuses("dose, name, site\n1, \"Leeds, UK\"\n", "line 2 has a space before the quote");
}

fn an_optional_column_is_not_lost_by_a_slip() {
    for heading in ["Dose (mg)", "dsoe", "dose_mg", "Dose in g", "daily dose", "Menge"] {
        refuses(
            &format!("name,count,{heading}\nZoë,1,1.5\n"),
            &format!("`dose` could be absent, or be the column {heading:?}"),
        );
    }
    for cells in [["2.5", "3.5", "<0.1"], ["<0.1", "<0.1", "2"], ["2.5", "n.d.", "3"]] {
        let body = cells.map(|cell| format!("a,1,{cell}\n")).concat();
        refuses(&format!("name,count,Mass\n{body}"), "`dose` could be absent, or be the column \"Mass\"");
    }
    assert_eq!(column("dose", "", "name,notes\na,well\nb,2\nc,ill\n"), json!([null, null, null]));
    refuses("Sample name,dose\nZoë,1\n", "`name` could be absent");
    refuses("name,Dose,DOSE\nZoë,1,2\n", "`dose` could be column 2, \"Dose\", or column 3, \"DOSE\"");
    refuses("Zoë,1.125,1200\nBo,-2.5,7\n", "the header has: Zoë, 1.125, 1200");
    assert_eq!(column("dose", "", "name,notes\nZoë,well\n"), json!([null]));
    assert_eq!(column("dose", "headings = { dose = \"mg\" }", "name,mg\nZoë,1\n"), json!([1.0]));
    assert_eq!(column("dose", "headings = { dose = \"\" }", "name,count,age\nZoë,1,1.5\n"), json!([null]));
    says(read_with(FIELDS, "headings = { dose = \"mg\" }", SHEET), "there is no column `mg`");
    says(read_with(FIELDS, "headings = { dsoe = \"mg\" }", SHEET), "not a field");
}

fn missing_values_are_none() {
    let none = json!({ "name": "NA", "dose": null, "count": null });
    assert_eq!(rows("name,dose,count\nNA,NaN,NA\nNA,,#N/A\n"), json!([none, none]));
}

fn written_sheets_run_no_formula_and_read_back() {
    let source = "
        import std.table (read_csv, write_csv);
        type Row = { text: String };
        fn main (rows: List Row) -> (String, Result (List Row) String) =
            (write_csv rows, read_csv (write_csv rows));";
    let cases = [
        ("=1+1", "'=1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("-2+A1", "'-2+A1"),
        ("+A1", "'+A1"),
        (" =A1", "\"' =A1\""),
        ("＝A1", "'＝A1"),
        ("'=A1", "''=A1"),
        ("a;=A1", "a;'=A1"),
        ("a\n=A1", "\"a\n'=A1\""),
        ("+", "+"),
        ("-1.5", "-1.5"),
        ("a=b", "a=b"),
    ];
    let rows = Value::from_iter(cases.map(|(text, _)| json!({ "text": text })));
    let written = format!("text\n{}\n", cases.map(|(_, cell)| cell).join("\n"));
    let result = Sandbox::new().run(source, &["--input", &format!("rows={rows}")]).exits(0).json();
    assert_eq!(result, json!([written, { "Ok": rows }]));
}

fn plain_files_are_taken_as_they_are() {
    let read = |sheet| read_with("id: String, depth: Option i64", "plain = true, separator = '\\t'", sheet);
    assert_eq!(
        read("id\tdepth\n'=x \t1\n\"Total\t\nid\t2\n"),
        json!([{ "id": "'=x ", "depth": 1 }, { "id": "\"Total", "depth": null }, { "id": "id", "depth": 2 }])
    );
    for cell in ["12,345", "12.000", "NA", " 1"] {
        says(
            read_with("depth: Option i64", "plain = true", &format!("depth\n\"{cell}\"\n")),
            "is not a valid i64",
        );
    }
    for sheet in ["ID\tdepth\n", "title\nid\tdepth\n", "id,depth\n", "id\na\n"] {
        says(read(sheet), "there is no column");
    }
    says(read("id\tdepth\na\n"), "line 2 ends at");
    let write = |call: &str| {
        Sandbox::new()
            .run(&format!("import std.table (*); type R = {{ a: Option String }}; {call} is String"), &[])
    };
    assert_eq!(
        write(r#"write_plain_tsv ([{ a = Some "=\"x\"" }, { a = None }] is List R)"#).exits(0).json(),
        "a\n=\"x\"\n\n"
    );
    write(r#"write_plain_tsv ([{ a = Some "x\ty" }] is List R)"#)
        .exits(1)
        .says("row 1, column `a`")
        .says("a tab");
    write(r#"write_plain_csv ([{ a = Some "" }] is List R)"#).exits(1).says("read back as `None`");
}

/// Pieces of text that mean something to the reader.
const PIECES: [&str; 36] = [
    "", " ", "\u{a0}", "\t", "\n", "\r", "\r\n", ",", ";", "|", "\"", "'", "=", "-", "+", "@", "#", "*", "[",
    "]", "(mg)", "[Data]", "a", "b", "A", "c", "Total", "mean:", "NA", "None", "1", "1.125", "1,5",
    "\u{feff}", "\0", "é",
];

/// Rex source for a random value.
fn literal(ty: &str, rng: &mut Rng, is_plain: bool) -> String {
    let choices: &[&str] = match ty.strip_prefix("Option ") {
        Some(_) if rng.usize(..3) == 0 => return "None".into(),
        Some(inner) => {
            let inner = literal(inner, rng, is_plain);
            return if is_plain && inner == "\"\"" { "None".into() } else { format!("Some ({inner})") };
        }
        None if ty == "String" => {
            let text: String =
                (0..rng.usize(1..4).min(rng.usize(1..4))).map(|_| *rng.choice(&PIECES).unwrap()).collect();
            let kept = text.chars().filter(|it| !(is_plain && "\t\r\n".contains(*it)));
            return format!("\"{}\"", String::from_iter(kept.map(|it| format!("\\u{:04x}", it as u32))));
        }
        None => match ty {
            "Char" => &["' '", "'\\''", "'\"'", "','", "'='", "'-'", "'a'", "'#'"],
            "f64" | "f32" => {
                &["1.125", "12.0", "-0.0", "1e-30", "123456.789", "1e30", "0.0 / 0.0", "-1.0 / 0.0"]
            }
            "i64" => &["0", "-1", "12000", "9223372036854775807"],
            "Bool" => &["true", "false"],
            "Kind" => &["NA", "Null", "Total", "A", "AB", "Ab"],
            _ => &[r#"unwrap (parse "2031-01-02T03:04:05.5Z")"#, r#"unwrap (parse "-0044-03-15T00:00:00Z")"#],
        },
    };
    rng.choice(choices).unwrap().to_string()
}

/// Rows are compared as `show` gives them, since a NaN does not equal itself.
fn what_is_written_is_read_back() {
    let scale = std::env::var("REX_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    for seed in 0..120 * scale {
        let mut rng = Rng::with_seed(seed);
        let types = [
            "String", "String", "String", "String", "String", "Char", "f64", "f32", "i64", "Bool", "Kind",
            "DateTime",
        ];
        let fields: Vec<_> = ["b", "a", "c"][..rng.usize(1..4)]
            .iter()
            .map(|name| (name, format!("{}{}", ["", "Option "][rng.usize(..2)], rng.choice(types).unwrap())))
            .collect();
        let declared = String::from_iter(fields.iter().map(|(name, ty)| format!("{name}: {ty},")));
        let mut checks = String::new();
        for format in ["csv", "tsv", "plain_csv", "plain_tsv"] {
            let mut field =
                |(name, ty): &(_, String)| format!("{name} = {},", literal(ty, &mut rng, format.len() > 3));
            let rows = String::from_iter(
                (0..25).map(|_| format!("{{ {} }},", String::from_iter(fields.iter().map(&mut field)))),
            );
            checks += &format!("check write_{format} read_{format} [{rows}],");
        }
        let source = format!(
            "import std.table (*); import std.list (range);
            type Kind = NA | Null | Total | A | AB | Ab; type Row = {{ {declared} }};
            fn check (write: List Row -> String) -> (read: String -> Result (List Row) String) -> (all: List Row) -> List String =
                let differs = \\rows -> show (read (write rows)) != show (Ok rows is Result (List Row) String)
                in map write (filter differs (map (\\n -> skip n all) (range 0 26)));
            list_concat [{checks}]"
        );
        assert_eq!(Sandbox::new().run(&source, &[]).exits(0).json(), json!([]), "seed {seed}: {declared}");
    }
}
