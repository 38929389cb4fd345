//! Builds a project's images from `tools/rex.lock`, and adds to that what it lacks.

use std::io::Write;

use rex_engine::{Installed, Project, Toolbox};
use rex_image::{Build, Lock, Recipe, Source, Versions};

use super::plan::{Image, Plan};
use crate::engine::{ImageWork, for_operator};
use crate::error::{Error, Result};
use crate::output;

/// With `update`, the versions in the lock give way to today's.
pub fn ensure_images(plan: &Plan, work: &ImageWork, source: Source, update: bool) -> Result<()> {
    let mut wrote = false;
    for Image { name, recipe, subject, is_of_project } in &plan.images {
        let project =
            plan.toolbox.project().filter(|_| *is_of_project && (update || recipe.locked.is_none()));
        match project {
            Some(project) if update || can_write(project) => {
                let before = recipe.locked.as_ref();
                let recipe = Recipe { locked: None, ..recipe.clone() };
                let name = recipe.image_name();
                let build = Build { source, ..Build::new(&name, &recipe) };
                let versions = work.run(subject, |images| images.pin(&build, update))?;
                if let Some(before) = before {
                    tell_changes(subject, before, &versions);
                }
                wrote |= change(project, |lock| lock.insert(&recipe, versions))?;
            }
            _ => {
                _ =
                    work.run(subject, |images| images.ensure(&Build { source, ..Build::new(name, recipe) }))?
            }
        }
    }
    let Some(project) = plan.toolbox.project() else { return Ok(()) };
    if let Some(recipes) = all_recipes(&plan.toolbox).filter(|_| is_writable(project)) {
        wrote |= change(project, |lock| lock.keep_only(&recipes))?;
    }
    if wrote {
        output::say(format_args!("wrote {}", project.lock_path().display()));
    }
    Ok(())
}

fn tell_changes(tool: &str, before: &Versions, after: &Versions) {
    if (&before.image, &before.base) != (&after.image, &after.base) {
        output::say(format_args!("{tool}: the base image has changed"));
    }
    for (name, old, new) in before.differences(after) {
        output::say(format_args!("{tool}: {name} {old} is now {}", new.as_deref().unwrap_or("left out")));
    }
    for (name, new, _) in after.differences(before).into_iter().filter(|(.., old)| old.is_none()) {
        output::say(format_args!("{tool}: {name} {new} is new"));
    }
}

fn is_writable(project: &Project) -> bool {
    rustix::fs::access(&project.folder, rustix::fs::Access::WRITE_OK).is_ok()
}

/// Says so if not. Another user's project can still be run.
fn can_write(project: &Project) -> bool {
    if !is_writable(project) {
        let path = project.lock_path();
        output::tell(
            "warning",
            format_args!("cannot write {}, so the versions are not recorded", path.display()),
        );
    }
    is_writable(project)
}

/// Those of all the project's tools, which other workflows may use. `None` if a tool cannot be read.
fn all_recipes(toolbox: &Toolbox) -> Option<Vec<Recipe>> {
    let mut recipes = Vec::new();
    for name in toolbox.project_names().ok()? {
        if let Installed::Script(script) = toolbox.find(&name).ok()? {
            recipes.extend(script.recipe().ok()?);
        }
    }
    Some(recipes)
}

/// Reads the lock anew, since a build is long, and writes it only if `edit` changes it. Tells whether it did.
fn change(project: &Project, edit: impl FnOnce(&mut Lock)) -> Result<bool> {
    let before = project.lock().map_err(Error::rejecting)?;
    let mut lock = before.clone();
    edit(&mut lock);
    if lock != before {
        let path = project.lock_path();
        rex_image::write_whole(&path, |mut file| file.write_all(lock.text().as_bytes()))
            .map_err(for_operator)?;
    }
    Ok(lock != before)
}
