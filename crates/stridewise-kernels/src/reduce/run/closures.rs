//! The loops of a user's reduction. Its totals may own things, so they wait in `MaybeUninit`, and
//! unwinding leaks them.

use std::mem::MaybeUninit;
use std::{alloc, slice};

use crate::engine::{Isa, LINE, Tile, prefetch_near};
use crate::ops::Reduce;
use crate::reduce::leaves::TotalGroups;

/// The totals that one row is dealt to, so that their chains overlap and can share a vector.
const SLOTS: usize = 16;

/// The rows that pay for one update of a total.
const ROWS: usize = 8;

/// The columns that are folded between prefetches.
const PIECE: usize = 128;

/// A user's reduction with its types erased.
///
/// Each method's caller promises that a tile holds the reduction's values, and that pointers are
/// aligned room for its totals which nothing else uses.
pub(crate) trait ClosureFold: Sync {
    fn total(&self) -> alloc::Layout;

    fn has_initial(&self) -> bool;

    fn spare_bytes(&self) -> usize {
        SLOTS * self.total().size()
    }

    /// Folds each column into its total.
    ///
    /// # Safety
    /// See the trait. Unless `fresh`, the totals are initialised.
    unsafe fn across(&self, isa: Isa, tile: &Tile<'_>, totals: *mut u8, fresh: bool);

    /// Folds each row into its total.
    ///
    /// # Safety
    /// As for [`across`](Self::across), and `spare` has [`spare_bytes`](Self::spare_bytes).
    unsafe fn along(&self, isa: Isa, tile: &Tile<'_>, totals: *mut u8, fresh: bool, spare: *mut u8);

    /// Puts any initial value before each of `count` totals, or in their place if they are `fresh`.
    ///
    /// # Safety
    /// As for [`across`](Self::across).
    unsafe fn begin(&self, totals: *mut u8, count: usize, fresh: bool);

    /// Leaves one total for each result, at the front.
    ///
    /// # Safety
    /// See the trait. There are `count` initialised totals, which are whole blocks.
    unsafe fn join(&self, totals: *mut u8, count: usize, groups: TotalGroups);
}

/// A [`Reduce`] of `T`s, and what makes its initial value if it has one.
pub(crate) struct Closures<'c, T, L, C, F, I>(
    &'c Reduce<L, C, F>,
    Option<I>,
    std::marker::PhantomData<fn(T)>,
);

impl<L, C, F> Reduce<L, C, F> {
    pub(crate) fn of<T, I>(&self, initial: Option<I>) -> Closures<'_, T, L, C, F, I> {
        Closures(self, initial, std::marker::PhantomData)
    }
}

impl<T: Copy, A, L: Fn(T) -> A, C: Fn(A, A) -> A, F, I> Closures<'_, T, L, C, F, I> {
    /// # Safety
    /// `place` is initialised, and is so again unless this unwinds.
    #[inline(always)]
    unsafe fn add(&self, place: &mut MaybeUninit<A>, more: A) {
        // SAFETY: the old total is read once, and replaced.
        place.write((self.0.combine)(unsafe { place.assume_init_read() }, more));
    }

    /// The total of [`ROWS`] values, pairwise.
    #[inline(always)]
    fn tree(&self, value: impl Fn(usize) -> T) -> A {
        let (load, combine) = (&self.0.load, &self.0.combine);
        combine(
            combine(
                combine(load(value(0)), load(value(1))),
                combine(load(value(2)), load(value(3))),
            ),
            combine(
                combine(load(value(4)), load(value(5))),
                combine(load(value(6)), load(value(7))),
            ),
        )
    }
}

impl<T: Copy, A, L, C, F, I> ClosureFold for Closures<'_, T, L, C, F, I>
where
    L: Fn(T) -> A + Sync,
    C: Fn(A, A) -> A + Sync,
    F: Sync,
    I: Fn() -> A + Sync,
{
    fn total(&self) -> alloc::Layout {
        alloc::Layout::new::<A>()
    }

    fn has_initial(&self) -> bool {
        self.1.is_some()
    }

    unsafe fn across(&self, isa: Isa, tile: &Tile<'_>, totals: *mut u8, fresh: bool) {
        // SAFETY: the caller vouches for both. Each row has a value for each total, and a fresh
        // total is written before it is read.
        unsafe {
            let rows = tile.assume::<T>();
            isa.on_slice(
                slice::from_raw_parts_mut(totals.cast::<MaybeUninit<A>>(), tile.len()),
                #[inline(always)]
                move |totals| {
                    let mut row = usize::from(fresh);
                    if fresh {
                        totals
                            .iter_mut()
                            .zip(rows.row(0))
                            .for_each(|(total, &value)| _ = total.write((self.0.load)(value)));
                    }
                    while rows.count() - row >= ROWS {
                        let starts: [_; ROWS] =
                            std::array::from_fn(|at| rows.row(row + at).as_ptr());
                        for (piece, totals) in totals.chunks_mut(PIECE).enumerate() {
                            tile.prefetch_part(
                                row + ROWS..row + 2 * ROWS,
                                piece * PIECE..(piece + 1) * PIECE,
                            );
                            for (lane, total) in totals.iter_mut().enumerate() {
                                self.add(
                                    total,
                                    self.tree(
                                        #[inline(always)]
                                        |at| *starts[at].add(piece * PIECE + lane),
                                    ),
                                );
                            }
                        }
                        row += ROWS;
                    }
                    for row in row..rows.count() {
                        for (total, &value) in totals.iter_mut().zip(rows.row(row)) {
                            self.add(total, (self.0.load)(value));
                        }
                    }
                },
            );
        }
    }

    unsafe fn along(
        &self,
        isa: Isa,
        tile: &Tile<'_>,
        totals: *mut u8,
        fresh: bool,
        spare: *mut u8,
    ) {
        // SAFETY: the caller vouches for all three. A slot is written before it is read, and is
        // read out once. Every index is inside its chunk.
        unsafe {
            let rows = tile.assume::<T>();
            isa.on_slice(
                slice::from_raw_parts_mut(spare.cast::<MaybeUninit<A>>(), SLOTS),
                #[inline(always)]
                move |slots| {
                    let (slots, load) = (&mut slots[..SLOTS], &self.0.load);
                    for row in 0..rows.count() {
                        let (chunks, rest) = rows.row(row).as_chunks::<SLOTS>();
                        let rest = if let Some((first, chunks)) = chunks.split_first() {
                            (0..SLOTS).for_each(|slot| _ = slots[slot].write(load(first[slot])));
                            let (blocks, chunks) = chunks.as_chunks::<ROWS>();
                            for block in blocks {
                                let later =
                                    block.as_ptr().cast::<u8>().wrapping_offset(rows.ahead());
                                for line in 0..size_of_val(block) / LINE {
                                    prefetch_near(later.wrapping_add(line * LINE));
                                }
                                for (slot, total) in slots.iter_mut().enumerate() {
                                    self.add(
                                        total,
                                        self.tree(
                                            #[inline(always)]
                                            |at| block[at][slot],
                                        ),
                                    );
                                }
                            }
                            for chunk in chunks {
                                (0..SLOTS)
                                    .for_each(|slot| self.add(&mut slots[slot], load(chunk[slot])));
                            }
                            for half in [8, 4, 2, 1] {
                                for slot in 0..half {
                                    let other = slots[half + slot].assume_init_read();
                                    self.add(&mut slots[slot], other);
                                }
                            }
                            rest
                        } else {
                            slots[0].write(load(rest[0]));
                            &rest[1..]
                        };
                        let sum = rest.iter().fold(slots[0].assume_init_read(), |sum, &value| {
                            (self.0.combine)(sum, load(value))
                        });
                        let total = &mut *totals.cast::<MaybeUninit<A>>().add(row);
                        if fresh { _ = total.write(sum) } else { self.add(total, sum) }
                    }
                },
            );
        }
    }

    unsafe fn begin(&self, totals: *mut u8, count: usize, fresh: bool) {
        for total in (0..count).map(|at| totals.cast::<A>().wrapping_add(at)) {
            let Some(initial) = self.1.as_ref().map(|make| make()) else { return };
            // SAFETY: the caller vouches for the total, which is read once and replaced.
            unsafe {
                total.write(if fresh { initial } else { (self.0.combine)(initial, total.read()) })
            };
        }
    }

    unsafe fn join(
        &self,
        totals: *mut u8,
        len: usize,
        TotalGroups { count, period, .. }: TotalGroups,
    ) {
        let totals = totals.cast::<A>();
        for block in 0..len / (count * period) {
            for lane in 0..period {
                // SAFETY: each total is read once, and a result takes the place of one that has been.
                unsafe {
                    let take = |group| totals.add((block * count + group) * period + lane).read();
                    let result =
                        (1..count).fold(take(0), |sum, group| (self.0.combine)(sum, take(group)));
                    totals.add(block * period + lane).write(result);
                }
            }
        }
    }
}
