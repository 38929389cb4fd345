//! The job cache and its locks as commands, for a guest that has no containers to run jobs in.

use std::process::ExitCode;
use std::time::Duration;

use rex_store::{Lookup, Store};

/// The first argument that turns the test binary into this program.
pub const FLAG: &str = "--store-probe";

pub fn main(arguments: &[String]) -> ExitCode {
    let store = Store::new(std::env::var_os("REX_STORE").unwrap());
    store.on_wait(|wait| println!("{wait}"));
    let (cache, key) = (store.job_cache(), blake3::hash(b"key"));
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["try-lock"] => {
            println!("{}", if cache.try_lock(&key).unwrap().is_some() { "taken" } else { "held" })
        }
        // Waits for the lock, and holds it until standard input ends.
        ["lock"] => {
            let _lock = loop {
                match cache.try_lock(&key).unwrap() {
                    Some(lock) => break lock,
                    None => std::thread::sleep(Duration::from_millis(20)),
                }
            };
            println!("locked by {}", std::process::id());
            std::io::read_to_string(std::io::stdin()).unwrap();
        }
        ["put", text] => cache.put(&key, vec![store.put_bytes(text.as_bytes()).unwrap()], &text).unwrap(),
        ["get"] => match cache.get::<String>(&key).unwrap() {
            Lookup::Hit(text) => println!("{text}"),
            Lookup::OutputLost => println!("lost"),
            Lookup::Miss => println!("miss"),
        },
        _ => return ExitCode::FAILURE,
    }
    ExitCode::SUCCESS
}
