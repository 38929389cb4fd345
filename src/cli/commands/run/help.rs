//! `rex run FILE --help`.

use std::path::Path;

use rex_lang::Program;
use rex_lang::host::{Field, Type};

use super::inputs::{Form, flag};
use crate::output::one_line;
use crate::signature;

pub fn describe(file: &Path, program: &Program) -> String {
    let main = &program.interface().functions[0];
    let usage = |param: &Field| {
        let is_optional = matches!(param.ty, Type::Option(_)) || program.default_input(&param.name).is_some();
        let flag = flag(param, program.adts());
        if is_optional { format!(" [{flag}]") } else { format!(" {flag}") }
    };
    let flags = String::from_iter(main.params.iter().map(usage));
    let mut lines = vec![format!("Usage: rex run {}{flags} [OPTIONS]", file.display())];
    if !main.docs.is_empty() {
        lines.push(String::new());
        lines.extend(main.docs.lines().map(String::from));
    }
    lines
        .extend(["", if main.params.is_empty() { "It has no inputs." } else { "Inputs:" }].map(String::from));
    for param in &main.params {
        lines.push(format!("  {}", signature::parameter(program, param)));
        lines.extend(param.docs.lines().map(|line| format!("      {line}")));
        if let Form::Sheet(columns) = Form::of(&param.ty, program.adts()) {
            let columns = program.adts().in_written_order(columns);
            let names = Vec::from_iter(columns.iter().map(|column| match column.ty {
                Type::Option(_) => format!("{} (optional)", column.name),
                _ => column.name.to_string(),
            }));
            lines.push(format!("      A CSV or TSV sheet with the columns {}.", names.join(", ")));
        }
    }
    lines.extend([String::new(), "`rex run --help` lists the options.".into()]);
    // The workflow may be a stranger's, and its text must not drive the terminal.
    Vec::from_iter(lines.iter().map(|line| one_line(line))).join("\n")
}
