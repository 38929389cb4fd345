//! Runs a workflow from Rust, with a module and a state of the program's own.
//!
//! `cargo run --example embed`

use std::collections::BTreeMap;
use std::sync::Arc;

use rex::Rex;
use rex::engine::{FromRex, IntoRex};
use rex::storage::Store;
use rex::workflow::{Goal, Host, Places, RunOptions, Session, inline_source};

/// Every call of the module gets a clone of this.
#[derive(Clone)]
pub struct Freezer(Arc<BTreeMap<&'static str, f64>>);

/// What is in the freezer.
#[derive(Rex)]
pub struct Sample {
    /// The label on the tube.
    name: String,
    /// What is left of it.
    microlitres: f64,
}

/// The lab's inventory.
#[rex::module(name = "lab.freezer", state = Freezer)]
mod freezer {
    use super::*;

    /// The sample with this label, if there is one.
    #[rex::export]
    async fn find(freezer: Freezer, name: String) -> Option<Sample> {
        let microlitres = *freezer.0.get(name.as_str())?;
        Some(Sample { name, microlitres })
    }
}

const WORKFLOW: &str = r"
import lab.freezer as F;

fn main (names: List String) -> f64 = names |> filter_map F.find |> map (.microlitres) |> sum;
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let state = Freezer(Arc::new([("liver", 120.0), ("kidney", 80.5)].into()));
    let places = Places::default();
    let session = Session::new(Store::new(places.store_path()?), RunOptions::default());
    let host = Host::new(places).with_module(freezer::rex_module()?, state);
    let workflow = host.compile(inline_source("stock.rex", WORKFLOW.into()), Goal::Workflow)?;

    let names = ["liver", "lung", "kidney"].map(String::from).to_vec();
    let total = f64::from_rex(workflow.run(&session, vec![names.into_rex()])?)?;
    println!("{total} microlitres");
    Ok(())
}
