//! Packs with their tables, kept for reuse.

use alloc::sync::Arc;
use core::fmt;

use quick_cache::{
    DefaultHashBuilder, OptionsBuilder, Weighter,
    sync::{Cache, DefaultLifecycle},
};

use crate::{Result, TadDescriptor, TadPack};

/// Above the rank at which lists move to the heap: a key, three layouts and a loop nest, with room
/// for the lists to have doubled.
const BYTES_PER_AXIS: usize = 160;

#[derive(Clone)]
struct Bytes;

impl Weighter<TadDescriptor, Arc<TadPack>> for Bytes {
    fn weight(&self, descriptor: &TadDescriptor, pack: &Arc<TadPack>) -> u64 {
        let rank = descriptor.parent().rank();
        let lists =
            if rank > stridewise_layout::plumbing::INLINE_RANK { rank * BYTES_PER_AXIS } else { 0 };
        let table = pack.table().map_or(0, size_of_val);
        (size_of::<TadDescriptor>() + size_of::<TadPack>() + lists + table) as u64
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
pub struct TadCache(Cache<TadDescriptor, Arc<TadPack>, Bytes>);

impl TadCache {
    /// A cache whose packs and keys take at most `max_bytes`.
    pub fn new(max_bytes: usize) -> TadCache {
        // One shard: each has an equal part of the budget, and a table may need most of it.
        let options = OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity((max_bytes / 4096).clamp(1, 4096))
            .weight_capacity(max_bytes as u64)
            .build()
            .expect("both capacities are set");
        let (hasher, lifecycle) = (DefaultHashBuilder::default(), DefaultLifecycle::default());
        TadCache(Cache::with_options(options, Bytes, hasher, lifecycle))
    }

    /// The pack for `descriptor`, with its table. Threads that ask at once build it once. One too
    /// large for the cache is returned but not kept.
    pub fn pack(&self, descriptor: &TadDescriptor) -> Result<Arc<TadPack>> {
        let build = || TadPack::new(descriptor.clone()).with_table().map(Arc::new);
        self.0.get_or_insert_with(descriptor, build)
    }

    /// The bytes held now.
    pub fn bytes(&self) -> usize {
        self.0.weight() as usize
    }

    /// The number of packs held.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether no pack is held.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Forgets every pack. Those in use stay valid.
    pub fn clear(&self) {
        self.0.clear();
    }
}

impl fmt::Debug for TadCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TadCache").field("len", &self.len()).field("bytes", &self.bytes()).finish()
    }
}
