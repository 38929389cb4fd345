//! What a tool file may import, and where its assets are.

use std::path::Path;
use std::sync::Arc;

use rex::engine::{EngineError, Module};
use rex::workflow::State;
use rex_lang::host::{Loader, ModuleSource, SourceFile, ToolLoader};

use super::{JOB_MODULE, job};
use crate::link::Link;
use crate::{host, source};

/// The loader for a tool file. Only it offers `std.job` and allows steps.
pub struct ToolImports {
    name: String,
    pub(super) job: Arc<Module<State>>,
    pub(super) standard: Vec<Link>,
}

impl ToolImports {
    pub fn new(name: &str) -> Result<Self, EngineError> {
        let standard = host::STANDARD.iter().filter_map(|id| host::standard(id).transpose());
        Ok(Self {
            name: name.into(),
            job: job::rex_module()?.into(),
            standard: standard.collect::<Result<_, _>>()?,
        })
    }
}

impl Loader for ToolImports {
    fn module(&mut self, id: &str) -> Result<Option<ModuleSource>, String> {
        if id.starts_with("tools.") {
            let help = "call both from the workflow; a file of Rex beside this one is imported as `./NAME`";
            return Err(format!("a tool cannot call another tool\nhelp: {help}"));
        }
        let mut offered = self.standard.iter().map(|link| &link.interface).chain([self.job.interface()]);
        Ok(offered.find(|interface| *interface.name == *id).cloned().map(ModuleSource::Host))
    }

    fn file(&mut self, importer: &SourceFile, relative: &str) -> Result<SourceFile, String> {
        require_source(importer)?;
        source::read_import(importer, Path::new(relative)).map_err(|error| error.to_string())
    }

    fn known_modules(&self) -> Vec<String> {
        host::STANDARD.into_iter().chain([JOB_MODULE]).map(Into::into).collect()
    }

    fn tool(&self) -> Option<&dyn ToolLoader> {
        Some(self)
    }
}

impl ToolLoader for ToolImports {
    fn name(&self) -> &str {
        &self.name
    }

    fn find_asset(&self, user: &SourceFile, relative: &str) -> Result<String, String> {
        require_source(user)?;
        let folder = Path::new(&user.identity).with_file_name("");
        let named = folder.join(relative);
        let real =
            named.canonicalize().map_err(|error| format!("cannot read {}: {error}", named.display()))?;
        // Trust in a stranger's tools lets them run programs in a container, and not read the user's files.
        if !real.parent().is_some_and(|parent| parent.starts_with(&folder)) {
            return Err(format!("the asset {relative:?} does not lie beneath the tool's folder"));
        }
        Ok(named.components().as_path().to_string_lossy().into())
    }

    fn check_request(&self, field: &str, text: &str) -> Result<(), String> {
        rex_job::parse_want(field, text).map(drop)
    }
}

fn require_source(file: &SourceFile) -> Result<(), String> {
    if Path::new(&file.identity).extension().is_some_and(|end| end.eq_ignore_ascii_case("rex")) {
        return Ok(());
    }
    Err("an installed tool is one file, with no others beside it\n\
         help: keep it in `tools/` beside the workflow, or in a folder that --tool-dir names"
        .into())
}
