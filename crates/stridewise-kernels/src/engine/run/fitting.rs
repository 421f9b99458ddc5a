//! Refusing the results that an output of integers cannot hold.

use std::any::type_name;
use std::marker::PhantomData;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use stridewise_index::LoopNest;
use stridewise_layout::Layout;
use stridewise_output::plumbing::{Runs, Sink};

use super::outlet::{Feeds, Outlet, RowLoop, Way};
use super::stores::Stores;
use super::typed::rounding;
use crate::engine::arch::{Isa, unaligned, with_simd};
use crate::engine::number::{Number, Outcome, always_fits};
use crate::error::{KernelError, Result};

/// A result that does not fit: its text, and the name of the type.
pub(crate) type Misfit = (String, &'static str);

/// What is wrong with storing `result` as a `U`, if anything.
#[inline(always)]
pub(crate) fn misfit<U: Number>(result: impl Outcome) -> Option<Misfit> {
    (!result.fits::<U>()).then(|| (format!("{result:?}"), type_name::<U>()))
}

/// The first misfit, in memory, that any thread has met.
pub(crate) struct FirstMisfit {
    /// Its distance from the first element, which tells a thread at once that its own are later.
    distance: AtomicUsize,
    found: Mutex<Option<(isize, Misfit)>>,
}

impl FirstMisfit {
    pub fn new() -> Self {
        FirstMisfit { distance: AtomicUsize::new(usize::MAX), found: Mutex::new(None) }
    }

    /// Looks among `len` results, which lie `step` apart from the offset `first`.
    pub fn look_at(
        &self,
        [first, step]: [isize; 2],
        len: usize,
        explain: &dyn Fn(usize) -> Option<Misfit>,
    ) {
        let key = |offset: isize| (offset.unsigned_abs(), offset);
        for index in 0..len {
            let offset = first.wrapping_add(step.wrapping_mul(index as isize));
            if offset.unsigned_abs() <= self.distance.load(Ordering::Relaxed)
                && let Some(misfit) = explain(index)
            {
                let mut found = self.found.lock().expect("nothing panics under this lock");
                if found.as_ref().is_none_or(|&(known, _)| key(offset) < key(known)) {
                    self.distance.store(offset.unsigned_abs(), Ordering::Relaxed);
                    *found = Some((offset, misfit));
                }
            }
        }
    }

    /// The offsets counted from the first element of `layout`.
    pub fn into_result(self, layout: &Layout) -> Result<()> {
        match self.found.into_inner().expect("nothing panics under this lock") {
            None => Ok(()),
            Some((offset, (value, result_type))) => Err(KernelError::ResultOutOfRange {
                value,
                position: coordinates(layout, offset),
                result_type,
            }),
        }
    }
}

/// Where the element at an offset from the first is. Strides may interleave, so it takes a search.
#[cold]
fn coordinates(layout: &Layout, offset: isize) -> Vec<usize> {
    let (nest, wanted) = (LoopNest::from(layout), layout.offset() + offset);
    let (len, step) = (nest.inner().extent, nest.inner().strides[0]);
    let inside = |(run, [first]): (usize, [isize; 1])| {
        let index = (wanted - first).checked_div(step).unwrap_or(0);
        ((0..len as isize).contains(&index) && first + index * step == wanted)
            .then(|| run * len + index as usize)
    };
    let mut rest = nest.outer().offsets().enumerate().find_map(inside).expect("it is an offset");
    let mut coordinates = layout.shape().to_vec();
    for extent in coordinates.iter_mut().rev() {
        (*extent, rest) = (rest % *extent, rest / *extent);
    }
    coordinates
}

/// A test of results, with their type erased. Each method's duty is that there are that many.
trait Check: Sync {
    /// # Safety
    /// See the trait.
    unsafe fn all_fit(&self, isa: Isa, results: *const u8, len: usize) -> bool;

    /// # Safety
    /// See the trait.
    unsafe fn explain(&self, result: *const u8) -> Option<Misfit>;
}

/// Whether an `E` fits, and why not. They are apart so that the first is vectorised.
struct CheckBy<E, F, M>(F, M, PhantomData<fn(E)>);

impl<E: Copy, F: Fn(E) -> bool + Sync, M: Fn(E) -> Option<Misfit> + Sync> Check
    for CheckBy<E, F, M>
{
    unsafe fn all_fit(&self, isa: Isa, results: *const u8, len: usize) -> bool {
        // SAFETY: the caller vouches for `len` of them.
        let fits = |at: usize| (self.0)(unsafe { unaligned::read(results.cast::<E>().add(at)) });
        if const { size_of::<E>() > 8 } {
            return (0..len).all(fits);
        }
        with_simd!(isa, |_simd| (0..len).fold(true, |all, at| all & fits(at)))
    }

    unsafe fn explain(&self, result: *const u8) -> Option<Misfit> {
        // SAFETY: the caller vouches for one.
        (self.1)(unsafe { unaligned::read(result.cast::<E>()) })
    }
}

/// Passes on each run whose results all fit.
struct Guard<'g> {
    outlet: &'g Outlet<'g>,
    check: &'g dyn Check,
    first: &'g FirstMisfit,
}

impl RowLoop for Guard<'_> {
    unsafe fn run(&self, stores: &mut Stores<'_>, runs: &Runs, feeds: &Feeds) {
        let Runs { len, step, .. } = *runs;
        for run in 0..runs.count {
            let (first, results) = (runs.offset(run, 0), feeds.start(0, run));
            // SAFETY: the caller's duties are the outlet's, and cover `len` results.
            unsafe {
                if self.check.all_fit(stores.isa, results, len) {
                    self.outlet.put(stores, first, step, len, &[results; _]);
                } else {
                    let result = |index: usize| results.add(index * self.outlet.value_bytes);
                    self.first
                        .look_at([first, step], len, &|index| self.check.explain(result(index)));
                }
            }
        }
    }
}

fn guard(
    outlet: &Outlet<'_>,
    check: &dyn Check,
    work: &mut dyn FnMut(&Outlet<'_>) -> Result<()>,
) -> Result<()> {
    let first = FirstMisfit::new();
    work(&Outlet { way: Way::Loop(&Guard { outlet, check, first: &first }), ..*outlet })?;
    first.into_result(outlet.layout)
}

/// Calls `work` with an outlet that refuses each `E` that is not `fitting`, and is otherwise `outlet`,
/// which takes those. After a refusal some positions are left unwritten, and the result is an error.
#[inline(always)]
pub(crate) fn guarded<E: Copy>(
    outlet: &Outlet<'_>,
    fitting: impl Fn(E) -> bool + Sync,
    explain: impl Fn(E) -> Option<Misfit> + Sync,
    mut work: impl FnMut(&Outlet<'_>) -> Result<()>,
) -> Result<()> {
    assert!(outlet.value_bytes == size_of::<E>());
    guard(outlet, &CheckBy(fitting, explain, PhantomData), &mut work)
}

/// Calls `work` with an outlet that takes `E`s and stores the nearest of the sink's numbers, or refuses.
#[inline(always)]
pub(crate) fn fitting<E: Outcome, S: Sink<Value: Number> + Sync>(
    sink: &S,
    mut work: impl FnMut(&Outlet<'_>) -> Result<()>,
) -> Result<()> {
    rounding::<E, S, _>(sink, |outlet| {
        if const { always_fits::<E, S::Value>() } {
            work(outlet)
        } else {
            guarded(outlet, E::fits::<S::Value>, misfit::<S::Value>, work)
        }
    })
}
