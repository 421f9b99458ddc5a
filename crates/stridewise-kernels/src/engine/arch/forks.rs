//! Noticing that the process is the child of a `fork`.

use std::sync::atomic::{AtomicUsize, Ordering};

static DEPTH: AtomicUsize = AtomicUsize::new(0);

/// How many forks lie between this process and the one that loaded the library.
pub(crate) fn fork_depth() -> usize {
    DEPTH.load(Ordering::Relaxed)
}

/// The loader calls this. The first kernel would be too late: any other user of rayon may have
/// started its threads, and forked, by then.
#[cfg(unix)]
#[used]
// SAFETY: the section is a list of such functions, and this one needs nothing of Rust's runtime.
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static WATCH: extern "C" fn() = {
    extern "C" fn count() {
        DEPTH.fetch_add(1, Ordering::Relaxed);
    }

    extern "C" fn watch() {
        // SAFETY: the handler only adds to an atomic, which a new child may do.
        unsafe { libc::pthread_atfork(None, None, Some(count)) };
    }
    watch
};
