//! Values that are made once, however many trials ask at a time.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

pub struct Memo<T>(Mutex<BTreeMap<String, Arc<OnceLock<T>>>>);

impl<T: Clone> Memo<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get(&self, key: &str, make: impl FnOnce() -> T) -> T {
        let cell = self.0.lock().unwrap().entry(key.into()).or_default().clone();
        cell.get_or_init(make).clone()
    }
}
