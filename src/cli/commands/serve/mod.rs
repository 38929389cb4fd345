//! `rex serve`.

mod token;

use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use argh::FromArgs;
use rex::engine::EngineError;
use rex_cli_common::{Config, signals};
use rex_engine::Run;
use rex_job::Enforcement;
use rex_sandbox::ProviderKind;
use rex_serve::http::Guard;
use rex_serve::{Catalogue, Limits, Options, Service};

use crate::engine::{parse_provider, with_engine_words};
use crate::error::{Context, Error, Result};
use crate::units::{parse_size, parse_time};
use crate::{bundled, output, workflow};

const DEFAULT_PORT: u16 = 7390;

/// Offer tools and workflows to other programs, over REST and MCP.
#[derive(FromArgs)]
#[argh(
    subcommand,
    name = "serve",
    help_triggers("-h", "--help"),
    example = "{command_name} --tool qpdf report.rex\n{command_name} --stdio --programs --root data --tool ffmpeg"
)]
pub struct Command {
    /// workflows to offer, each under the name of its file
    #[argh(positional, arg_name = "workflow")]
    workflows: Vec<PathBuf>,

    /// a tool whose functions to offer; repeat it for more
    #[argh(option, arg_name = "name")]
    tool: Vec<String>,

    /// let callers check and run programs of their own, against those tools
    #[argh(switch)]
    programs: bool,

    /// a folder whose files callers may name, as "@PATH"
    #[argh(option, arg_name = "dir")]
    root: Option<PathBuf>,

    /// speak MCP on standard input and output, in place of HTTP
    #[argh(switch)]
    stdio: bool,

    /// where to serve HTTP: HOST:PORT, or a port of 127.0.0.1 (default: 7390)
    #[argh(option, arg_name = "addr", from_str_fn(parse_address))]
    listen: Option<SocketAddr>,

    /// one more name that requests may have as their Host
    #[argh(option, arg_name = "name")]
    allow_host: Vec<String>,

    /// how many jobs run at once (default: as many as fit the CPUs and memory)
    #[argh(option, short = 'j', arg_name = "n")]
    jobs: Option<NonZeroUsize>,

    /// docker, runc, native or slurm (default: docker if it answers, or else native)
    #[argh(option, from_str_fn(parse_provider))]
    provider: Option<ProviderKind>,

    /// a policy to lay over that of every tool
    #[argh(option, arg_name = "file")]
    policy: Option<PathBuf>,

    /// stop a run after this long (default: 1h)
    #[argh(option, arg_name = "time", from_str_fn(parse_time))]
    timeout: Option<Duration>,

    /// the most jobs that one run may start (default: 1000)
    #[argh(option, arg_name = "n")]
    max_jobs: Option<u64>,

    /// the most memory for the values of one workflow or program (default: 256M)
    #[argh(option, arg_name = "size", from_str_fn(parse_size))]
    max_memory: Option<u64>,

    /// the most runs at once (default: 64)
    #[argh(option, arg_name = "n")]
    max_runs: Option<NonZeroUsize>,

    /// the largest request, other than an upload (default: 1M)
    #[argh(option, arg_name = "size", from_str_fn(parse_size))]
    max_body: Option<u64>,

    /// the largest upload (default: 16G)
    #[argh(option, arg_name = "size", from_str_fn(parse_size))]
    max_upload: Option<u64>,

    /// how long ended runs, and the objects that callers know of, are kept (default: 1h)
    #[argh(option, arg_name = "time", from_str_fn(parse_time))]
    keep: Option<Duration>,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        if self.stdio && (self.listen.is_some() || !self.allow_host.is_empty()) {
            return Err(Error::rejected("--listen and --allow-host are for HTTP, and --stdio serves none"));
        }
        let config = &config.with_provider(self.provider).with_jobs(self.jobs).for_server();
        config.provider()?;
        let catalogue = self.catalogue(config)?;
        let store = crate::engine::store(config)?.with_stop(|| false);
        let own_folders = Vec::from_iter(config.config_dir().into_iter().chain([store.path().into()]));
        let options = Options {
            limits: self.limits(),
            root: self.root.as_deref().map(|root| check_root(root, &own_folders)).transpose()?,
            policy: self.policy.clone(),
            private_folders: own_folders
                .into_iter()
                .chain(std::env::home_dir())
                .chain([".".into()])
                .collect(),
            tell_operator,
        };
        let http = (!self.stdio).then(|| self.open_port(config)).transpose()?;
        let _tidy = signals::defer()?;
        let (service, trial) =
            Service::new(config.engine(store), catalogue, options).map_err(Error::rejecting)?;
        warn_of_host(config, &trial);
        drop(trial);
        match http {
            Some((listener, guard)) => {
                output::say(format_args!("listening on http://{}", listener.local_addr()?));
                rex_serve::http::serve(&service, listener, guard, signals::token())?;
            }
            None => rex_serve::mcp::stdio::serve(&service, output::patient_stdout, signals::token())?,
        }
        Ok(0.into())
    }

    fn catalogue(&self, config: &Config) -> Result<Catalogue> {
        if self.tool.is_empty() && self.workflows.is_empty() && !self.programs {
            let hint = "name a workflow, or a tool with `--tool NAME`".to_owned();
            return Err(Error::rejected("there is nothing to serve").hint(hint));
        }
        let mut catalogue =
            Catalogue::of_tools(&bundled::toolbox_here(config), &self.tool).map_err(Error::rejecting)?;
        for file in &self.workflows {
            let workflow = workflow::compile(config, workflow::read(file)?)?;
            let name = file.file_stem().unwrap_or_default().to_string_lossy();
            catalogue.add_workflow(&name, workflow).map_err(Error::rejecting)?;
        }
        if self.programs {
            catalogue.allow_programs().map_err(Error::rejecting)?;
        }
        Ok(catalogue)
    }

    fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits {
            timeout: self.timeout.unwrap_or(default.timeout),
            max_jobs: self.max_jobs.unwrap_or(default.max_jobs),
            max_memory: self.max_memory.unwrap_or(default.max_memory),
            max_runs: self.max_runs.map_or(default.max_runs, NonZeroUsize::get),
            max_body: self.max_body.unwrap_or(default.max_body),
            max_upload: self.max_upload.unwrap_or(default.max_upload),
            keep: self.keep.unwrap_or(default.keep),
        }
    }

    fn open_port(&self, config: &Config) -> Result<(TcpListener, Guard)> {
        let address = self.listen.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into());
        let guard = Guard::new(&token::obtain(config)?, &self.allow_host);
        let listener = TcpListener::bind(address).map_err(|error| {
            let hint = "choose another address with --listen".to_owned();
            Error::rejected(format!("cannot listen on {address}: {error}")).hint(hint)
        })?;
        if !address.ip().is_loopback() {
            output::tell(
                "warning",
                "the token and the data cross the network unencrypted; put a TLS proxy in front",
            );
        }
        Ok((listener, guard))
    }
}

fn parse_address(text: &str) -> std::result::Result<SocketAddr, String> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    found.ok_or_else(|| "expected a port, or an address and a port such as 0.0.0.0:7390".into())
}

/// The real path of the root. Through the store or the settings, a caller could list every object or read the token.
fn check_root(root: &Path, own_folders: &[PathBuf]) -> Result<PathBuf> {
    let real = root.join(".").canonicalize().reject(format_args!("--root {}", root.display()))?;
    for folder in own_folders {
        // It may not have been made yet.
        let absolute = std::path::absolute(folder)?;
        let resolve =
            |above: &Path| Some(above.canonicalize().ok()?.join(absolute.strip_prefix(above).ok()?));
        let own = absolute.ancestors().find_map(resolve).unwrap_or_default();
        if own.starts_with(&real) || real.starts_with(&own) {
            let message = format!("--root {} would let callers read {}", root.display(), folder.display());
            return Err(Error::rejected(message).hint("name a folder that holds only their files".to_owned()));
        }
    }
    Ok(real)
}

/// Says now what would make every job fail. The server starts all the same, since it can be mended meanwhile.
fn warn_of_host(config: &Config, trial: &Run) {
    let mut failures = smol::block_on(trial.unusable_images());
    if failures.is_empty()
        && trial.needs_kernel_limits()
        && !matches!(config.provider(), Ok(Some(ProviderKind::Slurm)))
        && let Ok(provider) = config.executor(&trial.store, Enforcement::Kernel).and_then(|it| it.provider())
    {
        failures.extend(provider.probe(Enforcement::Kernel).err());
    }
    failures.dedup();
    for failure in failures {
        output::tell("warning", format_args!("jobs will be refused: {}", with_engine_words(&failure)));
        trial.hint(&failure).iter().for_each(|hint| output::tell("help", hint));
    }
}

fn tell_operator(error: &EngineError) {
    match error {
        EngineError::Job(failure) => crate::engine::for_operator(failure.clone()),
        other => other.clone().into(),
    }
    .report();
}
