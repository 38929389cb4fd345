//! Each way to install rex, from the package to a finished job, far from the checkout.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use libtest_mimic::Trial;

use crate::support::picture::{Picture, WHITE};
use crate::support::{Outcome, REX, Sandbox, images, leftovers, pdf, repository, suite};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// A user with no account, and so no name and no home but the one that it is given.
const STRANGER: u32 = 54_321;

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!["packages": are_the_same_each_time, refuse_a_binary_that_will_not_do];
    if cfg!(all(target_env = "musl", not(debug_assertions))) {
        trials.extend(suite!["packages": the_binary_is_under_20_mb]);
    }
    trials.extend(images::needed_with("docker", suite!["packages": binary, tarball, deb, cargo_install]));
    trials
}

fn the_binary_is_under_20_mb() {
    let size = fs::metadata(REX).unwrap().len();
    assert!(size < 20_000_000, "it has {size} bytes");
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn release(binary: &str, out: &Path, umask: &str) -> Outcome {
    let script = format!(r#"umask {umask}; exec "$0" --binary "$1" --out "$2""#);
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).arg(repository("ci/release")).arg(binary).arg(out);
    Outcome::of(shell.env("SOURCE_DATE_EPOCH", "1700000000"))
}

/// What `ci/release` makes of the binary under test.
static PACKAGES: LazyLock<PathBuf> = LazyLock::new(|| {
    let out = scratch("packages");
    _ = fs::remove_dir_all(&out);
    release(REX, &out, "077").exits(0);
    out
});

/// Somebody with a home folder whose path holds spaces and a comma, a PDF, and nothing else.
struct User {
    sandbox: Sandbox,
    home: PathBuf,
    is_stranger: bool,
}

impl User {
    /// Whoever runs the tests and, if that is root, a stranger in the `docker` group too.
    fn each() -> impl Iterator<Item = Self> {
        images::image("poppler");
        let is_root = rustix::process::geteuid().is_root();
        [false].into_iter().chain(is_root.then_some(true)).map(Self::new)
    }

    fn new(is_stranger: bool) -> Self {
        let sandbox = Sandbox::new();
        let home = sandbox.write("Lab 2, first floor/paper.pdf", pdf::with_pages(&["one", "two"]));
        let user = Self { home: home.parent().unwrap().into(), sandbox, is_stranger };
        fs::set_permissions(user.sandbox.path(""), Permissions::from_mode(0o755)).unwrap();
        user.own(&user.home);
        user.own(&home);
        user
    }

    fn own(&self, path: &Path) {
        chown(path, self.is_stranger.then_some(STRANGER), None).unwrap();
    }

    /// Puts a copy of a file in the home folder, as a browser would: private, and not executable.
    fn download(&self, file: &Path) {
        let copy = self.home.join(file.file_name().unwrap());
        fs::copy(file, &copy).unwrap();
        fs::set_permissions(&copy, Permissions::from_mode(0o600)).unwrap();
        self.own(&copy);
    }

    /// Runs a script at home, with umask 077 and none of this process's settings but Docker's address.
    fn types(&self, script: &str) -> Outcome {
        let mut command = Command::new("setpriv");
        if self.is_stranger {
            command
                .args([format!("--reuid={STRANGER}"), format!("--regid={STRANGER}")])
                .arg("--groups=docker");
        }
        command.args(["sh", "-ec", &format!("umask 077\n{script}")]).current_dir(&self.home);
        command.env_clear().env("HOME", &self.home).env("PATH", "/usr/local/bin:/usr/bin:/bin");
        Outcome::of(command.envs(env::var_os("DOCKER_HOST").map(|host| ("DOCKER_HOST", host))))
    }

    /// Sets rex up from the folder `bin`, and draws the pages of the PDF twice. Paths are from home.
    fn draws_pages(&self, bin: &str, examples: &str) {
        let rex =
            |arguments: &str| self.types(&format!(r#"PATH="$HOME/{bin}:$PATH"; rex {arguments}"#)).exits(0);
        assert_eq!(rex("--version").stdout, format!("rex {VERSION}\n"));
        rex("setup poppler");
        let run =
            format!(r#"run "{examples}/pdf-pages.rex" --input "pdf=@$HOME/paper.pdf" --out "$HOME/pages""#);
        let first = rex(&run).json();
        assert_eq!(rex(&run).says("cached").json(), first);

        let pages: Vec<_> =
            fs::read_dir(self.home.join("pages")).unwrap().map(|it| it.unwrap().path()).collect();
        assert_eq!(pages.len(), 2, "{pages:?}");
        for page in pages {
            let picture = Picture::of_png(&fs::read(&page).unwrap());
            assert!((1..picture.pixels.len()).contains(&picture.count(WHITE)), "{page:?} shows no text");
            assert_eq!(fs::metadata(page).unwrap().permissions().mode() & 0o077, 0);
        }
        assert!(self.home.join(".local/share/rex/store").is_dir());
        assert_eq!(leftovers::docker_containers(&self.sandbox), [""; 0]);
    }

    fn finds_every_tool(&self, bin: &str) {
        for tool in fs::read_dir(repository("tools-src")).unwrap() {
            let name = format!("rex-tool-{}", tool.unwrap().file_name().display());
            let printed = self.types(&format!(r#""$HOME/{bin}/{name}" --version"#)).exits(0).stdout;
            assert_eq!(printed, format!("{name} {VERSION}\n"));
        }
    }

    /// Downloads the package whose name ends so, and checks it as the manual says.
    fn fetches(&self, end: &str) {
        let mut files = fs::read_dir(&*PACKAGES).unwrap().map(|entry| entry.unwrap().path());
        self.download(&files.find(|file| file.to_str().unwrap().ends_with(end)).unwrap());
        self.download(&PACKAGES.join("SHA256SUMS"));
        let checked = self.types("sha256sum --check --ignore-missing SHA256SUMS").exits(0).stdout;
        assert!(checked.ends_with(&format!("{}: OK\n", end.trim_start_matches('/'))), "{checked}");
    }
}

fn binary() {
    for user in User::each() {
        user.fetches("/rex");
        user.download(&repository("examples/pdf-pages.rex"));
        user.types("install -D -m 700 rex .local/bin/rex").exits(0);
        user.draws_pages(".local/bin", ".");
    }
}

fn tarball() {
    for user in User::each() {
        user.fetches(".tar.gz");
        user.types("tar -xf rex-*.tar.gz; mv rex-*-linux 'rex, moved'").exits(0);
        let notices = fs::read_to_string(user.home.join("rex, moved/NOTICES")).unwrap();
        for part in ["==== blake3 v", "Rich Felker", "The Rust Project Developers", "LLVM Exceptions"] {
            assert!(notices.contains(part), "{part}");
        }
        user.finds_every_tool("rex, moved");
        user.draws_pages("rex, moved", "rex, moved/examples");
    }
}

fn deb() {
    for user in User::each() {
        user.fetches(".deb");
        let fields = user.types("dpkg-deb --field *.deb Package Version Conflicts").exits(0).stdout;
        assert_eq!(fields, format!("Package: rex-workflows\nVersion: {VERSION}\nConflicts: rex\n"));
        // The administrator installs it, so the stranger does not own the files.
        let unpack = "dpkg-deb --extract *.deb system; chmod a-w system/usr/bin";
        Outcome::of(Command::new("sh").args(["-ec", unpack]).current_dir(&user.home)).exits(0);
        let bin = user.home.join("system/usr/bin");
        let changed = || fs::metadata(&bin).unwrap().modified().unwrap();
        let before = changed();

        user.finds_every_tool("system/usr/bin");
        user.draws_pages("system/usr/bin", "system/usr/share/doc/rex-workflows/examples");
        assert_eq!(changed(), before);
        // A folder for the user's own tools starts empty.
        let own = "export REX_TOOL_DIR=~/tools; system/usr/bin/rex setup poppler; tools/rex-tool-poppler -V";
        user.types(own).exits(0);
        fs::set_permissions(&bin, Permissions::from_mode(0o755)).unwrap();
    }
}

/// `cargo install` ignores `.cargo/config.toml`, so this binary is linked with the host's C library.
fn cargo_install() {
    let root = scratch("installed");
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["install", "--quiet", "--locked", "--force", "--git", &snapshot(), "rex-cli", "--root"])
        .arg(&root);
    // The quickest build, in the folder where the crates of outside tools are built.
    cargo.args(["--debug", "--config", r#"profile.dev.package."*".opt-level=0"#, "--target-dir"]);
    Outcome::of(cargo.arg(scratch("outside")).env_remove("CARGO_BUILD_TARGET")).exits(0);
    for user in User::each() {
        user.download(&root.join("bin/rex"));
        user.download(&repository("examples/pdf-pages.rex"));
        user.types("install -D -m 700 rex .cargo/bin/rex").exits(0);
        user.draws_pages(".cargo/bin", ".");
    }
}

/// The URL of a repository of the Rust source as it is now. The same source gives the same commit.
fn snapshot() -> String {
    let folder = scratch("snapshot.git");
    let script = r#"
        rm -rf "$GIT_DIR"
        git init --quiet
        git add .cargo Cargo.toml Cargo.lock ci/baseline-tool docs/language.md policies src tools-src
        git -c user.name=test -c user.email= commit --quiet --message=Snapshot"#;
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(repository("")).env("GIT_CONFIG_GLOBAL", "/dev/null");
    shell.env("GIT_DIR", &folder).env("GIT_WORK_TREE", ".").env_remove("GIT_INDEX_FILE");
    Outcome::of(
        shell.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "@1700000000 +0000"))),
    )
    .exits(0);
    format!("file://{}", folder.display())
}

fn are_the_same_each_time() {
    let sandbox = Sandbox::new();
    release(REX, &sandbox.path("out, again"), "002").exits(0);
    let sums = |folder: &Path| fs::read_to_string(folder.join("SHA256SUMS")).unwrap();
    assert_eq!(sums(&PACKAGES).lines().count(), 3);
    assert_eq!(sums(&sandbox.path("out, again")), sums(&PACKAGES));
}

fn refuse_a_binary_that_will_not_do() {
    let sandbox = Sandbox::new();
    release("/bin/ls", &sandbox.path("out"), "022").exits(1).says("is not static");
    release("/no/such/rex", &sandbox.path("out"), "022").exits(1).says("is not an executable file");
    assert!(!sandbox.path("out").exists());
}
