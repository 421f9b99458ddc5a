//! An output for kernels that finish their results out of order.

use std::mem::MaybeUninit;

use stridewise_access::plumbing::reserve;
use stridewise_output::plumbing::Sink;

use crate::{Result, engine::Stores, operand::Address};

/// Writes a run of results, given its first offset from the output's first element, its step, its
/// length and the values, which it moves out. Taking this by `dyn` keeps the output's type out of a
/// kernel, which is then compiled once for all outputs.
///
/// Only [`Results::emitter`] makes one, and lists the duties of calling it.
pub(crate) type Emit<'e, A> = dyn Fn(&mut Stores<'_>, isize, isize, usize, *const A) + Sync + 'e;

/// A sink, with a detour if it must be written in order.
pub(crate) struct Results<S: Sink> {
    sink: S,
    /// Where results wait, at their positions. Such a sink's offsets are its positions.
    waiting: Option<(Vec<MaybeUninit<S::Value>>, Address)>,
}

impl<S: Sink<Value: Send> + Sync> Results<S> {
    pub fn new(sink: S) -> Result<Self> {
        let mut waiting = None;
        if sink.check_disjoint().is_err() {
            debug_assert!(sink.layout().is_row_major() && sink.layout().offset() == 0);
            let mut values = reserve(sink.layout().len())?;
            let address = Address::of(values.as_mut_ptr());
            waiting = Some((values, address));
        }
        Ok(Results { sink, waiting })
    }

    pub fn layout(&self) -> &stridewise_layout::Layout {
        self.sink.layout()
    }

    /// The bytes that the output stores.
    pub fn bytes(&self) -> usize {
        self.layout().len().saturating_mul(S::WIDTH)
    }

    /// An [`Emit`] that writes `finish` of each value.
    ///
    /// # Safety
    /// Each call of it gives offsets of the output that no other call gives, and that many
    /// initialised values, which are not used again unless they are `Copy`.
    pub unsafe fn emitter<A>(
        &self,
        finish: impl Fn(A) -> S::Value + Sync,
    ) -> impl Fn(&mut Stores<'_>, isize, isize, usize, *const A) + Sync {
        let (sink, waiting) = (&self.sink, self.waiting.as_ref().map(|waiting| waiting.1));
        let base = sink.layout().offset();
        move |stores, first, step, len, values| {
            let finish = &finish;
            // SAFETY: the caller's duty; the detour has room for every position.
            unsafe {
                let value = move |index: usize| finish(values.add(index).read());
                match waiting {
                    None => sink.put_run(stores, base + first, step, len, value),
                    Some(waiting) => (0..len).for_each(|index| {
                        waiting.at::<S::Value>(first + index as isize * step).write(value(index))
                    }),
                }
            }
        }
    }

    /// # Safety
    /// Every position has been emitted, and the stores that did it have ended.
    pub unsafe fn finish(self) -> S::Done {
        // SAFETY: the caller's duty; each waiting value is moved out once.
        unsafe {
            if let Some((_, waiting)) = &self.waiting {
                for position in 0..self.sink.layout().len() as isize {
                    self.sink.put(position, waiting.at::<S::Value>(position).read());
                }
            }
            self.sink.finish()
        }
    }
}
