//! Every kernel against a naive oracle, on every SIMD level, cache size and thread count.

mod copy;
mod sort;

use stridewise_testkit::CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;
