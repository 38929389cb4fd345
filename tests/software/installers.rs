//! apt, pip and micromamba in a build's container, and the lock that they are held to.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};

use libtest_mimic::Trial;
use serde_json::json;

use super::layout::{Layout, digest_of};
use super::servers::{Registry, response, serve};
use super::{Home, needing};
use crate::support::{Outcome, REX, images, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!["software::installers": bad_comments_name_their_line, a_bad_lock_is_refused];
    let building = suite!["software::installers":
        an_ordinary_user_builds_from_the_lock, pip_follows_the_users_settings, python_takes_a_script_block,
        a_base_without_an_installer_says_so, mmdebstrap_builds_from_the_lock, a_wheel_finds_the_libraries_it_may_rely_on,
    ];
    trials.extend(needing(&["mmdebstrap", "busybox"], building));
    trials.extend(needing(
        &["mmdebstrap", "busybox", "docker-registry", "skopeo"],
        suite!["software::installers": the_lock_holds_the_users_base_still],
    ));
    trials.extend(needing(
        &["mmdebstrap", "micromamba"],
        suite!["software::installers": conda_packages_are_locked, conda_follows_the_users_mirror],
    ));
    trials
}

/// An archive of Debian with apt and pip, which anyone can read. It is kept between runs.
static BASE: LazyLock<PathBuf> = LazyLock::new(|| {
    let id =
        images::built(&["test-base", "--package", "apt", "--package", "python3-pip", "--provider", "native"]);
    let file = PathBuf::from(format!("/var/tmp/rex-test-base-{:.12}.tar", &id["sha256:".len()..]));
    if !file.exists() {
        let mut export = std::process::Command::new(REX);
        Outcome::of(export.args(["image", "export", "--provider", "native"]).arg(&file).arg("test-base"))
            .exits(0);
    }
    fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
    file
});

fn with_base(home: Home) -> Home {
    home.sandbox.write("config/rex/config.json", json!({ "base_image": *BASE }).to_string());
    home
}

impl Home {
    fn edit_lock(&self, old: &str, new: &str) {
        assert!(self.lock_text().contains(old));
        self.sandbox.write("study/tools/rex.lock", self.lock_text().replace(old, new));
    }

    /// Builds again from the lock alone, to the very same image.
    #[track_caller]
    fn assert_rebuilds_alike(&self, setup: impl Fn() -> Outcome) {
        let (ids, lock) = (self.image_ids(), self.lock_text());
        self.shell("mv data data-before");
        setup().exits(0).says("building its image");
        let differences = || self.shell("diff -rq --no-dereference data*/rex/images/*:local/rootfs || true");
        assert_eq!((self.image_ids(), self.lock_text()), (ids, lock), "{}", differences());
    }
}

fn an_ordinary_user_builds_from_the_lock() {
    let home = Home::of_ordinary_user();
    // The second gives files to the group utmp, which cannot exist for a user with one ID.
    home.project("// rex-packages: hello libutempter0");
    home.setup(&[]).exits(1).says("mmdebstrap").says("--base");
    let setup = || home.setup(&["--base", BASE.to_str().unwrap()]);
    setup().exits(0).says("installing Debian packages");
    let script =
        "hello; tail -n +3 /proc/net/dev | cut -d: -f1 | xargs; ls /etc/resolv.conf 2> /dev/null || true";
    assert_eq!(home.printed_by(script), "Hello, world!\nlo");
    assert_eq!(home.shell("ls -A data/rex/images | grep -c build- || true"), "0\n");

    home.assert_rebuilds_alike(setup);
    home.run(script).exits(0).says("cached");
    home.edit_lock(&format!("\"hello\": {}", home.locked()["debian"]["hello"]), "\"hello\": \"0.1-1\"");
    setup().exits(1).says("rex.lock").says("'0.1-1' for 'hello' was not found").says("--update");
}

fn the_lock_holds_the_users_base_still() {
    let home = Home::of_ordinary_user();
    let registry = Registry::open(&home);
    let base = format!("docker://{}/base:stable", registry.host);
    let copy = "skopeo --insecure-policy copy --quiet --dest-tls-verify=false";
    home.shell(&format!("{copy} docker-archive:{} {base}", BASE.display()));
    home.project("// rex-packages: hello");
    home.setup(&["--base", &base]).exits(0);

    Layout::of_shell(&home.path("layout"), "with no apt", &[]);
    registry.push(&home, "layout", "base:stable", "");
    home.assert_rebuilds_alike(|| home.setup(&["--base", &base]));
    home.remove_images();
    home.setup(&["--base", BASE.to_str().unwrap()]).exits(0).says("rex.lock was made from another base");
}

/// With mmdebstrap, and not with the real Docker, which may have an image of the recipe that would be copied.
fn setup_from_nothing(home: &Home) -> Outcome {
    home.shell("install -D /bin/false bin/docker");
    let path = format!("{}:{}", home.path("bin").display(), std::env::var("PATH").unwrap());
    Outcome::of(home.command(&["setup", "study/main.rex"]).env("PATH", &path))
}

fn a_wheel_finds_the_libraries_it_may_rely_on() {
    let home = Home::new();
    home.project("// rex-pip: numpy");
    setup_from_nothing(&home).exits(0);
    assert_eq!(home.printed_by("python3 -c 'import numpy; print(numpy.arange(5).sum())'"), "10");
}

fn mmdebstrap_builds_from_the_lock() {
    let home = Home::new();
    let setup = || setup_from_nothing(&home);
    home.project("// rex-packages: hello");
    setup().exits(0).says("downloading packages");
    assert_eq!(home.printed_by("hello"), "Hello, world!");
    assert!(home.locked()["debian"]["libc6"].is_string());
    home.assert_rebuilds_alike(setup);
}

/// A wheel of the module `greeting`.
fn wheel(home: &Home, version: &str, text: &str) -> (String, Vec<u8>) {
    let (name, info) =
        (format!("greeting-{version}-py3-none-any.whl"), format!("greeting-{version}.dist-info"));
    home.sandbox.write("wheel/greeting.py", format!("TEXT = {text:?}\n"));
    home.sandbox.write(
        format!("wheel/{info}/METADATA"),
        format!("Metadata-Version: 2.1\nName: Greeting\nVersion: {version}\n"),
    );
    home.sandbox.write(
        format!("wheel/{info}/WHEEL"),
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    );
    home.sandbox.write(format!("wheel/{info}/RECORD"), "");
    home.shell(&format!(
        "mkdir -p wheels; cd wheel; python3 -m zipfile -c ../wheels/{name} *; cd ..; rm -r wheel"
    ));
    (name.clone(), fs::read(home.path("wheels").join(name)).unwrap())
}

/// `rex setup` with no setting of pip's but those in the home.
fn setup_with_own_pip(home: &Home, options: &[&str]) -> Outcome {
    let mut command = home.command(&[&["setup", "study/main.rex"], options].concat());
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("PIP_")) {
        command.env_remove(name);
    }
    Outcome::of(command.env("no_proxy", "127.0.0.1"))
}

fn pip_follows_the_users_settings() {
    let home = with_base(Home::of_ordinary_user());
    let published = Arc::new(Mutex::new(vec![wheel(&home, "1.0", "first")]));
    let wheels = published.clone();
    let host = serve(move |request| {
        let wheels = wheels.lock().unwrap();
        let links: String = wheels.iter().map(|(name, _)| format!("<a href='/{name}'>{name}</a>")).collect();
        match wheels.iter().find(|(name, _)| request.path.ends_with(name)) {
            _ if request.authorization != "Basic YW5uOmh1bnRlcjI=" => response(401, "", ""),
            Some((_, bytes)) => response(200, "", bytes),
            None => response(200, "Content-Type: text/html", links),
        }
    });
    home.sandbox.write(
        "config/pip/pip.conf",
        format!("[global]\r\nindex_url =\r\n  http://ann:hunter2@{host}/simple\r\n"),
    );
    home.project("// rex-pip: greeting>=1,<9");
    let (setup, script) =
        (|| setup_with_own_pip(&home, &[]), "python3 -c 'import greeting; print(greeting.TEXT)'");
    setup().exits(0).says("with greeting>=1,<9 from PyPI");
    assert_eq!(home.printed_by(script), "first");
    let sha256 = digest_of(&published.lock().unwrap()[0].1)["sha256:".len()..].to_owned();
    assert_eq!(home.locked()["pip"], json!({ "greeting": { "version": "1.0", "sha256": sha256 } }));
    assert_eq!(home.shell(&format!("grep -rlF -e ann:hunter2 -e {host} data study || true")), "");

    published.lock().unwrap().push(wheel(&home, "2.0", "second"));
    home.assert_rebuilds_alike(setup);
    home.remove_images();
    published.lock().unwrap()[0] = wheel(&home, "1.0", "swapped");
    setup().exits(1).says("rex.lock").says("greeting==1.0").says(&sha256);
    setup_with_own_pip(&home, &["--update"]).exits(0).says("shell: the pip package greeting 1.0 is now 2.0");
    assert_eq!(home.printed_by(script), "second");
}

fn python_takes_a_script_block() {
    let mut home = with_base(Home::new());
    home.provider = if images::has_provider("docker") { "docker" } else { "native" };
    wheel(&home, "1.0", &home.path("").to_string_lossy());
    let settings = format!("[install]\nno-index = true\nfind-links = {}\n", home.path("wheels").display());
    home.sandbox.write("config/pip/pip.conf", settings);
    home.sandbox.write("study/main.rex", "import tools.greet as G; G.text 1");
    let tool = |python: &str| {
        let block = format!(
            "# /// script\n# requires-python = '{python}'\n# dependencies = [\n#   \"greeting == 1.0; os_name == 'posix'\",\n# ]\n# ///"
        );
        let source = "import greeting\n\ndef text(times: int) -> str:\n    return greeting.TEXT * times\n";
        home.sandbox.write("study/tools/greet.py", format!("{block}\n{source}").replace('\n', "\r\n"));
    };
    tool("<3");
    setup_with_own_pip(&home, &[]).exits(1).says("requires-python is <3, and the image has Python 3.");
    tool(">=3.9");
    setup_with_own_pip(&home, &["--update"]).exits(0);
    let result = home.rex(&["run", "study/main.rex"]).exits(0).stdout;
    assert!(result.contains(home.path("").to_str().unwrap()), "{result}");
}

fn conda_packages_are_locked() {
    let home = with_base(Home::of_ordinary_user());
    home.project("// rex-conda: conda-forge::jq");
    home.setup(&[]).exits(1).says("micromamba, which is missing");
    home.shell(r#"install -D "$(command -v micromamba)" bin/micromamba"#);
    home.setup(&[]).exits(0).says("installing conda packages");
    let locked = home.locked()["conda"]["jq"].clone();
    let version = locked["version"].as_str().unwrap().split('=').next().unwrap();
    let printed = home.printed_by("command -v jq; jq --version; echo $CONDA_PREFIX");
    assert_eq!(printed, format!("/opt/rex-conda/bin/jq\njq-{version}\n/opt/rex-conda"));

    home.assert_rebuilds_alike(|| home.setup(&[]));
    home.edit_lock(locked["sha256"].as_str().unwrap(), &"0".repeat(64));
    home.setup(&[]).exits(1).says(&format!("the conda package jq {version}")).says("what was found is");
}

fn conda_follows_the_users_mirror() {
    let home = with_base(Home::of_ordinary_user());
    home.project("// rex-conda: conda-forge::jq");
    home.shell(r#"install -D "$(command -v micromamba)" bin/micromamba"#);
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    let host = serve(move |request| {
        seen.lock().unwrap().push(format!("{} {}", request.authorization, request.path));
        response(404, "", "")
    });
    let mirror = |folder| format!("http://ann:hunter2@{host}/{folder}");
    let assert_asks = |folder: &str, variable: Option<String>| {
        let mut setup = home.command(&["setup", "study/main.rex"]);
        setup.env("no_proxy", "127.0.0.1").envs(variable.map(|alias| ("CONDA_CHANNEL_ALIAS", alias)));
        // The mirror is empty, so a build that succeeds has gone elsewhere.
        let failed = Outcome::of(&mut setup).exits(1);
        assert!(!failed.stderr.contains("hunter2"), "{}", failed.stderr);
        let wanted = format!("Basic YW5uOmh1bnRlcjI= /{folder}/conda-forge/");
        let requests = std::mem::take(&mut *requests.lock().unwrap());
        assert!(requests.iter().any(|request| request.starts_with(&wanted)), "{requests:?}");
    };
    home.sandbox.write(".condarc", format!("channel_alias: {}\n", mirror("file")));
    assert_asks("file", None);
    assert_asks("variable", Some(mirror("variable")));
}

fn a_base_without_an_installer_says_so() {
    let home = Home::new();
    Layout::of_shell(&home.path("study/tools/base"), "", &[]);
    home.project("// rex-image: ./base\n// rex-packages: hello");
    home.setup(&[]).exits(2).says("the base image has no");
    assert!(!home.path("study/tools/rex.lock").exists());
}

fn bad_comments_name_their_line() {
    let home = Home::new();
    for (comment, complaint) in [
        ("rex-pip: --index-url=x", "not the name of a PyPI package"),
        ("rex-pip: numpy >= 2", "with no spaces within"),
        ("rex-pip: x@file:///x.whl", "not the name of a PyPI package"),
        ("rex-conda: jq", "no conda channel is named"),
        ("rex-conda: file:///channel::jq", "not the name of a conda package"),
        ("rex-conda: conda-forge::-x", "not the name of a conda package"),
        ("rex-image:", "names no image"),
        ("rex-imag: ./base", "rex-image"),
        ("rex-pip six", "not read as `rex-pip`"),
        ("Rex_Image: ./base", "not read as `rex-image`"),
        ("/ rex-conda: conda-forge::jq", "not read as `rex-conda`"),
    ] {
        home.project(&format!("\n// {comment}"));
        home.setup(&[]).exits(2).says("shell.rex:2").says(complaint);
        home.rex(&["check", "study/tools/shell.rex"]).exits(2).says("shell.rex:2").says(complaint);
    }
    home.sandbox.write("study/tools/_plain.py", "def one() -> int: return 1");
    home.rex(&["check", "study/tools/_plain.py"]).exits(2).says("is Python, not Rex");
    home.project("// rex-image: ./a\n// rex-image: ./b");
    home.setup(&[]).exits(2).says("shell.rex:2: a tool has only one");

    home.sandbox.write("study/main.rex", "import tools.greet; 1");
    for (block, complaint) in [
        ("# dependencies = []", "no `# ///` ends it"),
        ("# dependencies = [\n# ///", "array"),
        ("# dependancies = ['six']\n# ///", "no key `dependancies`"),
        ("# dependencies = 'six'\n# ///", "not a list of strings"),
        ("# dependencies = ['-r /etc/passwd']\n# ///", "not the name of a PyPI package"),
        ("# requires-python = '$(id)'\n# ///", "not a range of versions"),
    ] {
        home.sandbox.write(
            "study/tools/greet.py",
            format!("# /// script\n{block}\ndef one(x: int) -> int:\n    return x\n"),
        );
        home.setup(&[]).exits(2).says("greet.py:1: in the `script` block").says(complaint);
    }
}

fn a_bad_lock_is_refused() {
    let home = Home::new();
    home.project("// rex-image: ./absent");
    let with = |versions| json!({ "format": "rex.lock/v1", "recipes": { "a": { "recipe": "", "platforms": { "b": versions } } } });
    for (text, complaint) in [
        ("<<<<<<< HEAD".to_owned(), "line 1"),
        (json!({ "format": "rex.lock/v2", "recipes": {} }).to_string(), "this rex reads rex.lock/v1"),
        (with(json!({ "debian": { "-oAPT::X": "1" } })).to_string(), "is malformed"),
        (
            with(json!({ "pip": { "six": { "version": "1\n--index-url x", "sha256": "0" } } })).to_string(),
            "is malformed",
        ),
    ] {
        home.sandbox.write("study/tools/rex.lock", text);
        home.setup(&[]).exits(2).says("cannot use study/tools/rex.lock").says(complaint);
    }
}
