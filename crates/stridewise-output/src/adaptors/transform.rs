//! Adaptors that run a closure for each value and leave the positions alone.

use core::{fmt, marker::PhantomData};

use stridewise_layout::Layout;

use crate::{
    Result,
    sink::{Duplicate, Readable, Runs, Sink, Store, put_each, sealed::Sealed},
};

/// What the two adaptors have in common.
macro_rules! closure_adaptor {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[must_use = "an output does nothing until it is written to"]
        pub struct $name<S, F, X> {
            inner: S,
            closure: F,
            takes: PhantomData<fn(X)>,
        }

        impl<S, F, X> $name<S, F, X> {
            #[inline(always)]
            pub(crate) fn new(inner: S, closure: F) -> Self {
                $name { inner, closure, takes: PhantomData }
            }
        }

        impl<S, F, X> Sealed for $name<S, F, X> {}

        impl<S: Duplicate, F: Clone, X> Duplicate for $name<S, F, X>
        where
            Self: Sink,
        {
            unsafe fn duplicate(&self) -> Self {
                // SAFETY: the caller's duty.
                Self::new(unsafe { self.inner.duplicate() }, self.closure.clone())
            }
        }

        impl<S: fmt::Debug, F, X> fmt::Debug for $name<S, F, X> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.inner).finish()
            }
        }
    };
}

/// The parts of [`Sink`] that both leave to the sink inside.
macro_rules! positions_of_inner {
    () => {
        type Value = X;
        type Done = S::Done;
        const FLAT: bool = S::FLAT;
        const UNINIT: bool = S::UNINIT;
        const WIDTH: usize = S::WIDTH;

        #[inline(always)]
        fn layout(&self) -> &Layout {
            self.inner.layout()
        }

        #[inline(always)]
        fn conform(&mut self, shape: &[usize]) -> Result<()> {
            self.inner.conform(shape)
        }

        #[inline(always)]
        fn check_disjoint(&self) -> Result<()> {
            self.inner.check_disjoint()
        }

        fn address(&self) -> usize {
            self.inner.address()
        }

        #[inline(always)]
        unsafe fn finish(self) -> S::Done {
            // SAFETY: each position written here was written there.
            unsafe { self.inner.finish() }
        }
    };
}

closure_adaptor! {
    /// Stores `f(value)`. Made by [`Output::transform`](crate::Output::transform).
    Transform
}

impl<S: Sink, F: Fn(X) -> S::Value, X> Sink for Transform<S, F, X> {
    positions_of_inner!();

    #[inline(always)]
    unsafe fn put(&self, offset: isize, value: X) {
        // SAFETY: the caller's duty; the layout is the inner one.
        unsafe { self.inner.put(offset, (self.closure)(value)) }
    }

    #[inline(always)]
    unsafe fn put_runs(
        &self,
        store: &mut impl Store,
        runs: Runs,
        mut value: impl FnMut(usize, usize) -> X,
    ) {
        let transform = &self.closure;
        // SAFETY: the caller's duty; the layout is the inner one.
        unsafe {
            self.inner.put_runs(
                store,
                runs,
                #[inline(always)]
                move |run, index| transform(value(run, index)),
            )
        }
    }
}

closure_adaptor! {
    /// Calls `f(&mut stored, value)`. Made by [`Output::update`](crate::Output::update).
    Update
}

impl<S: Readable, F: Fn(&mut S::Value, X), X> Sink for Update<S, F, X> {
    positions_of_inner!();

    #[inline(always)]
    unsafe fn put(&self, offset: isize, value: X) {
        // SAFETY: the caller's duty; the reference ends with the call.
        (self.closure)(unsafe { &mut *self.inner.stored(offset) }, value);
    }

    #[inline(always)]
    unsafe fn put_runs(
        &self,
        store: &mut impl Store,
        runs: Runs,
        mut value: impl FnMut(usize, usize) -> X,
    ) {
        let update = &self.closure;
        // SAFETY: the caller's duty covers these places, which are initialised.
        unsafe {
            if runs.step != 1 || runs.len == 0 {
                return put_each(self, runs, value);
            }
            store.visit(
                (self.inner.stored(runs.first), runs.pitch),
                [runs.count, runs.len],
                #[inline(always)]
                move |run, index, stored| update(stored, value(run, index)),
            );
        }
    }
}
