//! Flags, variables and `config.json`, read once. A flag outranks a variable, and a variable the file.

use std::env;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rex::workflow::Tool;
use rex_engine::{Engine, POLICY_VARIABLE, Settings, Toolbox, Variables};
use rex_exec::{ClusterConfig, LocalExecutor, LocalSettings, Slurm, SlurmExecutor, SlurmSettings};
use rex_image::UnpackedImages;
use rex_job::{Enforcement, Executor, JobFailure, Status};
use rex_sandbox::{Host, ProviderKind};
use rex_store::Store;
use serde::Deserialize;

/// Where the user has said that the store and the tools are. Variables, and then defaults, fill in the rest.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    pub store: Option<PathBuf>,
    pub tools: Option<PathBuf>,
}

impl Paths {
    pub fn store_path(&self) -> io::Result<PathBuf> {
        Config::with_paths(self.clone()).store_path()
    }
}

impl From<Paths> for Toolbox {
    fn from(paths: Paths) -> Self {
        Config::with_paths(paths).toolbox(&[])
    }
}

/// `$XDG_CONFIG_HOME/rex/config.json`.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    provider: Option<String>,
    work_dir: Option<PathBuf>,
    base_image: Option<String>,
    debian_mirror: Option<String>,
    #[serde(default)]
    slurm: ClusterConfig,
}

/// A fault in a setting is reported by whatever needs that setting, so that it stops nothing else.
#[derive(Clone)]
pub struct Config {
    pub variables: Variables,
    /// The policy file of a tool that runs with no host.
    pub policy: Option<PathBuf>,
    paths: Paths,
    provider: Option<ProviderKind>,
    jobs: Option<NonZeroUsize>,
    is_server: bool,
    file: Result<File, JobFailure>,
}

impl Config {
    pub fn read() -> Self {
        Self::with_paths(Paths::default())
    }

    pub fn with_paths(paths: Paths) -> Self {
        let variables: Variables = env::vars_os().collect();
        let policy = variables.get(POLICY_VARIABLE).map(PathBuf::from);
        let mut config = Self {
            variables,
            policy,
            paths,
            provider: None,
            jobs: None,
            is_server: false,
            file: Ok(File::default()),
        };
        if let Some(folder) = config.config_dir() {
            config.file = read_file(&folder.join("config.json"));
        }
        config
    }

    /// With the value of `--provider`.
    #[must_use]
    pub fn with_provider(&self, provider: Option<ProviderKind>) -> Self {
        Self { provider: provider.or(self.provider), ..self.clone() }
    }

    /// With the value of `--jobs`.
    #[must_use]
    pub fn with_jobs(self, jobs: Option<NonZeroUsize>) -> Self {
        Self { jobs, ..self }
    }

    /// For `rex serve`.
    #[must_use]
    pub fn for_server(self) -> Self {
        Self { is_server: true, ..self }
    }

    /// `--store-path`, `REX_STORE`, or `$XDG_DATA_HOME/rex/store`. Nothing is opened yet.
    pub fn store(&self) -> io::Result<Store> {
        self.store_path().map(Store::new)
    }

    fn store_path(&self) -> io::Result<PathBuf> {
        let path = self
            .paths
            .store
            .clone()
            .or_else(|| self.path_in("REX_STORE"))
            .or_else(|| Some(self.data_dir()?.join("store")));
        path.ok_or_else(|| {
            io::Error::other("there is no home folder; set XDG_DATA_HOME, or REX_STORE for the store alone")
        })
    }

    /// `--tool-dir`, `REX_TOOL_DIR`, or the folder of the running executable.
    pub fn toolbox(&self, bundled: &'static [Tool]) -> Toolbox {
        if let Some(named) = self.paths.tools.clone().or_else(|| self.path_in("REX_TOOL_DIR")) {
            return Toolbox::new(&named, bundled).with_sources();
        }
        // The folder that rex was dropped in may hold any script or workflow, which nobody meant as a tool.
        let rex = env::current_exe().unwrap_or_else(|_| "/proc/self/exe".into());
        Toolbox::new(&rex.with_file_name(""), bundled)
    }

    /// Where the trust in each project's tools is recorded.
    pub fn trust_dir(&self) -> Option<PathBuf> {
        Some(self.config_dir()?.join("trusted"))
    }

    /// For files that can be made again.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        self.base_dir("XDG_CACHE_HOME", ".cache")
    }

    /// The image that builds install packages in, if the user has named one.
    pub fn base_image(&self) -> Option<String> {
        self.file.as_ref().ok()?.base_image.clone()
    }

    pub fn debian_mirror(&self) -> Option<String> {
        self.file.as_ref().ok()?.debian_mirror.clone()
    }

    /// The provider that the user has named, if any.
    pub fn provider(&self) -> Result<Option<ProviderKind>, JobFailure> {
        let parse = |name: &str, source: &str| {
            let parsed = name.parse().map(Some);
            parsed.map_err(|failure: JobFailure| JobFailure {
                message: format!("{source}: {}", failure.message),
                ..failure
            })
        };
        if self.provider.is_some() {
            return Ok(self.provider);
        }
        if let Some(name) = self.variables.get("REX_PROVIDER") {
            return parse(&name.to_string_lossy(), "REX_PROVIDER");
        }
        self.file.clone()?.provider.map_or(Ok(None), |name| parse(&name, "config.json"))
    }

    /// `enforcement` is what the provider must be able to do, if it is left to rex to choose one.
    pub fn executor(&self, store: &Store, enforcement: Enforcement) -> Result<LocalExecutor, JobFailure> {
        let host = Host {
            images: self.images_dir().map_or_else(UnpackedImages::nowhere, UnpackedImages::new),
            worker: self.path_in("REX_WORKER").unwrap_or("/proc/self/exe".into()),
            search_path: env::split_paths(self.variables.get("PATH").unwrap_or_default()).collect(),
            user: self.variables.get("USER").map(|name| name.to_string_lossy().into()),
            runtime_dir: self.variables.get("XDG_RUNTIME_DIR").map(Into::into),
        };
        let (provider, work_dir) = (self.provider()?, self.file.clone()?.work_dir);
        Ok(LocalExecutor::new(
            store.clone(),
            LocalSettings { host, provider, enforcement, jobs: self.jobs, work_dir },
        ))
    }

    /// The executor of the cluster, if that is the provider that the user has named.
    pub fn cluster(&self, store: &Store) -> Result<Option<SlurmExecutor>, JobFailure> {
        if self.provider()? != Some(ProviderKind::Slurm) {
            return Ok(None);
        }
        let File { work_dir, slurm: mut config, .. } = self.file.clone()?;
        config.work_dir = config.work_dir.or(work_dir.map(|folder| folder.display().to_string()));
        let settings = SlurmSettings {
            config,
            slurm: Slurm::new(env::vars_os()),
            // With no such folder, no image is found, and so no job gets as far as a node.
            images: self.images_dir().unwrap_or_default(),
            jobs: self.jobs,
            // Nobody will ask again for what a server's callers were waiting for.
            leaves_jobs_running: if self.is_server {
                || false
            } else {
                crate::signals::is_ended_from_outside
            },
        };
        Ok(Some(SlurmExecutor::new(store.clone(), self.executor(store, Enforcement::Best)?, settings)))
    }

    /// Whatever runs the jobs: the cluster, or else this host.
    pub fn any_executor(
        &self,
        store: &Store,
        enforcement: Enforcement,
    ) -> Result<Arc<dyn Executor>, JobFailure> {
        Ok(match self.cluster(store)? {
            Some(cluster) => Arc::new(cluster),
            None => Arc::new(self.executor(store, enforcement)?),
        })
    }

    pub fn engine(&self, store: Store) -> Arc<Engine> {
        let enforcement = if self.is_server { Enforcement::Kernel } else { Enforcement::Best };
        let executor = self.any_executor(&store, enforcement).unwrap_or_else(|failure| Arc::new(failure));
        let settings = Settings {
            policy_dir: self.config_dir().map(|folder| folder.join("policies")),
            variables: self.variables.clone(),
            tool_variables: self
                .provider
                .iter()
                .map(|provider| ("REX_PROVIDER", provider.to_string()))
                .collect(),
            working_dir: env::current_dir().unwrap_or_default(),
            hint: crate::hints::in_project,
            is_server: self.is_server,
        };
        Engine::new(store, executor, settings)
    }

    fn path_in(&self, variable: &str) -> Option<PathBuf> {
        self.variables.get(variable).map(PathBuf::from)
    }

    fn images_dir(&self) -> Option<PathBuf> {
        Some(self.data_dir()?.join("images"))
    }

    pub fn config_dir(&self) -> Option<PathBuf> {
        self.base_dir("XDG_CONFIG_HOME", ".config")
    }

    fn data_dir(&self) -> Option<PathBuf> {
        self.base_dir("XDG_DATA_HOME", ".local/share")
    }

    /// The XDG specification says to ignore a relative path.
    fn base_dir(&self, variable: &str, under_home: &str) -> Option<PathBuf> {
        let chosen = self.path_in(variable).filter(|path| path.is_absolute());
        Some(chosen.or_else(|| Some(env::home_dir()?.join(under_home)))?.join("rex"))
    }
}

fn read_file(path: &Path) -> Result<File, JobFailure> {
    let refuse = |fault: &dyn std::fmt::Display| {
        Status::InvalidInput.because(format!("cannot use {}: {fault}", path.display()))
    };
    // A home that this user cannot enter has no settings either.
    if path.symlink_metadata().is_err() {
        return Ok(File::default());
    }
    let text = rex_engine::read_text(path, 1 << 20)
        .map_err(|error| Status::InvalidInput.because(error.message()))?;
    let file: File = serde_json::from_str(&text).map_err(|error| refuse(&error))?;
    file.slurm.check().map_err(|fault| refuse(&fault))?;
    match &file.work_dir {
        Some(folder) if !folder.is_absolute() => Err(refuse(&"work_dir must be an absolute path")),
        _ => Ok(file),
    }
}
