//! `rex tools new`: a tool from a Python file, from a program, or as a Rust crate.

use std::fs;
use std::path::{Path, PathBuf};

use argh::FromArgs;
use rex::workflow::script::Language;
use rex_cli_common::Config;
use rex_engine::Script;
use rex_job::{ImageId, JobFailure};
use serde_json::json;

use super::install::{Installer, check_name, read_script};
use crate::error::{Context, Error, Result};
use crate::output;

/// Make a tool of your own.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "new",
    help_triggers("-h", "--help"),
    example = "{command_name} stats --python stats.py",
    example = "{command_name} samtools --program samtools",
    example = "{command_name} mine --rust"
)]
pub struct New {
    /// the NAME of `import tools.NAME`
    #[argh(positional)]
    name: String,

    /// install this file's public, annotated functions
    #[argh(option, arg_name = "file")]
    python: Option<PathBuf>,

    /// install a Rex file that wraps this program, for you to edit
    #[argh(option)]
    program: Option<String>,

    /// write the crate ./rex-tool-NAME
    #[argh(switch)]
    rust: bool,

    /// the full ID of the image to run in (with --python or --program)
    #[argh(option, arg_name = "id", from_str_fn(parse_image))]
    image: Option<ImageId>,

    /// a Debian package that holds the program (with --program; default: the program's name)
    #[argh(option)]
    package: Vec<String>,

    /// a checkout of rex, or its git URL (with --rust; default: the one this binary was built from)
    #[argh(option, arg_name = "dir-or-url")]
    sdk: Option<String>,

    /// replace a tool of the same name
    #[argh(switch)]
    force: bool,
}

fn parse_image(text: &str) -> std::result::Result<ImageId, String> {
    text.parse().map_err(|failure: JobFailure| {
        format!("{}; {}", failure.message, rex_cli_common::hints::for_failure(&failure).unwrap_or_default())
    })
}

impl New {
    pub fn run(self, config: &Config) -> Result<()> {
        check_name(&self.name)?;
        let mut script = match (&self.python, &self.program, self.rust) {
            _ if !self.package.is_empty() && (self.program.is_none() || self.image.is_some()) => {
                return Err(Error::rejected("--package goes with --program, and not with --image").hint(
                    "a Python file lists its packages in a comment: `# rex-packages: python3-numpy`"
                        .to_owned(),
                ));
            }
            (Some(file), None, false) if self.sdk.is_none() => {
                read_script(&self.name, Language::Python, file)?
            }
            (None, Some(program), false) if self.sdk.is_none() => self.wrapper(program)?,
            (None, None, true) if self.image.is_none() => return self.write_crate(),
            _ => {
                return Err(Error::rejected(
                    "give one of --python FILE, --program PROGRAM and --rust, with its own options",
                )
                .hint("see `rex tools new --help`".to_owned()));
            }
        };
        script.image = self.image;
        Installer::new(config, self.force)?.script(&script)?;
        let name = &script.name;
        if script.image.is_none() && script.recipe()?.is_some() {
            output::say(format_args!("`rex setup {name}` builds its image"));
        }
        output::say(format_args!("`rex doc tools.{name}` shows its functions"));
        Ok(())
    }

    fn wrapper(&self, program: &str) -> Result<Script> {
        let is_plain = |text: &str| {
            !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"+-._/".contains(&it))
        };
        if let Some(odd) =
            self.package.iter().map(String::as_str).chain([program]).find(|text| !is_plain(text))
        {
            return Err(Error::rejected(format!("{odd:?} is not the name of a program or a package"))
                .hint("give the name alone, and add arguments in the file".to_owned()));
        }
        let guess = program.rsplit('/').next().unwrap_or(program).to_lowercase();
        let packages = match (&self.image, &self.package[..]) {
            (Some(_), _) => String::new(),
            (None, []) => format!("// rex-packages: {guess}\n"),
            (None, packages) => format!("// rex-packages: {}\n", packages.join(" ")),
        };
        let source = packages + &include_str!("templates/program.rex").replace("PROGRAM", program);
        Ok(Script::new(&self.name, Language::Rex, program.into(), source))
    }

    fn write_crate(&self) -> Result<()> {
        let (name, folder) = (&self.name, PathBuf::from(format!("rex-tool-{}", self.name)));
        let main = include_str!("templates/main.rs.txt")
            .replace("UPPER_NAME", &name.to_uppercase())
            .replace("TOOL_NAME", name);
        let manifest = include_str!("templates/Cargo.toml.txt")
            .replace("TOOL_NAME", name)
            .replace("SDK_SOURCE", &self.sdk_source()?);
        // Even with --force: a crate is the author's own work.
        fs::create_dir(&folder).reject(format_args!("cannot make the folder {}", folder.display()))?;
        fs::create_dir(folder.join("src"))?;
        fs::write(folder.join("src/main.rs"), main)?;
        fs::write(folder.join("Cargo.toml"), manifest)?;
        output::say(format_args!(
            "wrote {0}; to build and install it:\n  cargo build --release --manifest-path {0}/Cargo.toml\n  \
             rex tools install {0}/target/release/{0}\n  rex image build {name} --package coreutils",
            folder.display()
        ));
        Ok(())
    }

    /// The crate called `rex` on crates.io is another one, so the library is named by where it is.
    fn sdk_source(&self) -> Result<String> {
        let checkout = match &self.sdk {
            Some(url) if url.contains("://") => return Ok(format!("git = {}", json!(url))),
            Some(folder) => Path::new(folder),
            None => Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")),
        };
        let library = checkout.join("src/rex").canonicalize().map_err(|_| {
            Error::rejected("cannot find the source of the rex library")
                .hint("pass --sdk with a checkout of rex, or with its git URL".to_owned())
        })?;
        Ok(format!("path = {}", json!(library.to_string_lossy())))
    }
}
