//! Names the job of a step by its arguments.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rex::engine::FromRex;
use rex::modules::std::file::File;
use rex_job::lock;
use rex_lang::host::{Adts, Data, Function, Name, Type};

use crate::history::siblings::{Counts, LONGEST_WORD};

const MOST_WORDS: usize = 16;

/// For each step, the words that its jobs in a run have had.
#[derive(Default)]
pub struct Siblings(Mutex<HashMap<usize, Counts>>);

/// One plain value among the arguments.
struct Word {
    param: Name,
    /// As a message shows it.
    whole: String,
    /// Without a file's extensions.
    short: String,
    /// It is in a record, which tends to be what all siblings share.
    is_nested: bool,
}

pub struct Label {
    siblings: Arc<Siblings>,
    step: usize,
    words: Vec<Word>,
}

impl Label {
    pub fn new(
        siblings: &Arc<Siblings>,
        step: usize,
        signature: &Function,
        arguments: &[Data],
        adts: &Adts,
        passwords: &[String],
    ) -> Self {
        let mut words = vec![];
        for (param, argument) in signature.params.iter().zip(arguments) {
            let mut finder = Finder { adts, passwords, param: &param.name, words: vec![] };
            finder.visit(argument, &param.ty, 0);
            words.extend(finder.words);
        }
        words.sort_by_key(|word| word.is_nested);
        words.truncate(MOST_WORDS);
        let label = Self { siblings: siblings.clone(), step, words };
        lock(&siblings.0).entry(step).or_default().add(&label.words());
        label
    }

    pub fn words(&self) -> Vec<String> {
        self.words.iter().map(|word| word.short.clone()).collect()
    }

    /// The fewest words that tell this job from those that its step has had so far, or else its first.
    pub fn distinction(&self) -> Option<String> {
        let words = self.words();
        let places = lock(&self.siblings.0)[&self.step].choose(&words);
        let chosen: Vec<_> = places.iter().map(|&at| words[at].as_str()).collect();
        let label = if chosen.is_empty() { words.first()?.clone() } else { chosen.join(" ") };
        Some(label).filter(|label| !label.is_empty())
    }

    /// `trim id="A" r1=A.fq.gz`. Unlike the distinction it depends on no other job, so it may be part of a value.
    pub fn in_full(&self, step: &str) -> String {
        let mut text = step.to_owned();
        let mut shown: Vec<&Name> = vec![];
        for word in self.words.iter().take(8) {
            if !shown.contains(&&word.param) {
                text += &format!(" {}={}", word.param, word.whole);
                shown.push(&word.param);
            }
        }
        text
    }
}

struct Finder<'a> {
    adts: &'a Adts,
    passwords: &'a [String],
    param: &'a Name,
    words: Vec<Word>,
}

impl Finder<'_> {
    fn visit(&mut self, data: &Data, ty: &Type, depth: usize) {
        let cut = |text: &str| text.chars().take(LONGEST_WORD).collect::<String>();
        let (whole, short) = match data {
            _ if depth > 6 || self.words.len() == MOST_WORDS => return,
            _ if ty.is_file() => {
                let name = File::from_rex(data.clone()).map(|file| file.name).unwrap_or_default();
                (name.clone(), cut(name.split('.').find(|part| !part.is_empty()).unwrap_or_default()))
            }
            Data::String(text) if self.passwords.contains(text) => ("<secret>".into(), String::new()),
            Data::String(text) => (format!("{:?}", cut(text)), cut(text)),
            Data::Variant(name, arguments) if arguments.is_empty() => (name.to_string(), name.to_string()),
            // The first item stands for a list, so that the words after it keep their places.
            Data::List(items) if let Type::List(item) = ty => {
                let first = self.words.len();
                items.iter().take(1).for_each(|it| self.visit(it, item, depth));
                if let Some(word) = self.words.get_mut(first).filter(|_| items.len() > 1) {
                    word.whole += &format!(" (and {} more)", items.len() - 1);
                    word.short += &format!("+{}", items.len() - 1);
                }
                return;
            }
            _ => match data.to_text() {
                Some(text) => (cut(&text), cut(&text)),
                None => {
                    let (adts, depth) = (self.adts, depth + usize::from(!matches!(ty, Type::Option(_))));
                    let _ = data.try_each_part(ty, adts, |part, ty| {
                        self.visit(part, ty, depth);
                        Ok::<_, ()>(())
                    });
                    return;
                }
            },
        };
        self.words.push(Word { param: self.param.clone(), whole, short, is_nested: depth > 0 });
    }
}
