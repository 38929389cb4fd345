//! The command or setting that mends each kind of failure.

use rex::engine::EngineError;
use rex_engine::Project;
use rex_image::Recipe;
use rex_job::{Cause, Feature, JobFailure, Limit, OciImage, SetBy};

pub const RUN_DOCTOR: &str = "run `rex doctor`";

/// The error, with its hint if it is a job's.
pub fn explained(error: EngineError) -> EngineError {
    let hint = if let EngineError::Job(failure) = &error { for_failure(failure) } else { None };
    hint.into_iter().fold(error, EngineError::hint)
}

pub fn for_failure(failure: &JobFailure) -> Option<String> {
    in_project(failure, None)
}

/// `project` is that of the tool at fault. Such a tool has no image or policy by its name.
pub fn in_project(failure: &JobFailure, project: Option<&Project>) -> Option<String> {
    let tool = failure.tool.as_deref().filter(|tool| !tool.is_empty());
    let policy_name = tool.filter(|_| project.is_none());
    Some(match failure.cause()? {
        Cause::Limit(limit, value) => raise(*limit, *value, None, policy_name),
        Cause::LimitSetBy(limit, value, by) => raise(*limit, *value, Some(*by), policy_name),
        Cause::DiskFull => {
            "free some space, for example with `rex store gc --older-than 30d`, or name a larger disk \
                            as work_dir in $XDG_CONFIG_HOME/rex/config.json"
                .into()
        }
        Cause::TooManyOutputs => "split the work between several jobs".into(),
        Cause::TooManyJobs => {
            "raise --max-jobs; the jobs that finished are cached, and do not count again".into()
        }
        Cause::ProgramMissing => add_package(tool.unwrap_or("NAME"), project),
        Cause::ProgramNotExecutable => {
            "only the image's own programs can; give a script to its interpreter as an argument".into()
        }
        Cause::EngineFault | Cause::EngineSetup => RUN_DOCTOR.into(),
        Cause::Lacks(feature) => provide(*feature),
        Cause::Store(help) | Cause::Cluster(help) => help.clone(),
        Cause::CutOff(_) => "let the job state its time".into(),
        Cause::NotUtf8 => "save it as UTF-8".into(),
        Cause::NotAnInput => "`rex store import PATH` prints the hash of a file or folder".into(),
        Cause::ContainersLeft => "restore the engine, then run `rex tools cleanup`".into(),
        Cause::BuildContainerLeft(name) => format!("run `docker rm --force {name}`"),
        Cause::ImageMissing { image, unpacked: true } => {
            format!("{}; if Docker runs here too, add `--provider native`", obtain(image, project))
        }
        Cause::ImageMissing { image, .. } | Cause::ImageForOtherPlatform(image) => obtain(image, project),
        Cause::ImageNotOurs(OciImage { name, reference, .. }) => {
            let name = if name.is_empty() { "NAME" } else { name };
            format!("make a copy that rex can use with `rex image build {name} --from {reference}`")
        }
        Cause::NotAnImageId(given) => format!(
            "find the ID with `docker image inspect --format '{{{{.Id}}}}' {}` or `rex image list`",
            given.as_deref().unwrap_or("IMAGE")
        ),
        Cause::NotAnImageName => "use lower-case letters and digits, in words joined by `_` or `-`".into(),
        Cause::NotAPackage => "give each package its own --package, in lower case".into(),
        Cause::NotAnImageArchive => "make the file with `rex image export FILE`, and copy it whole".into(),
        Cause::NotAPack => "make the file with `rex pack WORKFLOW.rex FILE`, and copy it whole".into(),
        Cause::NoBootstrapper => {
            "name a base to install in, as with `--base docker.io/library/debian:trixie-slim`; or install mmdebstrap \
             and the debian-archive-keyring of Debian 12 or later; or load images with `rex image import FILE`"
                .into()
        }
        Cause::BaseImageMissing => {
            "begin with its registry to pull it, as in docker.io/library/debian:13, or with ./ for a file".into()
        }
        Cause::NotInRegistry => "check the image's name and tag".into(),
        Cause::NoMicromamba => {
            "put micromamba, which is one file and needs no root, on PATH, or name a base image that has it".into()
        }
        Cause::LockNotMet => {
            "`rex setup WORKFLOW.rex --update` takes today's versions; `rex pack` carries the locked ones from a \
             host that has the image"
                .into()
        }
        Cause::PackagesFailed => {
            "check the package names and the network; `--mirror URL` names another Debian mirror".into()
        }
    })
}

fn raise(limit: Limit, value: u64, set_by: Option<SetBy>, tool: Option<&str>) -> String {
    let file = tool
        .map(|tool| format!("$XDG_CONFIG_HOME/rex/policies/{tool}.json (by default under ~/.config) or in "));
    let policy = format!("{}a file given with --policy", file.unwrap_or_default());
    let (key, shown) = (limit.key(), limit.show(value));
    match set_by {
        None => format!("raise {key}, now {value} ({shown}), in {policy}"),
        Some(SetBy::Ceiling) => {
            let ceiling = limit.ceiling_key().unwrap_or(key.into());
            format!("raise the ceiling {ceiling}, now {value} ({shown}), in {policy}")
        }
        Some(SetBy::Request) => format!(
            "have the job ask for more than {shown}; or, for every job of its tool, set {key} in {policy}"
        ),
        Some(SetBy::Host) => {
            format!("{shown} is all that a job can have here: use a larger host, or split the work")
        }
    }
}

fn add_package(tool: &str, project: Option<&Project>) -> String {
    let in_comment = "add its package to the tool's `rex-packages:` comment";
    match project {
        Some(project) => format!("{in_comment}, and run `{}`", project.setup_command()),
        None => format!(
            "{in_comment}, and run `rex setup {tool}`; for a tool with no such comment, run \
             `rex image build {tool} --package PACKAGE`"
        ),
    }
}

fn obtain(image: &OciImage, project: Option<&Project>) -> String {
    let Some(name) = OciImage::local_name(&image.reference) else {
        return "`rex image list` shows the images that are here".into();
    };
    let is_recipes = Recipe::is_image_name(name) && !image.name.is_empty();
    let command = match project {
        Some(project) => project.setup_command(),
        None => format!("rex setup {}", if is_recipes { &image.name } else { name }),
    };
    let reason = if is_recipes {
        format!("the recipe of `{}` or its lock is new or has changed: ", image.name)
    } else {
        "".into()
    };
    format!("{reason}build it with `{command}`, or load it with `rex image import FILE`")
}

fn provide(feature: Feature) -> String {
    let text = match feature {
        Feature::DockerCommand => "install Docker Engine, or pass `--provider native`",
        Feature::DockerDaemon => "start it with `sudo systemctl start docker`, then run `rex doctor`",
        Feature::DockerAccess => "run `sudo usermod -aG docker $USER` and log in again, then `rex doctor`",
        Feature::DockerEngine => "pass `--provider native`, or install Docker Engine",
        Feature::LocalDaemon => {
            "unset DOCKER_HOST and run `docker context use default`, or pass `--provider native`"
        }
        Feature::LinuxContainers => "switch Docker to Linux containers",
        Feature::DefaultSeccompProfile => {
            "remove `seccomp-profile` from /etc/docker/daemon.json and restart Docker"
        }
        Feature::UnconfinedDaemon => {
            "Docker from a snap cannot; install it from your distribution, or pass `--provider native`"
        }
        Feature::Runc => "install it, as with `sudo apt install runc`, or pass `--provider native`",
        Feature::RecentRunc => "install your distribution's runc",
        Feature::SubordinateIds => {
            "install uidmap, and give your user a range of IDs in /etc/subuid and /etc/subgid"
        }
        Feature::Seccomp => "use a kernel with CONFIG_SECCOMP_FILTER",
        Feature::Cgroups => "boot with `cgroup_enable=memory swapaccount=1`, or with cgroup v2",
        Feature::DelegatedCgroups => {
            "with `--provider native`, set resources.enforcement to \"best\" in the policy; or ask for \
             `Delegate=cpu memory pids` in a drop-in for user@.service, and start rex with `systemd-run --user --scope`"
        }
        Feature::CgroupV2 => {
            "only root can make one under cgroup v1; the native provider needs none if the --policy file holds \
             {\"schema_version\": \"rex.execution/v1\", \"resources\": {\"enforcement\": \"best\"}}"
        }
        Feature::UserNamespaces => {
            "ask the administrator to run `sysctl -w user.max_user_namespaces=15000`, and to keep that in /etc/sysctl.d"
        }
        Feature::UnprivilegedUserNamespaces => {
            "ask the administrator to run `sysctl -w kernel.unprivileged_userns_clone=1`, and to keep that in /etc/sysctl.d"
        }
        Feature::AppArmorProfile => {
            let rex = std::env::current_exe().unwrap_or_default();
            return format!(
                "ask the administrator to put `abi <abi/4.0>, profile rex {rex:?} flags=(unconfined) {{ userns, }}` in \
                 /etc/apparmor.d/rex, and to run `apparmor_parser -r /etc/apparmor.d/rex`"
            );
        }
        Feature::NestedContainers => {
            "leave any chroot, and ask the administrator to mount /proc and to allow user, mount, PID, IPC, UTS and cgroup \
             namespaces; inside Docker that takes `--security-opt seccomp=unconfined --security-opt systempaths=unconfined`"
        }
    };
    text.into()
}
