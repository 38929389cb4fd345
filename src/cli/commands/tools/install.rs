//! `rex tools install` and `rex tools remove`.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::Path;

use argh::FromArgs;
use rex::workflow::Tool;
use rex::workflow::script::Language;
use rex_cli_common::Config;
use rex_engine::{Script, Toolbox, read_source};
use rex_store::Store;

use crate::error::{Context, Error, Result};
use crate::{bundled, output};

/// Link bundled tools, or copy tools from files, into the tool directory.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "install",
    help_triggers("-h", "--help"),
    example = "{command_name} qpdf poppler",
    example = "{command_name} target/release/rex-tool-mine samtools.rex stats.py"
)]
pub struct Install {
    /// a bundled tool, an executable called rex-tool-NAME, or a file NAME.rex or NAME.py
    #[argh(positional, arg_name = "tool")]
    tools: Vec<String>,

    /// replace a tool of the same name
    #[argh(switch)]
    force: bool,
}

impl Install {
    pub fn run(self, config: &Config) -> Result<()> {
        if self.tools.is_empty() {
            return Err(Error::rejected("no tool was named").hint("see `rex tools list`".to_owned()));
        }
        let installer = Installer::new(config, self.force)?;
        self.tools.iter().try_for_each(|given| {
            match given.contains(['/', '.']) || given.starts_with("rex-tool-") {
                true => installer.copy(Path::new(given)),
                false => installer.link(bundled::find(given)?),
            }
        })
    }
}

/// Remove tools from the tool directory. Their images stay.
#[derive(FromArgs)]
#[argh(subcommand, name = "remove", help_triggers("-h", "--help"))]
pub struct Remove {
    /// as `rex tools list` shows them
    #[argh(positional, arg_name = "name")]
    names: Vec<String>,
}

impl Remove {
    pub fn run(mut self, config: &Config) -> Result<()> {
        let installer = Installer::new(config, true)?;
        let installed = installer.toolbox.names()?;
        for name in self.names.iter().filter(|name| installer.toolbox.path(name).symlink_metadata().is_err())
        {
            if let Some(file) = bundled::toolbox_here(config).source_file(name) {
                return Err(Error::rejected(format!(
                    "the tool `{name}` is the source file {}",
                    file.display()
                ))
                .hint("it may have no other copy, so move or delete it yourself".to_owned()));
            }
        }
        let see_list = |message: &str| Error::rejected(message).hint("see `rex tools list`".to_owned());
        if let Some(absent) = self.names.iter().find(|name| !installed.contains(name)) {
            return Err(see_list(&format!("the tool `{absent}` is not installed")));
        }
        if self.names.is_empty() {
            return Err(see_list("no tool was named"));
        }
        self.names.sort();
        self.names.dedup();
        self.names.iter().try_for_each(|name| {
            let path = installer.toolbox.path(name);
            installer.keep_copy(&path)?;
            fs::remove_file(&path).context(format_args!("cannot remove {}", path.display()))?;
            output::say(format_args!("removed {}", path.display()));
            Ok(())
        })
    }
}

/// Puts tools in place, each whole or not at all.
pub struct Installer {
    pub toolbox: Toolbox,
    store: Store,
    force: bool,
}

impl Installer {
    pub fn new(config: &Config, force: bool) -> Result<Self> {
        Ok(Self { toolbox: bundled::toolbox(config), store: config.store()?, force })
    }

    pub fn link(&self, tool: &Tool) -> Result<()> {
        let rex = std::env::current_exe()?;
        // Beside the binary the link is relative, so that the folder can be moved to another host.
        let folder = self.toolbox.directory.canonicalize().unwrap_or_default();
        let target = if rex.parent() == Some(&folder) { rex.strip_prefix(&folder)? } else { &rex };
        if self.toolbox.path(tool.name).canonicalize().is_ok_and(|present| present == rex) {
            return self.toolbox.check_directory().map_err(Error::rejecting);
        }
        self.put(tool.name, |path| symlink(target, path))
    }

    pub fn script(&self, script: &Script) -> Result<()> {
        check_name(&script.name)?;
        script.link().map_err(Error::rejecting)?;
        let text = script.text(&std::env::current_exe()?);
        self.put(&script.name, |path| write_executable(path, text.as_bytes()))
    }

    fn copy(&self, file: &Path) -> Result<()> {
        if file.is_dir() {
            return Err(Error::rejected(format!(
                "{} is a folder, and only one file can be installed",
                file.display()
            ))
            .hint(
                "put it in `tools/` beside the workflow, or in a folder named with --tool-dir".to_owned(),
            ));
        }
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.strip_prefix("rex-tool-").unwrap_or(&stem);
        let language = match file.extension().map(|end| end.to_ascii_lowercase()) {
            Some(end) if end == "py" => Some(Language::Python),
            Some(end) if end == "rex" => Some(Language::Rex),
            _ => None,
        };
        match (Script::read(name, file).map_err(Error::rejecting)?, language) {
            (Some(script), _) => self.script(&script),
            (None, Some(language)) => self.script(&read_script(name, language, file)?),
            (None, None) if Toolbox::name_of(file) == Some(name) => {
                check_name(name)?;
                let executable = File::open(file).reject(format_args!("cannot read {}", file.display()))?;
                self.put(name, |path| write_executable(path, executable))
            }
            _ => Err(Error::rejected(format!(
                "{} is not called rex-tool-NAME, NAME.rex or NAME.py",
                file.display()
            ))),
        }
    }

    /// The tool is made and tried in a folder of its own, so that a bad one never replaces a good one.
    fn put(&self, name: &str, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        let (folder, path) = (&self.toolbox.directory, self.toolbox.path(name));
        let cannot = |error: io::Error| {
            Error::failed(format!("cannot write {}: {error}", path.display()))
                .hint("name a folder of your own with --tool-dir or REX_TOOL_DIR".to_owned())
        };
        if let Some(source) = self.toolbox.source_file(name).filter(|_| !path.exists()) {
            return Err(Error::rejected(format!("{} is the tool `{name}` already", source.display()))
                .hint("a source file in the tool directory needs no installing".to_owned()));
        }
        DirBuilder::new().recursive(true).mode(0o755).create(folder).map_err(cannot)?;
        self.toolbox.check_directory().map_err(Error::rejecting)?;
        let private = Permissions::from_mode(0o700);
        let staging = tempfile::Builder::new()
            .prefix(".rex-")
            .permissions(private)
            .tempdir_in(folder)
            .map_err(cannot)?;
        let trial = Toolbox::new(staging.path(), &[]);
        let made = trial.path(name);
        make(&made).map_err(cannot)?;
        if !made.is_symlink() {
            trial
                .interface(name)
                .map_err(|error| Error::rejecting(error).about(format_args!("`{name}` was not installed")))?;
        }
        let is_same =
            !made.is_symlink() && !path.is_symlink() && fs::read(&path).ok() == Some(fs::read(&made)?);
        if path.exists() && !is_same {
            if !self.force {
                let hint = "pass --force to replace it".to_owned();
                return Err(Error::rejected(format!("{} already exists", path.display())).hint(hint));
            }
            self.keep_copy(&path)?;
        }
        fs::rename(&made, &path).map_err(cannot)?;
        output::say(format_args!("installed {}", path.display()));
        Ok(())
    }

    /// A tool that is a text file may have been written in place, and have no other copy.
    fn keep_copy(&self, path: &Path) -> Result<()> {
        let mut start = [0; 2];
        if !path.is_symlink()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == *b"#!"
        {
            let hash = self.store.put_reader(File::open(path)?)?.hash;
            output::say(format_args!("`rex store cat {hash}` prints what {} held", path.display()));
        }
        Ok(())
    }
}

fn write_executable(path: &Path, mut content: impl Read) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    io::copy(&mut content, &mut file)?;
    file.set_permissions(Permissions::from_mode(0o755))?;
    file.sync_all()
}

pub(super) fn read_script(name: &str, language: Language, file: &Path) -> Result<Script> {
    let source = read_source(file).map_err(Error::rejecting)?;
    Ok(Script::new(name, language, source.name, source.text))
}

pub(super) fn check_name(name: &str) -> Result<()> {
    if Toolbox::is_name(name) {
        return Ok(());
    }
    Err(Error::rejected(format!("{name:?} cannot name a tool, since a workflow writes `import tools.NAME`"))
        .hint("use lower-case letters and digits, in words joined by `_`, and no keyword".to_owned()))
}
