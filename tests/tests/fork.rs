//! Kernels in the child of a `fork`. What the parent has started matters, so this test has a process
//! of its own.
// An emulator may not start threads after a fork.
#![cfg(all(unix, target_arch = "x86_64", not(miri)))]

use std::{panic, sync::Mutex};

use rayon::prelude::*;
use stridewise::prelude::*;

#[track_caller]
fn in_a_child(check: fn()) {
    // SAFETY: no other thread holds a lock that the child needs, and the child never returns.
    let status = unsafe {
        let (child, mut status) = (libc::fork(), 0);
        if child == 0 {
            // A hang then ends as a failure.
            libc::alarm(120);
            libc::_exit(panic::catch_unwind(check).is_err().into());
        }
        assert!(child > 0 && libc::waitpid(child, &mut status, 0) == child);
        status
    };
    assert_eq!(status, 0, "the child failed, or hung");
}

/// Checks a kernel's result, and returns the size of the pool that ran it.
fn pool_of_a_kernel() -> Option<usize> {
    let (ones, size) = (Tensor::full([64, 4096], 1_u32).unwrap(), Mutex::new(None));
    let doubled =
        ones.par().with_machine(Machine::host().with_caches(0, 0)).map_lanes(1, 1, |lane, sum| {
            sum[0] = 2 * lane.iter().sum::<u32>();
            *size.lock().unwrap() =
                rayon::current_thread_index().map(|_| rayon::current_num_threads());
        });
    assert_eq!(doubled.unwrap().as_slice(), [8192; 64]);
    size.into_inner().unwrap()
}

#[test]
fn a_child_has_threads_whatever_its_parent_has_started() {
    in_a_child(|| {
        assert_eq!(pool_of_a_kernel().unwrap_or(1), rayon::current_num_threads());
        in_a_child(|| assert_eq!(pool_of_a_kernel().unwrap_or(1), rayon::current_num_threads()));
    });

    rayon::ThreadPoolBuilder::new().num_threads(3).build_global().unwrap();
    assert_eq!((0..100).into_par_iter().sum::<u32>(), 4950);
    in_a_child(|| assert_eq!(pool_of_a_kernel(), Some(3)));

    assert_eq!(pool_of_a_kernel(), Some(3));
    in_a_child(|| {
        assert_eq!(pool_of_a_kernel(), Some(3));
        in_a_child(|| assert_eq!(pool_of_a_kernel(), Some(3)));
        let own = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        assert_eq!(own.install(pool_of_a_kernel), Some(2));
    });
}
