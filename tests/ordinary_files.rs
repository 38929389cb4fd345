//! Files as people, Windows and spreadsheets save and name them give the clean file's result, or a message.

use std::fs;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, pdf, suite};

pub fn trials() -> Vec<Trial> {
    suite!["ordinary_files":
        sheets_are_read_however_they_were_saved, rows_that_are_not_data_are_named, rows_that_only_look_odd_are_data,
        stray_quotes_are_named, an_optional_column_is_not_lost_by_a_slip, missing_values_are_none,
        written_sheets_run_no_formula_and_read_back, sources_and_inputs_are_read_however_they_were_saved,
        other_encodings_are_named, odd_names_come_back_the_same, hidden_files_are_not_inputs,
    ]
}

const SHEET: &str = "name,dose,count\nZoë,1.125,1200\nBo,-2.5,100000\n";
const READER: &str = "
    import std.storage (get_string);
    import std.table (read_csv);
    type Row = { name: Option String, dose: Option f64, count: Option u32 };
    fn main (sheet: Hash) -> Result (List Row) String = read_csv (get_string sheet);";

fn read(sheet: impl AsRef<[u8]>) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.write("sheet.csv", sheet);
    sandbox.run(READER, &["--input", "sheet=@sheet.csv"])
}

#[track_caller]
fn rows(sheet: &str) -> Value {
    read(sheet).exits(0).json()["Ok"].take()
}

#[track_caller]
fn refuses(sheet: &str, message: &str) {
    let printed = read(sheet).exits(3).json();
    assert!(printed["Err"].as_str().unwrap().contains(message), "{printed}");
}

/// The same text from other editors.
fn as_saved(text: &str) -> [String; 5] {
    let windows = text.replace('\n', "\r\n");
    let mixed = text.replacen('\n', "\r", 1);
    [format!("\u{feff}{windows}"), windows, text.replace('\n', "\r"), mixed, text.trim_end().into()]
}

fn sheets_are_read_however_they_were_saved() {
    let expected = json!([{ "name": "Zoë", "dose": 1.125, "count": 1200 }, { "name": "Bo", "dose": -2.5, "count": 100_000 }]);
    let typed = [
        "sep=;\nStudy 7;;\n\nNAME;Dose ;Count\nZoë;1,125;1.200\n;;\nBo;-2,5;100.000\n",
        "name,dose,count\nZoë,1.125,\"1,200\"\nBo,-2.5,\"100,000\"\n",
        "count\tname\tdose\t\n1\u{a0}200\tZoë\t1,125\t\n100\u{a0}000\tBo\t\u{2212}2,5\t\n",
        "\"\",\"name\",\"dose\",\"count\"\n\"1\",\"Zoë\" ,1.125,1200.0\n\"2\",\"Bo\",-25e-1,1e+05\n",
        "name, dose, count\nZoë, 1.125, 1200\nname, dose, count\nBo, -2.5, 100000\n",
    ];
    for sheet in as_saved(SHEET).iter().map(String::as_str).chain(typed) {
        assert_eq!(rows(sheet), expected, "{sheet:?}");
    }
    refuses("name;dose\nZoë;1.125\n", "could start the decimals or group the thousands");
    refuses("name;dose;count\nZoë;0,5;1,500\n", "\"1,500\" is not a valid u32");
    refuses("count\n1.23457E+05\n", "is not a valid u32");
}

fn rows_that_are_not_data_are_named() {
    refuses(&format!("{SHEET}Total,-1.375,101200\n"), "line 4, \"Total\", looks like a summary");
    refuses(&format!("{SHEET}\nExported on Monday\n"), "line 5 has the one cell \"Exported on Monday\"");
    refuses(&format!("```csv\n{SHEET}```\n"), "line 5 has the one cell");
    for units in [",-,-", "---,---,---", ",(mg),[cells]"] {
        refuses(&SHEET.replacen('\n', &format!("\n{units}\n"), 1), "line 2 looks like units");
    }
}

fn rows_that_only_look_odd_are_data() {
    let names =
        |sheet| Value::from_iter(rows(sheet).as_array().unwrap().iter().map(|row| row["name"].clone()));
    assert_eq!(names("name,dose\ntotal,1\nnuclear,2\ntotal,3\n"), json!(["total", "nuclear", "total"]));
    assert_eq!(
        names("name,dose,count\n5\" disk,1\n\"two\r\nlines, \"\"quoted\"\"\",2\n'tis,3"),
        json!(["5\" disk", "two\nlines, \"quoted\"", "'tis"])
    );
}

fn stray_quotes_are_named() {
    refuses("dose,name\n1,\"Zoë\n2,Bo\n", "line 2 opens a quote that runs on");
    refuses("dose,name\n1,\"Zoë\n2,\"Bo\n3,Cy\n", "line 2 opens a quote that runs on");
    refuses("dose\tname\n1\t\"Big\" one\n", "line 2 has a stray quote");
    refuses("dose, name, site\n1, \"Leeds, UK\"\n", "line 2 has a space before the quote");
}

fn an_optional_column_is_not_lost_by_a_slip() {
    refuses("name,Dose (mg)\nZoë,1\n", "there is no column `dose`; the header has: name, Dose (mg)");
    refuses("name,dsoe\nZoë,1\n", "there is no column `dose`");
    refuses("Zoë,1.125,1200\nBo,-2.5,7\n", "the header has: Zoë, 1.125, 1200");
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
        (" =A1", "' =A1"),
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

fn sources_and_inputs_are_read_however_they_were_saved() {
    let source = "// Größe\nfn main (name: String) -> String = name // joined\n + \"one\ntwo\";\n";
    for (source, inputs) in as_saved(source).iter().zip(as_saved("{\n  \"name\": \"Zoë \"\n}\n")) {
        let sandbox = Sandbox::new();
        sandbox.write("In puts.JSON", inputs);
        assert_eq!(sandbox.run(source, &["--inputs", "In puts.JSON"]).exits(0).json(), "Zoë one\ntwo");
    }
}

fn other_encodings_are_named() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    read(b"name\nZo\xeb\n").exits(1).says("not UTF-8 text, from line 2").says("CSV UTF-8");
    read(utf16(&format!("\u{feff}{SHEET}"))).exits(1).says("not UTF-8 text, from line 1").says("CSV UTF-8");
    assert!(read(utf16("name\nBo\n")).exits(3).stdout.contains("CSV UTF-8"));
    let sandbox = Sandbox::new();
    sandbox.write("in.json", utf16("\u{feff}{}"));
    sandbox.run("1", &["--inputs", "in.json"]).exits(2).says("is not UTF-8").says("save it as UTF-8");
}

const COPIER: &str = "import std.artifacts (Pdf); fn main (pdfs: Dict Pdf) -> Dict Pdf = pdfs;";

fn odd_names_come_back_the_same() {
    let sandbox = Sandbox::new();
    let names = ["a b.PDF", "é.Pdf", "e\u{301}.pdf", "-x.pdf", "a,b=c (1).pdf", "@報告.pdf"];
    names.iter().for_each(|name| _ = sandbox.write(format!("-my scäns/{name}"), pdf::with_pages(&["text"])));
    sandbox.write("My Flow.REX", COPIER);
    sandbox.rex(&["run", "My Flow.REX", "--input", "pdfs=@-my scäns", "--out", "-out é"]).exits(0);
    sandbox.store(&["import", "-my scäns"]).exits(2).says("./-my scäns");
    let tree = sandbox.import("./-my scäns");
    assert_eq!(sandbox.import("./-out é"), tree);
    for name in names {
        sandbox.store(&["export", &format!("{tree}/{name}"), &format!("./{name}")]).exits(0);
        assert_eq!(fs::read(sandbox.path(name)).unwrap(), pdf::with_pages(&["text"]));
    }
    assert!(sandbox.rex(&["doc", "My Flow.REX"]).exits(0).stdout.starts_with("My Flow"));
    sandbox.rex(&["run", "My Flow.REX", "--input=pdfs=@x"]).exits(2).says("`--input pdfs=@x`");
}

fn hidden_files_are_not_inputs() {
    let sandbox = Sandbox::new();
    for name in ["a.pdf", "._a.pdf", ".DS_Store", "Thumbs.db", "Desktop.ini", "~$a.docx", "__MACOSX/._a.pdf"]
    {
        sandbox.write(format!("scans/{name}"), name);
    }
    let result = sandbox.run(COPIER, &["--input", "pdfs=@scans"]).exits(0).json();
    assert_eq!(Vec::from_iter(result.as_object().unwrap().keys()), ["a.pdf"]);
}
