//! Which tests the command line asks for: libtest's own options, with any number of filters and `--repeat N`.

use std::env;
use std::sync::LazyLock;

use libtest_mimic::{Arguments, Trial};

/// libtest's options whose value may be the next word.
const WITH_A_VALUE: [&str; 6] = ["--test-threads", "--logfile", "--skip", "--color", "--format", "-Z"];

pub static SELECTION: LazyLock<Selection> = LazyLock::new(Selection::read);

pub struct Selection {
    /// They hold no filter.
    pub options: Arguments,
    filters: Vec<String>,
    pub rounds: usize,
}

impl Selection {
    fn read() -> Self {
        let mut words = env::args();
        let (mut options, mut filters, mut rounds) = (Vec::from_iter(words.next()), Vec::new(), 1);
        while let Some(word) = words.next() {
            if word == "--repeat" {
                rounds = words.next().and_then(|count| count.parse().ok()).expect("--repeat takes a number");
            } else if WITH_A_VALUE.contains(&&*word) {
                options.push(word);
                options.extend(words.next());
            } else if word.starts_with('-') {
                options.push(word);
            } else {
                filters.push(word);
            }
        }
        Self { options: Arguments::from_iter(options), filters, rounds }
    }

    pub fn includes(&self, trial: &Trial) -> bool {
        let name = trial.name();
        let matches =
            |filter: &String| if self.options.exact { name == filter } else { name.contains(filter) };
        (self.filters.is_empty() || self.filters.iter().any(matches)) && !self.options.is_filtered_out(trial)
    }
}
