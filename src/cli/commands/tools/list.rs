//! `rex tools list`.

use argh::FromArgs;
use rex::engine::EngineError;
use rex::workflow::script::Language;
use rex_cli_common::Config;
use rex_engine::{Installed, Run, RunOptions, ToolSetup, Toolbox};
use rex_job::{Limit, Limits, OciImage, Policy, Wants};
use rex_sandbox::ProviderKind;
use serde::Serialize;

use crate::engine::parse_provider;
use crate::error::{Error, Result};
use crate::{bundled, output, workflow};

/// Show each tool, with those in ./tools, its image, its limits, and whether it is ready to run.
#[derive(FromArgs)]
#[argh(subcommand, name = "list", help_triggers("-h", "--help"))]
pub struct List {
    /// print JSON
    #[argh(switch)]
    json: bool,

    /// docker, runc, native or slurm (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

#[derive(Default, Serialize)]
pub struct Row {
    name: String,
    kind: Option<&'static str>,
    /// The file of a tool that is kept as source.
    pub source: Option<String>,
    installed: bool,
    ready: bool,
    pub image: Option<String>,
    pub image_id: Option<String>,
    /// What a job gets on this host, unless it asks for something else.
    limits: Option<Limits>,
    pub problem: Option<String>,
    pub help: Option<String>,
}

impl List {
    pub fn run(self, config: &Config) -> Result<()> {
        let toolbox = bundled::toolbox_here(config);
        let installed = toolbox.names()?;
        if !bundled::toolbox(config).names()?.is_empty() {
            toolbox.check_directory().map_err(Error::rejecting)?;
        }
        let run = workflow::new_run(&config.with_provider(self.provider), RunOptions::default())?;
        let mut rows: Vec<_> = installed.iter().map(|name| Row::installed(name, &toolbox, &run)).collect();
        let absent = bundled::TOOLS.iter().filter(|tool| !installed.iter().any(|name| name == tool.name));
        rows.extend(absent.map(|tool| Row {
            name: tool.name.into(),
            kind: Some("bundled"),
            problem: Some("not installed".into()),
            help: Some(format!("run `rex setup {}`", tool.name)),
            ..Row::default()
        }));
        if self.json { output::line(serde_json::json!(rows)) } else { print(&rows) }
    }
}

impl Row {
    pub fn installed(name: &str, toolbox: &Toolbox, run: &Run) -> Self {
        let source = toolbox.source_file(name).map(|file| file.display().to_string());
        let mut row = Self { name: name.into(), source, installed: true, ..Self::default() };
        match row.examine(toolbox, run) {
            Ok(()) => row.ready = true,
            Err(error) => {
                row.problem = Some(error.message());
                row.help = match &error {
                    EngineError::Job(failure) => run.hint(failure),
                    _ => error.help().map(Into::into),
                };
            }
        }
        row
    }

    fn examine(&mut self, toolbox: &Toolbox, run: &Run) -> std::result::Result<(), EngineError> {
        let name = &self.name;
        let (kind, setup) = match toolbox.find(name)? {
            Installed::Bundled(tool) => ("bundled", ToolSetup::bundled(tool, run.variables())),
            Installed::Script(script) if script.language == Language::Python => ("python", script.setup(run)),
            Installed::Script(script) => ("rex", script.setup(run)),
            // An outside tool picks its own image, if it needs one. The usual one is shown where it exists.
            Installed::Outside => {
                let image = run.variables().tool_image(name, &OciImage::local(name).reference);
                let usual = |image: OciImage| ToolSetup {
                    image: image.into(),
                    policy: Policy::tool_default().into(),
                };
                ("executable", image.map(usual).map_err(Into::into))
            }
        };
        self.kind = Some(kind);
        toolbox.interface(name)?;
        let ToolSetup { image, policy } = setup?;
        self.limits = Some(run.grant(name, &policy, &Wants::new())?.limits);
        let found = smol::future::block_on(run.resolve(&image));
        if found.is_ok() || kind != "executable" || bundled::find(name).is_ok() {
            self.image = Some(image.reference.clone());
            self.image_id = Some(found?.id.into());
        }
        Ok(())
    }

    fn cells(&self) -> [String; 5] {
        // A full ID is too wide for a table. `--json` has it whole.
        let image =
            self.image.as_deref().map_or("-", |it| if it.starts_with("sha256:") { &it[..19] } else { it });
        let problem = self.problem.as_deref().map(|problem| problem.lines().next().unwrap_or_default());
        let status: Vec<_> =
            [problem.or(Some("ready")), self.help.as_deref()].into_iter().flatten().collect();
        let limits = self.limits.as_ref().map_or("-".into(), describe);
        [&*self.name, self.kind.unwrap_or("-"), image, &limits, &status.join("; ")]
            .map(|cell| cell.replace(char::is_control, "?"))
    }
}

/// `1 CPU, 2.0 GiB, 24 h, /tmp on disk`.
fn describe(limits: &Limits) -> String {
    let scratch = match limits.scratch() {
        (_, Limits::WHOLE_DISK) => "on disk".into(),
        (Limit::Disk, bytes) => format!("{} on disk", Limit::Disk.show(bytes)),
        (limit, bytes) => format!("{} in memory", limit.show(bytes)),
    };
    let (cpus, memory) = (Limit::Cpu.show(limits.cpu_millis), Limit::Memory.show(limits.memory_bytes));
    format!("{cpus}, {memory}, {}, /tmp {scratch}", Limit::Time.show(limits.wall_time_ms))
}

fn print(rows: &[Row]) -> Result<()> {
    let heading = ["TOOL", "KIND", "IMAGE", "LIMITS", "STATUS"].map(String::from);
    let table: Vec<_> = [heading].into_iter().chain(rows.iter().map(Row::cells)).collect();
    let widths = [0, 1, 2, 3].map(|column| table.iter().map(|row| row[column].len()).max().unwrap_or(0));
    table.iter().try_for_each(|row| {
        let padded: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        output::line(format_args!("{padded}{}", row[4]))
    })
}
