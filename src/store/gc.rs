//! Garbage collection: the least recently used goes first.
//!
//! Whatever stays keeps all that it refers to, and whatever goes is removed before what it refers
//! to. So at every moment, a crash included, each tree and call record that is here is complete.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde::de::IgnoredAny;

use crate::error::Context;
use crate::layout::{CALLS, EXPORTS, FILES, KNOWN, LEASES, LISTINGS, PRINTED, RUNNING, RUNS};
use crate::lease::Lease;
use crate::stamp::{self, Nanos, Stamp};
use crate::{Hash, Ownership, Result, Store, known, layout, parallel, tree};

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
    /// The part of `freed_bytes` that jobs had printed.
    pub printed_bytes: u64,
    pub freed_bytes: u64,
    pub kept_bytes: u64,
    /// The part of `kept_bytes` that pins and live processes hold.
    pub held_bytes: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Id {
    Object(Hash),
    Record(Hash),
    Log(Arc<str>),
    /// What the jobs of a run printed.
    Printed(Arc<str>),
}

struct Item {
    used: Nanos,
    size: u64,
    /// What stays as long as this does. For an object, that includes the log of a run that made it.
    children: Vec<Id>,
}

impl Id {
    fn path(&self) -> String {
        match self {
            Self::Object(hash) => hash.to_string(),
            Self::Record(key) => format!("{CALLS}/{key}"),
            Self::Log(run) => format!("{RUNS}/{run}"),
            Self::Printed(run) => format!("{PRINTED}/{run}"),
        }
    }
}

impl Store {
    /// Safe beside any number of other processes: pins and all that they use are spared.
    ///
    /// `made_by` lists the objects that a run made, from its log. The log stays while one of them does,
    /// and counts towards the size of the store.
    pub fn gc(&self, options: &GcOptions, made_by: impl Fn(&str) -> Result<Vec<Hash>>) -> Result<Collected> {
        if self.root()?.is_none() {
            return Ok(Collected::default());
        }
        // File times move in ticks. Without this, what was stored just before would seem to be in use.
        std::thread::sleep(Duration::from_millis(10));
        let lease = self.lease()?;
        let cutoff = options.older_than.map(|age| lease.now() - age.as_nanos() as Nanos);
        let mut collector = Collector {
            store: self,
            lease,
            // Before the inventory, which can miss a tree that is added while it is being taken.
            live_since: lease.sweep().cannot("read from the store", self.path())?,
            items: self.inventory(made_by)?,
            placed: HashSet::new(),
            horizon: cutoff.unwrap_or(0),
            dry_run: options.dry_run,
            report: Collected::default(),
        };
        let garbage = collector.choose(options.max_size.unwrap_or(u64::MAX))?;
        collector.remove(&garbage).cannot("remove from the store", self.path())?;
        if !options.dry_run {
            collector.remove_notes()?;
        }
        Ok(collector.report)
    }

    fn inventory(&self, made_by: impl Fn(&str) -> Result<Vec<Hash>>) -> Result<HashMap<Id, Item>> {
        let runs = self.run_logs().list()?;
        let mut ids: Vec<_> = self.hashes_in(".")?.into_iter().map(Id::Object).collect();
        ids.extend(self.hashes_in(CALLS)?.into_iter().map(Id::Record));
        ids.extend(runs.iter().map(|run| Id::Log(run.as_str().into())));
        ids.extend(self.names_in(PRINTED)?.into_iter().map(|run| Id::Printed(run.into())));
        let found = parallel::try_map(&ids, |id| self.item(id))?;
        let mut items: HashMap<_, _> =
            ids.into_iter().zip(found).filter_map(|(id, it)| Some((id, it?))).collect();
        for run in runs {
            let log = Id::Log(run.as_str().into());
            for made in made_by(&run)? {
                if let Some(object) = items.get_mut(&Id::Object(made)) {
                    object.children.push(log.clone());
                }
            }
        }
        Ok(items)
    }

    fn item(&self, id: &Id) -> Result<Option<Item>> {
        self.check_stop()?;
        let (root, path) = (&self.lease()?.root, id.path());
        let stamp = Stamp::at(root, &path).cannot("read from the store", self.path())?;
        let Some(stamp) = stamp.filter(Stamp::is_file) else { return Ok(None) };
        let children = match id {
            // Anything that reads as a tree may be one, and a damaged tree may still tell its children.
            Id::Object(_) => stamp::look_up(root, &path, || tree::parse(layout::open_file(root, &path)?))
                .cannot("read from the store", self.path())?
                .flatten()
                .map(|tree| tree.into_values().collect()),
            Id::Record(key) => self.job_cache().record::<IgnoredAny>(key)?.map(|record| record.outputs),
            Id::Log(_) | Id::Printed(_) => None,
        };
        let children = children.unwrap_or_default().iter().map(|entry| Id::Object(entry.hash)).collect();
        Ok(Some(Item { used: stamp.modified, size: stamp.size, children }))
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
        let mut newest_first: Vec<_> =
            self.items.iter().map(|(id, it)| (id.clone(), Some(it.used))).collect();
        newest_first.sort_by_key(|(_, used)| Reverse(*used));
        let is_old_log =
            |(id, used): &(Id, _)| matches!(id, Id::Log(_) | Id::Printed(_)) && *used < Some(self.live_since);
        let (mut logs, others): (Vec<_>, Vec<_>) = newest_first.into_iter().partition(is_old_log);

        let (mut garbage, mut kept) = (Vec::new(), 0);
        for (id, used) in pins.chain(others) {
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
        // A log that explains no object gets the room that is left, so that it never costs a cached job its place.
        // What jobs printed comes last, and is of no use without its run's log.
        logs.sort_by_key(|(id, _)| matches!(id, Id::Printed(_)));
        for (log, _) in logs {
            if self.placed.contains(&log) {
                continue;
            }
            let is_orphan = matches!(&log, Id::Printed(run) if !self.placed.contains(&Id::Log(run.clone())));
            let Item { used, size, .. } = self.items[&log];
            if used > self.horizon && kept + size <= max_size && !is_orphan {
                kept += size;
                self.placed.insert(log);
            } else {
                garbage.push(log);
            }
        }
        Ok(garbage)
    }

    /// `top` and all beneath it that has no place yet, children first.
    fn place(&mut self, top: Id) -> Vec<Id> {
        let (mut group, mut pending) = (Vec::new(), vec![(top, false)]);
        while let Some((id, expanded)) = pending.pop() {
            if expanded {
                group.push(id);
            } else if let Some(item) = self.items.get(&id)
                && self.placed.insert(id.clone())
            {
                pending.push((id, true));
                pending.extend(item.children.iter().map(|child| (child.clone(), false)));
            }
        }
        group
    }

    fn remove(&mut self, garbage: &[Id]) -> io::Result<()> {
        let (store, mut spared) = (self.store, HashSet::new());
        for chunk in garbage.chunks(REMOVED_AT_ONCE) {
            store.check_stop()?;
            store
                .alone_for_long(|| chunk.iter().try_for_each(|id| self.remove_if_unused(id, &mut spared)))?;
            // Those who wait for the gate try it now and then, and would seldom find it open otherwise.
            std::thread::sleep(Duration::from_millis(1));
        }
        self.report.kept_bytes = self.items.values().map(|item| item.size).sum();
        Ok(())
    }

    /// Another process may have claimed it since the inventory was taken.
    fn remove_if_unused(&mut self, id: &Id, spared: &mut HashSet<Id>) -> io::Result<()> {
        let (item, path) = (&self.items[id], id.path());
        let Some(Stamp { modified: used, .. }) = Stamp::at(&self.lease.root, &path)? else {
            self.items.remove(id);
            return Ok(());
        };
        if spared.contains(id) || used >= self.live_since {
            spared.extend(item.children.iter().cloned());
            self.report.held_bytes += item.size;
            return Ok(());
        }
        if !self.dry_run {
            self.store.remove_note(&path)?;
        }
        match id {
            Id::Object(hash) => self.report.objects.push((*hash, item.size)),
            Id::Record(_) => self.report.records += 1,
            Id::Log(_) => self.report.logs += 1,
            Id::Printed(_) => self.report.printed_bytes += item.size,
        }
        self.report.freed_bytes += item.size;
        self.items.remove(id);
        Ok(())
    }

    /// Removes notes about objects and folders that are gone, and the key locks of dead processes.
    fn remove_notes(&self) -> Result<()> {
        let (store, lease) = (self.store, self.lease);
        let is_here = |hash: Hash| self.items.contains_key(&Id::Object(hash));
        self.remove_stale(KNOWN, |_, path| !known::hashes_in(store, path).any(is_here))?;
        self.remove_stale(EXPORTS, |_, path| store.export_records().is_about_nothing(path))?;
        self.remove_stale(RUNNING, |_, path| {
            let holder = store.read_note(path).ok().flatten().unwrap_or_default();
            let ownership = lease.inspect(&String::from_utf8_lossy(&holder));
            matches!(ownership, Ok(Ownership::Abandoned(..) | Ownership::Absent))
        })?;
        // A note is written before its object, so only a store that nobody else is writing can tell.
        let is_gone = |name: &str, _: &str| {
            matches!(Stamp::at(&lease.root, name), Ok(None))
                && store.names_in(LEASES).is_ok_and(|it| it.len() == 1)
        };
        [FILES, LISTINGS].into_iter().try_for_each(|folder| self.remove_stale(folder, is_gone))
    }

    fn remove_stale(&self, folder: &str, is_stale: impl Fn(&str, &str) -> bool) -> Result<()> {
        for name in self.store.names_in(folder)? {
            let path = format!("{folder}/{name}");
            // A note that a live process wrote may be about objects that the inventory did not see.
            let is_old = || {
                Stamp::at(&self.lease.root, &path)
                    .ok()
                    .flatten()
                    .is_some_and(|it| it.modified < self.live_since)
            };
            let remove = || Ok(is_old() && is_stale(&name, &path) && self.store.remove_note(&path)?);
            self.store.alone(remove).cannot("remove from the store", self.store.path())?;
        }
        Ok(())
    }
}
