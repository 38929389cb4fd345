//! `rex tools list`.

use std::sync::Arc;

use argh::FromArgs;
use rex::engine::EngineError;
use rex::workflow::script::Language;
use rex::workflow::{Installed, Places, RunOptions, Session, Toolbox};
use rex_oci::{OciImage, ProviderKind};
use serde::Serialize;

use crate::engine::parse_provider;
use crate::error::{Error, Result};
use crate::{bundled, output, workflow};

/// Show each tool, its image, and whether it is ready to run.
#[derive(FromArgs)]
#[argh(subcommand, name = "list", help_triggers("-h", "--help"))]
pub struct List {
    /// print JSON
    #[argh(switch)]
    json: bool,

    /// docker or runc (default: $REX_PROVIDER, or docker if it answers)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,
}

#[derive(Default, Serialize)]
pub struct Row {
    name: String,
    kind: Option<&'static str>,
    installed: bool,
    ready: bool,
    pub image: Option<String>,
    pub image_id: Option<String>,
    pub problem: Option<String>,
    pub help: Option<String>,
}

impl List {
    pub fn run(self, places: &Places) -> Result<()> {
        let toolbox = Toolbox::new(places, bundled::TOOLS)?;
        let installed = toolbox.names()?;
        if !installed.is_empty() {
            toolbox.check_directory().map_err(Error::rejecting)?;
        }
        let session =
            workflow::session(places, RunOptions { provider: self.provider, ..RunOptions::default() })?;
        let (toolbox, session) = (&toolbox, &session);
        let mut rows: Vec<_> = installed.iter().map(|name| Row::installed(name, toolbox, session)).collect();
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
    pub fn installed(name: &str, toolbox: &Toolbox, session: &Arc<Session>) -> Self {
        let mut row = Self { name: name.into(), installed: true, ..Self::default() };
        match row.examine(toolbox, session) {
            Ok(()) => row.ready = true,
            Err(error) => (row.problem, row.help) = (Some(error.message()), error.help().map(Into::into)),
        }
        row
    }

    fn examine(&mut self, toolbox: &Toolbox, session: &Arc<Session>) -> std::result::Result<(), EngineError> {
        let name = &self.name;
        let (kind, state) = match toolbox.find(name)? {
            Installed::Bundled(tool) => ("bundled", Some(tool.state(session))),
            Installed::Script(script) if script.language == Language::Python => {
                ("python", Some(script.state(session)))
            }
            Installed::Script(script) => ("rex", Some(script.state(session))),
            Installed::Outside => ("executable", None),
        };
        self.kind = Some(kind);
        toolbox.interface(name)?;
        // An outside tool picks its own image, if it needs one. The usual one is shown where it exists.
        let usual = || OciImage::of_tool(name);
        let image = state.transpose()?.map_or_else(usual, |state| Ok(state.image().clone()))?;
        let found = smol::block_on(session.resolve(&image));
        if found.is_ok() || kind != "executable" || bundled::find(name).is_ok() {
            self.image = Some(image.reference);
            self.image_id = Some(found?.id.into());
        }
        Ok(())
    }
}

fn print(rows: &[Row]) -> Result<()> {
    let heading = ["TOOL", "KIND", "IMAGE", "STATUS"].map(String::from);
    let cells = rows.iter().map(|row| {
        // A full ID is too wide for a table. `--json` has it whole.
        let image =
            row.image.as_deref().map_or("-", |it| if it.starts_with("sha256:") { &it[..19] } else { it });
        let problem = row.problem.as_deref().map(|problem| problem.lines().next().unwrap_or_default());
        let status: Vec<_> = [problem.or(Some("ready")), row.help.as_deref()].into_iter().flatten().collect();
        [&*row.name, row.kind.unwrap_or("-"), image, &status.join("; ")]
            .map(|cell| cell.replace(char::is_control, "?"))
    });
    let table: Vec<_> = [heading].into_iter().chain(cells).collect();
    let [name_width, kind_width, image_width] =
        [0, 1, 2].map(|at| table.iter().map(|row| row[at].len()).max().unwrap_or(0));
    table.iter().try_for_each(|[name, kind, image, status]| {
        output::line(format_args!("{name:name_width$}  {kind:kind_width$}  {image:image_width$}  {status}"))
    })
}
