//! Chooses the line breaks, from left to right.

use crate::doc::{Doc, Docs, Piece, width};

const WIDTH: u32 = 120;
const INDENT: u32 = 4;
/// Without a limit, the text of a long chain would grow with the square of its length.
const DEEPEST_INDENT: u32 = 80;

#[derive(Clone, Copy)]
struct Task {
    doc: Doc,
    indent: u32,
    is_flat: bool,
}

/// A line break that is written once there is text to follow it, so that two in a row make one.
#[derive(Clone, Copy)]
struct PendingBreak {
    indent: u32,
    leaves_blank_line: bool,
}

struct Printer<'d, 't> {
    docs: &'d Docs<'t>,
    /// The next is last.
    tasks: Vec<Task>,
    out: String,
    column: u32,
    pending: Option<PendingBreak>,
    has_pending_space: bool,
}

pub fn print(docs: &Docs<'_>, doc: Doc) -> String {
    let tasks = vec![Task { doc, indent: 0, is_flat: false }];
    let mut printer =
        Printer { docs, tasks, out: String::new(), column: 0, pending: None, has_pending_space: false };
    printer.break_line(0, false);
    while let Some(task) = printer.tasks.pop() {
        printer.step(task);
    }
    if !printer.out.is_empty() {
        printer.out.push('\n');
    }
    printer.out
}

impl Printer<'_, '_> {
    fn step(&mut self, task: Task) {
        let Task { indent, is_flat, .. } = task;
        let deeper = indent + INDENT;
        match *self.docs.piece(task.doc) {
            Piece::Text(text) => self.write(text),
            Piece::Space => self.space(),
            Piece::Line { is_space: true } if is_flat => self.space(),
            Piece::Line { .. } | Piece::TrailingComma if is_flat => {}
            Piece::Line { .. } => self.break_line(indent, false),
            Piece::Break { leaves_blank_line } => self.break_line(indent, leaves_blank_line),
            Piece::TrailingComma => self.write(","),
            Piece::EndComment(text) => {
                self.space();
                self.write(text);
                self.break_line(deeper, false);
            }
            Piece::LineComment(text) => {
                let indent = self.pending.map_or(deeper, |pending| pending.indent);
                self.break_line(indent, false);
                self.write(text);
                self.break_line(indent, false);
            }
            Piece::Sequence(ref docs) => {
                self.tasks.extend(docs.iter().rev().map(|&doc| Task { doc, ..task }))
            }
            Piece::Indent(doc) => self.tasks.push(Task { doc, indent: deeper, is_flat }),
            Piece::Align(doc) => self.tasks.push(Task { doc, indent: self.column, is_flat }),
            Piece::Flat(doc) => self.tasks.push(Task { doc, indent, is_flat: true }),
            Piece::Group(doc) => {
                self.tasks.push(Task { doc, indent, is_flat: is_flat || self.fits_whole(self.column, doc) })
            }
            Piece::Either(first, second) => {
                let doc = if is_flat || self.lead_fits(self.column, first) { first } else { second };
                self.tasks.push(Task { doc, ..task });
            }
            Piece::Hang { body, prefers_same_line } => {
                self.hang(Task { doc: body, ..task }, prefers_same_line)
            }
        }
    }

    fn hang(&mut self, body: Task, prefers_same_line: bool) {
        let (here, below) = (self.column + 1, body.indent + INDENT);
        let stays = body.is_flat
            || self.fits_whole(here, body.doc)
            || (self.lead_fits(here, body.doc) && (prefers_same_line || !self.fits_whole(below, body.doc)));
        if stays {
            self.space();
            self.tasks.push(body);
        } else {
            self.break_line(below, false);
            self.tasks.push(Task { indent: below, ..body });
        }
    }

    /// Whether all of `doc` fits from `column` on, with what follows it up to the next place to break.
    fn fits_whole(&self, column: u32, doc: Doc) -> bool {
        let mut end = column.saturating_add(self.docs.widths(doc).flat);
        for task in self.tasks.iter().rev() {
            let widths = self.docs.widths(task.doc);
            end = end.saturating_add(if task.is_flat { widths.flat } else { widths.lead });
            if end > WIDTH || (widths.can_break && !task.is_flat) {
                break;
            }
        }
        end <= WIDTH
    }

    fn lead_fits(&self, column: u32, doc: Doc) -> bool {
        column.saturating_add(self.docs.widths(doc).lead) <= WIDTH
    }

    fn space(&mut self) {
        if self.pending.is_none() && !self.has_pending_space {
            self.has_pending_space = true;
            self.column += 1;
        }
    }

    fn break_line(&mut self, indent: u32, leaves_blank_line: bool) {
        self.has_pending_space = false;
        let leaves_blank_line = leaves_blank_line || self.pending.is_some_and(|it| it.leaves_blank_line);
        self.column = indent.min(DEEPEST_INDENT);
        self.pending = Some(PendingBreak { indent: self.column, leaves_blank_line });
    }

    fn write(&mut self, text: &str) {
        if let Some(PendingBreak { indent, leaves_blank_line }) = self.pending.take()
            && !self.out.is_empty()
        {
            self.out.push_str(if leaves_blank_line { "\n\n" } else { "\n" });
            self.out.extend(std::iter::repeat_n(' ', if text.is_empty() { 0 } else { indent as usize }));
        }
        if std::mem::take(&mut self.has_pending_space) {
            self.out.push(' ');
        }
        self.out.push_str(text);
        self.column = match text.rsplit_once('\n') {
            Some((_, last)) => width(last),
            None => self.column + width(text),
        };
    }
}
