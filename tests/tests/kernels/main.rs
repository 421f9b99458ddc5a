//! Every kernel against a naive oracle, on every SIMD level, cache size and thread count.

#[cfg(not(miri))]
mod accuracy;
mod cast;
mod copy;
mod exact;
mod fickle;
mod formulas;
mod groups;
#[cfg(all(unix, not(miri)))]
mod guard_pages;
#[cfg(target_pointer_width = "64")]
mod huge;
mod in_place;
mod lanes;
mod map;
#[cfg(not(any(miri, target_family = "wasm")))]
mod memory;
mod missing;
mod moves;
mod normalize;
mod operands;
mod outputs;
mod range;
mod rearrange;
mod reduce;
mod reduce_edges;
mod scan;
mod select;
mod small;
mod sort;
#[cfg(target_pointer_width = "64")]
mod vast;
#[cfg(not(miri))]
mod warm;
mod weights;
mod windows;

use stridewise_testkit::CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;
