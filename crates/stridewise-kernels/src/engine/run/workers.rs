//! Giving each thread of a kernel its share of the work, its scratch and its stores.

use std::ops::Range;

use super::prefetch::Prefetcher;
use super::scratch::{Needs, Regions, Scratch};
use super::stores::Stores;
use super::threads::Threads;
use crate::engine::arch::Isa;
use crate::engine::plan::footprint::Footprint;
use crate::engine::plan::plane::MOST_INPUTS;
use crate::error::Result;

/// The most regions that a driver asks for.
pub(crate) const MOST_REGIONS: usize = 8;

pub(crate) struct Worker<'w> {
    pub stores: Stores<'w>,
    pub regions: Regions<'w>,
}

/// Independent items of work.
#[derive(Clone, Copy)]
pub(crate) struct Work<'w> {
    pub items: usize,
    pub threads: Threads<'w>,
    pub isa: Isa,
    pub streams: bool,
    pub needs: Needs<'w>,
    /// The stores get a prefetcher for each.
    pub footprints: &'w [Option<&'w Footprint>],
}

impl Work<'_> {
    /// Calls `body` on disjoint ranges that cover the items. What it streams is complete on return.
    pub fn run(&self, body: &(dyn Fn(&mut Worker<'_>, Range<usize>) + Sync)) -> Result<()> {
        let (workers, count) = (self.threads.count().min(self.items), self.needs.regions.len());
        let mut regions = [0; 1 + MOST_REGIONS];
        regions[0] = if self.streams { Stores::STREAMING_BYTES } else { 0 };
        regions[1..=count].copy_from_slice(self.needs.regions);
        let scratch = Scratch::take(Needs { regions: &regions[..=count], ..self.needs }, workers)?;
        self.threads.divide_among(workers, self.items, &|number, items| {
            let mut prefetchers = [Prefetcher::IDLE; MOST_INPUTS];
            let prefetchers = &mut prefetchers[..self.footprints.len()];
            for (prefetcher, &footprint) in prefetchers.iter_mut().zip(self.footprints) {
                *prefetcher = Prefetcher::new(footprint);
            }
            let mut regions = scratch.regions_of(number);
            let [room] = regions.take();
            // SAFETY: that scratch is this thread's, and the stores are dropped before it leaves.
            let stores = unsafe { Stores::new(self.isa, room, prefetchers) };
            body(&mut Worker { stores, regions }, items);
        });
        Ok(())
    }
}
