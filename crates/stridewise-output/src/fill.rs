//! Writing a whole output from an iterator.

use crate::{OutputError, Result, locate::Locator, sink::Sink};

/// Refuses an iterator whose size hint rules out the right length.
#[inline]
fn check_len((least, most): (usize, Option<usize>), expected: usize) -> Result<()> {
    match most {
        _ if least > expected => Err(OutputError::TooManyItems { expected }),
        Some(found) if found < expected => Err(OutputError::TooFewItems { found, expected }),
        _ => Ok(()),
    }
}

#[inline]
pub(crate) fn serial<S: Sink>(
    sink: S,
    mut items: impl Iterator<Item = S::Value>,
) -> Result<S::Done> {
    let (layout, expected) = (sink.layout(), sink.layout().len());
    check_len(items.size_hint(), expected)?;
    let mut locator = Locator::new(layout);
    let mut found = 0;
    while found < expected {
        let Some(item) = items.next() else { break };
        let offset = locator.offset_in(&sink, found);
        // SAFETY: the position is in range, and this thread owns the sink.
        unsafe { sink.put(offset, item) };
        found += 1;
    }
    found += usize::from(found == expected && items.next().is_some());
    check_len((found, Some(found)), expected)?;
    // SAFETY: every position was written, whatever the size hint claimed.
    Ok(unsafe { sink.finish() })
}

#[cfg(feature = "rayon")]
pub(crate) use threaded::parallel;

#[cfg(feature = "rayon")]
mod threaded {
    use core::ops::Range;

    use rayon::iter::{
        IndexedParallelIterator,
        plumbing::{Producer, ProducerCallback},
    };

    use super::{Locator, Result, Sink, check_len};

    pub(crate) fn parallel<S: Sink + Sync>(
        sink: S,
        items: impl IndexedParallelIterator<Item = S::Value>,
    ) -> Result<S::Done> {
        let expected = sink.layout().len();
        check_len((items.len(), Some(items.len())), expected)?;
        // A few pieces for each thread even out the load. Repeated places need one, in order.
        let pieces =
            if sink.check_disjoint().is_ok() { 8 * rayon::current_num_threads() } else { 1 };
        let mut found = 0;
        items.with_producer(Filler { sink: &sink, pieces, found: &mut found });
        check_len((found, Some(found)), expected)?;
        // SAFETY: the pieces are disjoint and their own counts add up to every position.
        Ok(unsafe { sink.finish() })
    }

    /// Splits the producer itself. Parallel iterators are safe to implement, so one may lie about
    /// its length or its indices; it must not be able to aim two threads at one place.
    // Invariant: nothing else writes to `sink`, and `pieces` is 1 unless its places are distinct.
    struct Filler<'s, S> {
        sink: &'s S,
        pieces: usize,
        found: &'s mut usize,
    }

    impl<S: Sink + Sync> ProducerCallback<S::Value> for Filler<'_, S> {
        type Output = ();

        fn callback<P: Producer<Item = S::Value>>(self, producer: P) {
            let positions = 0..self.sink.layout().len();
            // SAFETY: the invariant, and these are the sink's positions.
            *self.found = unsafe { fill(self.sink, producer, positions, self.pieces) };
        }
    }

    /// # Safety
    /// - `positions` are the sink's, and no other thread writes to the places that they reach.
    /// - If `pieces` is above 1, those places are distinct.
    unsafe fn fill<S: Sink + Sync>(
        sink: &S,
        producer: impl Producer<Item = S::Value>,
        positions: Range<usize>,
        pieces: usize,
    ) -> usize {
        let half = positions.len() / 2;
        if pieces > 1 && half >= producer.min_len().max(1) {
            let ((left, right), mid) = (producer.split_at(half), positions.start + half);
            let (left, right) = rayon::join(
                // SAFETY: the places are distinct, so the halves share none.
                || unsafe { fill(sink, left, positions.start..mid, pieces / 2) },
                // SAFETY: as for the other half.
                || unsafe { fill(sink, right, mid..positions.end, pieces / 2) },
            );
            return left + right;
        }
        let mut locator = Locator::new(sink.layout());
        positions.zip(producer.into_iter()).fold(0, |count, (position, item)| {
            let offset = locator.offset_in(sink, position);
            // SAFETY: the position is in this call's range, whose places are this thread's.
            unsafe { sink.put(offset, item) };
            count + 1
        })
    }
}
