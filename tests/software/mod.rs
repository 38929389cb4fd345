//! Where software comes from: registries, archives and installers; the lock; and packs.
//!
//! Every registry here is one that the test starts on loopback.

mod archives;
mod installers;
mod layers;
mod layout;
mod packs;
mod registries;
mod servers;

use std::fs;
use std::os::unix::fs::chown;
use std::path::PathBuf;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Outcome, REX, Sandbox, images};

pub fn trials() -> Vec<Trial> {
    let suites =
        [archives::trials(), installers::trials(), layers::trials(), packs::trials(), registries::trials()];
    suites.into_iter().flatten().collect()
}

/// Trials that need the native provider and these programs.
fn needing(programs: &[&str], trials: Vec<Trial>) -> Vec<Trial> {
    let is_installed = |program: &&str| {
        std::env::split_paths(&std::env::var_os("PATH").unwrap()).any(|folder| folder.join(program).is_file())
    };
    images::needed_with("native", images::ignored_unless(|| programs.iter().all(is_installed), trials))
}

const SHELL: &str = r#"import std.job (*);
pub fn sh (script: String) -> Result String ToolError = run_for_text "sh" [Arg "-ec", Arg script];
"#;

/// Somebody with a home, a store and images of their own, who cannot reach Docker unless it is their provider.
pub struct Home {
    pub sandbox: Sandbox,
    provider: &'static str,
    /// An ID that has no account and no range of others, played by root.
    stranger: Option<u32>,
    /// Only root can take a stranger's network away.
    is_offline: bool,
}

impl Home {
    fn new() -> Self {
        Self { sandbox: Sandbox::new(), provider: "native", stranger: None, is_offline: false }
    }

    /// Whoever runs the tests is one already, unless that is root.
    fn of_ordinary_user() -> Self {
        let mut home = Self::new();
        home.stranger = rustix::process::geteuid().is_root().then_some(54_322);
        Outcome::of(home.sandbox.command("install").args([REX, "rex"])).exits(0);
        home
    }

    /// An ordinary user on a host with no network.
    pub fn air_gapped() -> Self {
        let mut home = Self::of_ordinary_user();
        home.is_offline = true;
        home
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command =
            self.sandbox.command(if self.stranger.is_some() { "/usr/bin/unshare" } else { REX });
        if let Some(id) = self.stranger {
            command.args(self.is_offline.then_some("--net")).arg("/usr/bin/setpriv");
            chown(self.path(""), Some(id), Some(id)).unwrap();
            Outcome::of(self.sandbox.command("chown").args(["-hR", &format!("{id}:{id}"), "."])).exits(0);
            command.args([&format!("--reuid={id}"), &format!("--regid={id}"), "--clear-groups", "./rex"]);
        }
        if self.provider != "docker" {
            command.env("PATH", self.path("bin"));
        }
        for name in ["DOCKER_CONFIG", "REGISTRY_AUTH_FILE", "XDG_RUNTIME_DIR", "MAMBA_EXE"] {
            command.env_remove(name);
        }
        command.env("HOME", self.path("")).env("XDG_DATA_HOME", self.path("data"));
        command.env("REX_PROVIDER", self.provider).args(arguments);
        command
    }

    pub fn rex(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.sandbox.path(name)
    }

    /// Runs a script of the test's own in the home.
    #[track_caller]
    fn shell(&self, script: &str) -> String {
        Outcome::of(self.sandbox.command("sh").args(["-ec", script])).exits(0).stdout
    }

    /// Makes the image `copy` of a ready-made one.
    fn adopt(&self, origin: &str) -> Outcome {
        self.rex(&["image", "build", "copy", "--from", origin])
    }

    /// A path in that image.
    fn in_copy(&self, path: &str) -> PathBuf {
        self.path("data/rex/images/rex-tool-copy:local/rootfs").join(path)
    }

    fn image_ids(&self) -> Vec<String> {
        let listed = self.rex(&["image", "list", "--json"]).exits(0).json();
        listed.as_array().unwrap().iter().map(|image| image["id"].as_str().unwrap().into()).collect()
    }

    /// Writes the project `study`, whose tool begins with `comments`, and whose workflow runs its input as a script.
    fn project(&self, comments: &str) {
        self.sandbox.write("study/tools/shell.rex", format!("{comments}\n{SHELL}"));
        let main = "import tools.shell as S;\nfn main (script: String) -> String = unwrap (S.sh script);";
        self.sandbox.write("study/main.rex", main);
    }

    fn setup(&self, options: &[&str]) -> Outcome {
        self.rex(&[&["setup", "study/main.rex"], options].concat())
    }

    fn run(&self, script: &str) -> Outcome {
        self.rex(&["run", "study/main.rex", "--raw-output", "--input", &format!("script={script}")])
    }

    #[track_caller]
    fn printed_by(&self, script: &str) -> String {
        self.run(script).exits(0).stdout.trim().into()
    }

    fn lock_text(&self) -> String {
        fs::read_to_string(self.path("study/tools/rex.lock")).unwrap()
    }

    /// The versions of the lock's one recipe.
    fn locked(&self) -> Value {
        let lock: Value = serde_json::from_str(&self.lock_text()).unwrap();
        let [recipe] = Vec::from_iter(lock["recipes"].as_object().unwrap().values())[..] else {
            panic!("{lock}")
        };
        recipe["platforms"][rex_job::OciPlatform::native_linux().to_string()].clone()
    }

    fn remove_images(&self) {
        self.image_ids().iter().for_each(|id| _ = self.rex(&["image", "remove", id]).exits(0));
    }
}

/// The daemon is shared, so a test takes away what it loaded there.
impl Drop for Home {
    fn drop(&mut self) {
        for note in fs::read_dir(self.path("data/rex/images/in-docker")).into_iter().flatten().flatten() {
            Outcome::of(Command::new("docker").args(["image", "rm"]).arg(note.file_name()));
        }
    }
}
