//! Tools of one's own: from Python, from a file of Rex and from a Rust crate, and `rex tools`.

mod manage;
mod new;
mod projects;
mod python;
mod python_projects;
mod rust;
mod wrapper;

use serde_json::Value;

use crate::support::tools::{piped, quickest_provider};
use crate::support::{Outcome, REX, Sandbox};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    [
        manage::trials(),
        new::trials(),
        projects::trials(),
        python_projects::trials(),
        python::trials(),
        rust::trials(),
        wrapper::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// A sandbox whose jobs run on the quickest provider.
struct Lab {
    sandbox: Sandbox,
    provider: String,
}

impl Lab {
    fn with_images(images: &[&str]) -> Self {
        Self { sandbox: Sandbox::new(), provider: quickest_provider(images) }
    }

    fn rex(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.sandbox.command(REX).env("REX_PROVIDER", &self.provider).args(arguments))
    }

    fn run(&self, source: &str, arguments: &[&str]) -> Outcome {
        self.sandbox.write("main.rex", source);
        self.rex(&[&["run", "main.rex"], arguments].concat())
    }

    /// Calls a tool as the executable that it is.
    fn execute(&self, tool: &str, function: &str, arguments: Value) -> Value {
        let mut command = self.sandbox.command(self.sandbox.path(format!("tools/rex-tool-{tool}")));
        command.env("REX_PROVIDER", &self.provider).args(["execute", function]);
        piped(&mut command, &arguments.to_string()).exits(0).json()
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.sandbox.path(path)).unwrap()
    }
}
