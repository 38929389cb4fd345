//! Garbage collection: the least recently used goes first.
//!
//! Whatever stays keeps all that it refers to, and whatever goes is removed before what it refers
//! to. So at every moment, a crash included, each tree and call record that is here is complete.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::io;
use std::time::Duration;

use rayon::prelude::*;
use serde::de::IgnoredAny;

use crate::error::Context;
use crate::layout::{CALLS, FILES, LEASES, RUNNING, RUNS, SIZES};
use crate::lease::Lease;
use crate::stamp::{self, Nanos, Stamp};
use crate::{Hash, Ownership, Result, Store, layout, tree};

/// How many files go while writers are held off.
const REMOVED_AT_ONCE: usize = 256;

#[derive(Clone, Copy, Debug, Default)]
pub struct GcOptions {
    /// Remove what has not been used for this long.
    pub older_than: Option<Duration>,
    /// Remove the least recently used until this many bytes are left.
    pub max_size: Option<u64>,
    /// Only report.
    pub dry_run: bool,
}

#[derive(Debug, Default)]
pub struct Collected {
    /// Each removed object, with its length.
    pub objects: Vec<(Hash, u64)>,
    pub records: usize,
    pub logs: usize,
    pub freed_bytes: u64,
    pub kept_bytes: u64,
    /// The part of `kept_bytes` that pins and live processes hold.
    pub held_bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Id {
    Object(Hash),
    Record(Hash),
}

struct Item {
    used: Nanos,
    size: u64,
    children: Vec<Hash>,
}

impl Id {
    fn path(self) -> String {
        match self {
            Self::Object(hash) => hash.to_string(),
            Self::Record(key) => format!("{CALLS}/{key}"),
        }
    }
}

impl Store {
    /// Safe beside any number of other processes: pins and all that they use are spared.
    ///
    /// `made_by` lists the objects that a run made, from its log. The log stays while one of them does.
    pub fn gc(&self, options: &GcOptions, made_by: impl Fn(&str) -> Result<Vec<Hash>>) -> Result<Collected> {
        if self.root()?.is_none() {
            return Ok(Collected::default());
        }
        let cutoff = options.older_than.map(|age| stamp::now() - age.as_nanos() as Nanos);
        // File times move in ticks. Without this, what was stored just before would seem to be in use.
        std::thread::sleep(Duration::from_millis(10));
        let lease = self.lease()?;
        let mut collector = Collector {
            store: self,
            lease,
            // Before the inventory, which can miss a tree that is added while it is being taken.
            live_since: lease.sweep().cannot("read from the store", self.path())?,
            items: self.inventory()?,
            placed: HashSet::new(),
            horizon: cutoff.unwrap_or(0),
            dry_run: options.dry_run,
            report: Collected::default(),
        };
        let garbage = collector.choose(options.max_size.unwrap_or(u64::MAX))?;
        collector.remove(&garbage).cannot("remove from the store", self.path())?;
        collector.remove_logs(made_by)?;
        if !options.dry_run {
            collector.remove_notes()?;
        }
        Ok(collector.report)
    }

    fn inventory(&self) -> Result<HashMap<Id, Item>> {
        let objects = self.hashes_in(".")?.into_par_iter().map(Id::Object);
        let records = self.hashes_in(CALLS)?.into_par_iter().map(Id::Record);
        objects.chain(records).filter_map(|id| self.item(id).map(|it| Some((id, it?))).transpose()).collect()
    }

    fn item(&self, id: Id) -> Result<Option<Item>> {
        let (root, path) = (&self.lease()?.root, id.path());
        let metadata = Stamp::at(root, &path).cannot("read from the store", self.path())?;
        let Some(metadata) = metadata.filter(|it| it.is_file()) else { return Ok(None) };
        let children = match id {
            // Anything that reads as a tree may be one, and a damaged tree may still tell its children.
            Id::Object(_) => (layout::open_file(root, &path).and_then(tree::parse))
                .if_found("read from the store", self.path())?
                .flatten()
                .map(|tree| tree.into_values().collect()),
            Id::Record(key) => self.job_cache().record::<IgnoredAny>(&key)?.map(|record| record.outputs),
        };
        let children = children.unwrap_or_default().iter().map(|entry| entry.hash).collect();
        Ok(Some(Item { used: metadata.modified, size: metadata.size, children }))
    }
}

struct Collector<'a> {
    store: &'a Store,
    lease: &'a Lease,
    /// No process that overlaps this collection began before this, so what it uses is at least as new.
    live_since: Nanos,
    /// What is still here.
    items: HashMap<Id, Item>,
    placed: HashSet<Id>,
    /// What was last used before this is old.
    horizon: Nanos,
    dry_run: bool,
    report: Collected,
}

impl Collector<'_> {
    /// What should go, each before all that it refers to.
    fn choose(&mut self, max_size: u64) -> Result<Vec<Id>> {
        let pins = self.store.pins()?.into_iter().map(|pin| (Id::Object(pin), None));
        let mut newest_first: Vec<_> = self.items.iter().map(|(id, item)| (*id, Some(item.used))).collect();
        newest_first.sort_by_key(|(_, used)| Reverse(*used));

        let (mut garbage, mut kept) = (Vec::new(), 0);
        for (id, used) in pins.chain(newest_first) {
            let group = self.place(id);
            let size: u64 = group.iter().map(|id| self.items[id].size).sum();
            match used.filter(|used| *used < self.live_since) {
                None => self.report.held_bytes += size,
                Some(used) if garbage.is_empty() && used >= self.horizon && kept + size <= max_size => {}
                Some(used) => {
                    self.horizon = self.horizon.max(used);
                    garbage.extend(group);
                    continue;
                }
            }
            kept += size;
        }
        garbage.reverse();
        Ok(garbage)
    }

    /// `top` and all beneath it that has no place yet, children first.
    fn place(&mut self, top: Id) -> Vec<Id> {
        let (mut group, mut pending) = (Vec::new(), vec![(top, false)]);
        while let Some((id, expanded)) = pending.pop() {
            if expanded {
                group.push(id);
            } else if let Some(item) = self.items.get(&id)
                && self.placed.insert(id)
            {
                pending.push((id, true));
                pending.extend(item.children.iter().map(|child| (Id::Object(*child), false)));
            }
        }
        group
    }

    fn remove(&mut self, garbage: &[Id]) -> io::Result<()> {
        let (store, mut spared) = (self.store, HashSet::new());
        for chunk in garbage.chunks(REMOVED_AT_ONCE) {
            store.alone(|| chunk.iter().try_for_each(|id| self.remove_if_unused(*id, &mut spared)))?;
        }
        self.report.kept_bytes = self.items.values().map(|item| item.size).sum();
        Ok(())
    }

    /// Another process may have claimed it since the inventory was taken.
    fn remove_if_unused(&mut self, id: Id, spared: &mut HashSet<Id>) -> io::Result<()> {
        let (item, path) = (&self.items[&id], id.path());
        let Some(Stamp { modified: used, .. }) = Stamp::at(&self.lease.root, &path)? else {
            self.items.remove(&id);
            return Ok(());
        };
        if spared.contains(&id) || used >= self.live_since {
            spared.extend(item.children.iter().map(|child| Id::Object(*child)));
            self.report.held_bytes += item.size;
            return Ok(());
        }
        if !self.dry_run {
            self.lease.root.remove_file(&path)?;
        }
        match id {
            Id::Object(hash) => self.report.objects.push((hash, item.size)),
            Id::Record(_) => self.report.records += 1,
        }
        self.report.freed_bytes += item.size;
        self.items.remove(&id);
        Ok(())
    }

    /// An old log stays while it tells where some object came from.
    fn remove_logs(&mut self, made_by: impl Fn(&str) -> Result<Vec<Hash>>) -> Result<()> {
        for run in self.store.run_logs().list()? {
            let path = format!("{RUNS}/{run}");
            let Ok(Some(metadata)) = Stamp::at(&self.lease.root, &path) else { continue };
            let is_here = |made: &Hash| self.items.contains_key(&Id::Object(*made));
            if metadata.modified > self.horizon
                || self.store.run_logs().is_live(&run)
                || made_by(&run)?.iter().any(is_here)
            {
                continue;
            }
            if !self.dry_run {
                self.lease.root.remove_file(&path).if_found("remove from the store", self.store.path())?;
            }
            self.report.logs += 1;
            self.report.freed_bytes += metadata.size;
        }
        Ok(())
    }

    /// Removes notes about objects that are gone, and the turns of dead processes.
    fn remove_notes(&self) -> Result<()> {
        let (lease, root) = (self.lease, &self.lease.root);
        let sizes: HashSet<_> = self.items.values().map(|item| item.size).collect();
        self.remove_stale(SIZES, |name, _| !name.parse().is_ok_and(|size| sizes.contains(&size)))?;
        self.remove_stale(RUNNING, |_, path| {
            !root
                .read_to_string(path)
                .is_ok_and(|holder| matches!(lease.inspect(&holder), Ok(Ownership::Held(_)) | Err(_)))
        })?;
        // A note is written before its object, so only a store that nobody else is writing can tell.
        self.remove_stale(FILES, |name, _| {
            !root.exists(name) && root.read_dir(LEASES).is_ok_and(|it| it.count() == 1)
        })
    }

    fn remove_stale(&self, folder: &str, is_stale: impl Fn(&str, &str) -> bool) -> Result<()> {
        for name in self.store.names_in(folder)? {
            let path = format!("{folder}/{name}");
            let remove = || if is_stale(&name, &path) { self.lease.root.remove_file(&path) } else { Ok(()) };
            self.store.alone(remove).if_found("remove from the store", self.store.path())?;
        }
        Ok(())
    }
}
