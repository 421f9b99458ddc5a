//! What a `TadCache` keeps, and the heap that it holds.
#![cfg(feature = "cache")]

use std::sync::Arc;

use stridewise_tad::*;
use stridewise_testkit::*;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

type Outcome = Result<(), TadError>;

/// A descriptor whose table has `count` entries.
fn rows(count: usize) -> Result<TadDescriptor, TadError> {
    TadDescriptor::new(&Layout::row_major([count, 2])?, 1)
}

#[test]
fn the_heap_stays_within_the_limit_and_is_freed_by_clear() -> Outcome {
    let mut rng = Rng::with_seed(seed());
    for limit in [0, 1500, 4 << 10, 50_000, 1 << 20] {
        let mut cache = None;
        let mut held = retained_by(|| cache = Some(TadCache::new(limit)));
        let (cache, mut most) = (cache.unwrap(), 0);
        // Many small tables, at ranks whose lists are inline and on the heap; then large ones.
        for (rank, most_tads) in [(2, 3), (9, 3), (17, 3), (64, 3), (2, limit / 12)] {
            for _ in 0..affordable(if most_tads > 3 { 30 } else { 1500 }) {
                let mut shape = vec![1; rank];
                (shape[0], shape[1]) = (rng.usize(..=most_tads), rng.usize(1..2000));
                let descriptor = TadDescriptor::new(&Layout::row_major(shape)?, 1)?;
                let descriptor = descriptor.with_keep_unities(rng.bool());
                held += retained_by(|| drop(cache.pack(&descriptor).unwrap()));
                assert!(held as usize <= cache.bytes(), "{held} bytes in {cache:?}");
                assert!(cache.bytes() <= limit, "{cache:?} is over {limit}");
                most = most.max(held as usize);
            }
        }
        assert!(limit < 4 << 10 || cfg!(miri) || most > limit / 2, "only {most} of {limit} used");
        assert_eq!(held + retained_by(|| cache.clear()), 0);
        assert!(cache.is_empty() && cache.bytes() == 0);
    }
    Ok(())
}

#[test]
fn a_full_cache_admits_a_new_table() -> Outcome {
    let cache = TadCache::new(4 << 10);
    for count in (1..20).chain([200, 150, 3]) {
        let first = cache.pack(&rows(count)?)?;
        assert!(Arc::ptr_eq(&first, &cache.pack(&rows(count)?)?), "{count} rows were not kept");
    }
    Ok(())
}

#[test]
fn the_least_recently_used_pack_makes_room() -> Outcome {
    // There is room for two of these tables.
    let count = 10_000;
    let cache = TadCache::new(count * size_of::<isize>() * 5 / 2);
    let pack = |more: usize| cache.pack(&rows(count + more)?);
    let (first, second) = (pack(0)?, pack(1)?);
    pack(0)?;
    pack(2)?;
    // One that is too large to keep displaces nothing.
    pack(2 * count)?;
    assert_eq!(cache.len(), 2);
    assert!(Arc::ptr_eq(&first, &pack(0)?) && !Arc::ptr_eq(&second, &pack(1)?));
    Ok(())
}

#[test]
fn a_table_that_cannot_be_allocated_is_not_kept() -> Outcome {
    let cache = TadCache::new(usize::MAX);
    assert!(cache.pack(&rows(isize::MAX as usize / 2)?).is_err());
    assert!(cache.is_empty() && cache.bytes() == 0);
    Ok(())
}

#[test]
#[cfg(not(target_family = "wasm"))]
fn the_cache_stays_within_its_bytes_under_threads() -> Outcome {
    const LIMIT: usize = 64 << 10;
    let cache = TadCache::new(LIMIT);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                for count in (0..2000).step_by(97).chain([20_000]) {
                    assert_eq!(
                        cache.pack(&rows(count).unwrap()).unwrap().table().unwrap().len(),
                        count
                    );
                    assert!(cache.bytes() <= LIMIT);
                }
            });
        }
    });
    cache.clear();
    cache.pack(&rows(LIMIT / 2 / size_of::<isize>())?)?;
    assert!(cache.len() == 1 && cache.bytes() > LIMIT / 2, "one table may take much of the budget");
    assert!(cache.pack(&rows(isize::MAX as usize / 4)?).is_err());
    Ok(())
}
