//! Packs with their tables, kept for reuse.

extern crate std;

use alloc::{collections::BTreeMap, sync::Arc};
use core::fmt;
use std::sync::{Mutex, MutexGuard, OnceLock};

use stridewise_layout::plumbing::INLINE_RANK;

use crate::{Result, TadDescriptor, TadPack};

/// Above the rank at which lists move to the heap: a key, three layouts and a loop nest, with room
/// for the lists to have doubled.
const BYTES_PER_AXIS: usize = 160;

/// An entry's reference counts, and its share of the two maps. That share is greatest for a lone
/// entry, which has a whole node of each.
const BOOKKEEPING_BYTES: usize = 512;

/// The heap that keeping the pack of `descriptor` takes, with a table for `count` TADs.
fn entry_bytes(descriptor: &TadDescriptor, count: usize) -> usize {
    let rank = descriptor.parent().rank();
    let lists = if rank > INLINE_RANK { rank * BYTES_PER_AXIS } else { 0 };
    let structs = size_of::<Entry>() + size_of::<TadDescriptor>() + size_of::<TadPack>();
    count.saturating_mul(size_of::<isize>()).saturating_add(BOOKKEEPING_BYTES + structs + lists)
}

struct Entry {
    descriptor: Arc<TadDescriptor>,
    /// What it counts for. `None` if it is too large, and is here only while it is being built.
    bytes: Option<usize>,
    /// Built outside the cache's lock, so that only those who want this pack wait for it.
    pack: OnceLock<Result<Arc<TadPack>>>,
}

/// The entries, by the tick of their last use.
// These are trees because a tree gives memory back as it empties. The hash table of a cache crate
// stays as large as it ever was, which no count of the entries can bound.
#[derive(Default)]
struct Entries {
    last_use: BTreeMap<Arc<TadDescriptor>, u64>,
    by_last_use: BTreeMap<u64, Arc<Entry>>,
    ticks: u64,
    bytes: usize,
}

impl Entries {
    /// The entry for `descriptor`, which becomes the most recently used.
    fn touch(&mut self, descriptor: &TadDescriptor) -> Option<Arc<Entry>> {
        let last_use = self.last_use.get_mut(descriptor)?;
        let entry = self.by_last_use.remove(last_use)?;
        self.ticks += 1;
        *last_use = self.ticks;
        self.by_last_use.insert(self.ticks, entry.clone());
        Some(entry)
    }

    /// A new entry, for which the least recently used make room.
    fn admit(&mut self, descriptor: &TadDescriptor, max_bytes: usize) -> Arc<Entry> {
        let count = TadPack::new(descriptor.clone()).len();
        let bytes = Some(entry_bytes(descriptor, count)).filter(|&bytes| bytes <= max_bytes);
        while self.bytes > max_bytes - bytes.unwrap_or(0) {
            let oldest = self.by_last_use.values().next().expect("some entry has those bytes");
            self.forget(&oldest.clone());
        }
        let descriptor = Arc::new(descriptor.clone());
        self.ticks += 1;
        self.bytes += bytes.unwrap_or(0);
        self.last_use.insert(descriptor.clone(), self.ticks);
        let entry = Arc::new(Entry { descriptor, bytes, pack: OnceLock::new() });
        self.by_last_use.insert(self.ticks, entry.clone());
        entry
    }

    /// Removes `entry`, unless another thread already has.
    fn forget(&mut self, entry: &Arc<Entry>) {
        let Some(&last_use) = self.last_use.get(&entry.descriptor) else { return };
        if Arc::ptr_eq(&self.by_last_use[&last_use], entry) {
            self.last_use.remove(&entry.descriptor);
            self.by_last_use.remove(&last_use);
            self.bytes -= entry.bytes.unwrap_or(0);
        }
        // An emptied tree keeps its root.
        if self.last_use.is_empty() {
            *self = Entries::default();
        }
    }
}

/// A thread-safe store of packs with offset tables, bounded in bytes. There is no global one.
///
/// ```
/// use std::sync::Arc;
/// use stridewise_tad::{Layout, TadCache, TadDescriptor};
///
/// let cache = TadCache::new(1 << 20);
/// let layout = Layout::row_major([2, 3, 4])?;
/// let pack = cache.pack(&TadDescriptor::new(&layout, [2])?)?;
/// assert_eq!(pack.table(), Some(&[0, 4, 8, 12, 16, 20][..]));
/// assert!(Arc::ptr_eq(&pack, &cache.pack(&TadDescriptor::new(&layout, [-1])?)?));
/// # Ok::<(), stridewise_tad::TadError>(())
/// ```
pub struct TadCache {
    max_bytes: usize,
    entries: Mutex<Entries>,
}

impl TadCache {
    /// A cache that holds at most `max_bytes` of heap, its own bookkeeping included. When it is
    /// full, the least recently used packs make room.
    pub fn new(max_bytes: usize) -> TadCache {
        TadCache { max_bytes, entries: Mutex::default() }
    }

    /// The pack for `descriptor`, with its table. Threads that ask at once build it once. One too
    /// large for the cache is returned but not kept.
    pub fn pack(&self, descriptor: &TadDescriptor) -> Result<Arc<TadPack>> {
        let entry = {
            let mut entries = self.entries();
            entries.touch(descriptor).unwrap_or_else(|| entries.admit(descriptor, self.max_bytes))
        };
        let build = || TadPack::new(descriptor.clone()).with_table().map(Arc::new);
        let pack = entry.pack.get_or_init(build).clone();
        if pack.is_err() || entry.bytes.is_none() {
            self.entries().forget(&entry);
        }
        pack
    }

    /// The bytes held now. Bookkeeping is counted at its worst, so the heap holds a little less.
    pub fn bytes(&self) -> usize {
        self.entries().bytes
    }

    /// The number of packs held.
    pub fn len(&self) -> usize {
        self.entries().last_use.len()
    }

    /// Whether no pack is held.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Forgets every pack, and frees all that the cache holds. Packs in use stay valid.
    pub fn clear(&self) {
        *self.entries() = Entries::default();
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().expect("nothing panics under the lock")
    }
}

impl fmt::Debug for TadCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TadCache").field("len", &self.len()).field("bytes", &self.bytes()).finish()
    }
}
