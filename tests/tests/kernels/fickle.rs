//! Arguments of a user's own types, which answer differently each time that they are asked.

use std::{
    cell::Cell,
    iter,
    mem::MaybeUninit,
    ops::{Bound, RangeBounds},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use rayon::iter::{
    IndexedParallelIterator, IntoParallelIterator, ParallelIterator,
    plumbing::{Consumer, ProducerCallback, UnindexedConsumer},
};
use stridewise::{
    Index, Result,
    index::{Unraveller, ravel, unravel},
    prelude::*,
};

/// Far beyond every buffer here.
const FAR: usize = 1 << 14;

/// Gives its two answers in turn.
struct Fickle<T> {
    answers: [T; 2],
    asked: Cell<usize>,
}

impl<T> Fickle<T> {
    fn new(answers: [T; 2]) -> Self {
        Fickle { answers, asked: Cell::new(0) }
    }

    fn answer(&self) -> &T {
        &self.answers[self.asked.replace(self.asked.get() + 1) % 2]
    }
}

impl<T> AsRef<[T]> for Fickle<&[T]> {
    fn as_ref(&self) -> &[T] {
        self.answer()
    }
}

/// A start and an end.
struct Ends([Fickle<usize>; 2]);

impl RangeBounds<usize> for Ends {
    fn start_bound(&self) -> Bound<&usize> {
        Bound::Included(self.0[0].answer())
    }

    fn end_bound(&self) -> Bound<&usize> {
        Bound::Excluded(self.0[1].answer())
    }
}

/// In either order of the answers, `call` must act as if the first were the only one.
#[track_caller]
fn check<T>([good, bad]: [&[T]; 2], call: &dyn Fn(Fickle<&[T]>) -> Result<String>) {
    call(Fickle::new([good, good])).unwrap();
    for [first, second] in [[good, bad], [bad, good]] {
        let steady = call(Fickle::new([first, first]));
        assert_eq!(call(Fickle::new([first, second])), steady);
    }
}

macro_rules! check {
    ($good:expr, $bad:expr, |$list:ident| $($call:expr),+ $(,)?) => {
        $(check([&$good, &$bad], &|$list| Ok(format!("{:?}", $call)));)+
    };
}

fn table() -> Tensor<u8> {
    Tensor::from_vec(Vec::from_iter(0..12), [3, 4]).unwrap()
}

#[test]
fn layouts_and_indices_read_each_list_once() {
    let layout = table().layout().clone();
    check!(
        [3, 4],
        [FAR, 2, FAR],
        |shape| Layout::new(shape, [4, 1], 0)?,
        Layout::row_major(shape)?,
        Layout::column_major(shape)?,
        Layout::with_axis_order(shape, [1, 0])?,
        Layout::padded(shape, [8])?,
        Layout::from_byte_strides(shape, [8, 2], 0, 2)?,
        Shape::common([shape])?,
        ravel(shape, [1, 2])?,
        unravel(shape, 7)?,
        Unraveller::new(shape)?,
    );
    check!(
        [4, 1],
        [isize::MAX, -2],
        |strides| Layout::new([3, 4], strides, 0)?,
        Layout::from_byte_strides([3, 4], strides, 0, 1)?,
    );
    check!([8], [1], |pitches| Layout::padded([3, 4], pitches)?);
    check!(
        [1, 2],
        [FAR, FAR],
        |coords| layout.offset_of(coords)?,
        ravel([3, 4], coords)?,
        Index::from_coords(&layout, coords)?,
    );
}

#[test]
fn views_read_each_list_once() {
    let data = table().into_vec();
    check!(
        [3, 4],
        [FAR, FAR],
        |shape| View::row_major(&data, shape)?,
        View::column_major(&data, shape)?,
        ViewMut::row_major(&mut data.clone(), shape)?,
        ViewMut::column_major(&mut data.clone(), shape)?,
        Tensor::from_vec(data.clone(), shape)?,
        table().broadcast_to(shape)?,
    );
    check!(
        [3, 4],
        [50, 2, 7],
        |shape| Tensor::full(shape, 7)?,
        Tensor::from_fn(shape, |at| at[0])?,
    );
    check!(
        [2, 3],
        [FAR, FAR],
        |list| table().get(list),
        table().view_mut().get_mut(list),
        Vec::from_iter(table().chunks(list)?),
        Vec::from_iter(table().chunks_mut(list)?),
        Vec::from_iter(table().view_mut().chunks_mut(list)?),
    );
    check!([1, 2], [FAR, FAR], |sizes| table().view_mut().split(0, sizes)?);
    check!([0..2, 1..3], [0..FAR, 1..FAR], |ranges| table().view_mut().slice_box(ranges)?);
    check!(
        [("c", 2)],
        [("c", FAR)],
        |sizes| table().view_mut().rearrange("a (b c) -> c a b", sizes)?,
        table().rearranged("a (b c) -> c a b", sizes)?,
    );
}

#[test]
fn kernels_read_each_list_once() {
    // A scratch panel's worth, so that a wrong shape would reach far outside.
    check!([60, 50], [600, 500], |shape| {
        let mut buffer = Vec::from_iter(0..3000_u32);
        permute_in_place(&mut buffer, shape, [1, 0], Threads::ONE)?.to_tensor()?.into_vec()
    });
    let moved = |ranges: Fickle<&[_]>, corner: Fickle<&[_]>| -> Result<_> {
        let mut table = table();
        table.copy_within(ranges, corner)?;
        Ok(table)
    };
    check!([0..2, 0..2], [0..FAR, 0..FAR], |ranges| moved(ranges, Fickle::new([&[1, 1]; 2]))?);
    check!([1, 1], [FAR, FAR], |corner| moved(Fickle::new([&[0..2, 0..2]; 2]), corner)?);
    check!(
        [2, 1],
        [9, 5, 7],
        |counts| table().tile(counts)?,
        table().tile_into(counts, &mut vec![0; 24])?,
    );
    let padded = Layout::row_major([4, 6]).unwrap();
    check!(
        [(1, 0), (0, 2)],
        [(50, 50), (50, 50)],
        |widths| table().pad(widths, PadMode::Wrap)?,
        table().pad_into(widths, PadMode::Wrap, &mut vec![0; 24])?,
        PadPlan::new(table().layout(), widths, &padded, 1)?.run(
            table(),
            PadMode::Wrap,
            &mut vec![0; 24],
            Threads::ONE
        )?,
    );
    check!(
        [0.5],
        [1e9, -1e9, f64::NAN],
        |qs| table().quantiles(0, qs)?,
        table().quantiles_into(0, qs, &mut vec![0.0; 4])?,
        SortPlan::new(table().layout(), 0, 1)?.quantiles(
            table(),
            qs,
            &mut vec![0.0; 4],
            Threads::ONE
        )?,
    );
}

#[test]
fn each_end_of_a_range_is_read_once() -> Result<()> {
    let ends = || Ends([Fickle::new([1, FAR]), Fickle::new([3, 2 * FAR])]);
    let table = table();
    let (view, accessor, expected) = (table.view(), table.accessor::<2>()?, table.slice(1, 1..3)?);
    assert_eq!(view.slice(1, ends())?, expected);
    assert_eq!(view.slice_each((.., ends()))?, expected);
    assert_eq!(view.slice_step(1, ends(), -1)?, expected.flip(1)?);
    assert_eq!(View::from(accessor.slice(1, ends())?), expected);
    assert_eq!(View::from(accessor.slice_step(1, ends(), -1)?), expected.flip(1)?);
    Ok(())
}

/// Claims a length that it need not have.
struct Claiming<I>(usize, I);

impl<I: Iterator> Iterator for Claiming<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.1.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0, Some(self.0))
    }
}

impl<I: IndexedParallelIterator> ParallelIterator for Claiming<I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        self.1.drive(consumer)
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for Claiming<I> {
    fn len(&self) -> usize {
        self.0
    }

    fn drive<C: Consumer<I::Item>>(self, consumer: C) -> C::Result {
        self.1.drive(consumer)
    }

    fn with_producer<CB: ProducerCallback<I::Item>>(self, callback: CB) -> CB::Output {
        self.1.with_producer(callback)
    }
}

#[test]
fn no_iterator_is_taken_at_its_word() -> Result<()> {
    let table = table();
    let turned = table.transpose().to_tensor()?;
    for claim in [0, 1, 2, 9, 100] {
        let list = |items: [usize; 2]| Claiming(claim, items.into_iter());
        assert_eq!(table.permute(list([1, 0]))?, turned.view());
        assert_eq!(table.reshape(list([2, 6]))?.shape(), [2, 6]);
        assert_eq!(table.roll(list([1, 1]).zip([1, 2]))?, table.roll([(1, 3)])?);
        let mut buffer = table.clone().into_vec();
        assert_eq!(
            permute_in_place(&mut buffer, [3, 4], list([1, 0]), Threads::ONE)?,
            turned.view()
        );
    }
    assert!(table.permute(iter::repeat(0)).is_err() && table.reshape(iter::repeat(1)).is_err());
    assert!(permute_in_place(&mut [0; 4], [2, 2], iter::repeat(0), Threads::ONE).is_err());

    // Handing back memory that was not all written would be the fault.
    let mut room = vec![MaybeUninit::<usize>::uninit(); 100];
    for len in [0, 99, 101] {
        assert!((&mut room).fill_from(Claiming(100, 0..len)).is_err());
    }
    let items = |len| Claiming(100, (0..len).into_par_iter().with_min_len(100));
    assert!((&mut room).par_fill_from(items(99)).is_err());
    assert!((&mut room).par_fill_from(items(FAR))?.iter().copied().eq(0..100));
    Ok(())
}

/// Each clone is a new number, and owns memory for the sanitizer to watch.
struct Ticket<'c>(Box<usize>, &'c AtomicUsize);

impl Clone for Ticket<'_> {
    fn clone(&self) -> Self {
        Ticket(Box::new(self.1.fetch_add(1, Relaxed)), self.1)
    }
}

#[test]
fn every_clone_reaches_one_place() -> Result<()> {
    let next = AtomicUsize::new(0);
    let assert_are_the_last = |tickets: &Tensor<Ticket<'_>>| {
        let mut numbers = Vec::from_iter(tickets.iter().map(|ticket| *ticket.0));
        numbers.sort_unstable();
        let end = next.load(Relaxed);
        assert_eq!(numbers, Vec::from_iter(end - tickets.len()..end));
    };
    let mut tickets = Tensor::full([19, 23], Ticket(Box::new(0), &next))?;
    tickets.fill(Ticket(Box::new(0), &next));
    assert_are_the_last(&tickets);
    assert_are_the_last(&tickets.transpose().to_tensor_cloned()?);
    Ok(())
}
