//! Which provider runs the jobs, when nobody has said.

use std::sync::{Arc, Mutex};

use rex_job::{Cause, Enforcement, Feature, JobFailure, OciImage, ResolvedImage, Result, Status, lock};
use rex_sandbox::{Host, Provider, ProviderKind};

use super::LocalSettings;

pub struct Choice {
    host: Host,
    enforcement: Enforcement,
    chosen: Mutex<Option<Arc<dyn Provider>>>,
}

impl Choice {
    pub fn new(settings: &LocalSettings) -> Self {
        let chosen = settings.provider.map(|kind| kind.provider(&settings.host));
        Self { host: settings.host.clone(), enforcement: settings.enforcement, chosen: chosen.into() }
    }

    pub fn chosen(&self) -> Option<ProviderKind> {
        lock(&self.chosen).as_ref().map(|provider| provider.kind())
    }

    pub fn provider(&self) -> Result<Arc<dyn Provider>> {
        let mut chosen = lock(&self.chosen);
        if let Some(provider) = &*chosen {
            return Ok(provider.clone());
        }
        let docker = ProviderKind::Docker.provider(&self.host);
        let provider = docker.answers().map(|()| docker).or_else(|failure| self.without_docker(failure))?;
        Ok(chosen.insert(provider).clone())
    }

    pub fn resolve(&self, image: &OciImage) -> Result<ResolvedImage> {
        image.check_reference()?;
        let is_silence = |failure: &JobFailure| failure.status == Status::BackendUnavailable;
        // If Docker answers this first question, that settles the choice at no cost of its own.
        if let chosen @ None = &mut *lock(&self.chosen) {
            let docker = ProviderKind::Docker.provider(&self.host);
            let answer = docker.images().resolve(image);
            if !answer.as_ref().is_err_and(is_silence) {
                *chosen = Some(docker);
                return answer;
            }
        }
        let provider = self.provider()?;
        provider.images().resolve(image).or_else(|failure| {
            // That the daemon is down explains more than that it could not describe an image.
            if is_silence(&failure) {
                provider.answers()?;
            }
            Err(failure)
        })
    }

    fn without_docker(&self, docker: JobFailure) -> Result<Arc<dyn Provider>> {
        let [native, runc] = [ProviderKind::Native, ProviderKind::Runc].map(|kind| kind.provider(&self.host));
        let answers = native.answers();
        if answers.is_ok() && native.probe(self.enforcement).is_ok() {
            return Ok(native);
        }
        // runc would need those too.
        let has_no_namespaces = matches!(
            answers.as_ref().err().and_then(JobFailure::cause),
            Some(Cause::Lacks(Feature::UserNamespaces | Feature::UnprivilegedUserNamespaces))
        );
        if !has_no_namespaces && runc.probe(self.enforcement).is_ok() {
            return Ok(runc);
        }
        // With no cgroup, it is for the job to be refused.
        let Err(failure) = answers else { return Ok(native) };
        let message = format!("{}, and {}", docker.message, failure.message);
        // Whoever has Docker, and is not barred from it, most likely means to use it.
        let is_out_of_reach =
            matches!(docker.cause(), Some(Cause::Lacks(Feature::DockerCommand | Feature::DockerAccess)));
        Err(JobFailure { message, ..if is_out_of_reach { failure } else { docker } })
    }
}
