//! Keeping a tensor's memory alive.

use std::ptr::NonNull;

/// A boxed value of any type, which stays at its address and is only ever dropped.
///
/// It holds a raw pointer because moving a `Box` would invalidate borrows of what is inside.
pub(crate) struct Owner(NonNull<dyn Send>);

// SAFETY: it owns a value that is `Send`.
unsafe impl Send for Owner {}
// SAFETY: nothing can be reached through `&Owner`.
unsafe impl Sync for Owner {}

impl Owner {
    /// The owner of `value`, and where the value now lies.
    pub fn new<O: Send + 'static>(value: O) -> (Owner, NonNull<O>) {
        let place = NonNull::from(Box::leak(Box::new(value)));
        (Owner(place), place)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: the pointer is the box's that `new` leaked.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
