//! Accessors against the views that they stand for.

use std::ptr;

use stridewise_access::{AccessError, Accessor, AccessorMut, Layout, View, ViewMut};
use stridewise_testkit::*;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// Calls `check` with layouts of one rank, and a buffer that holds its own offsets.
fn for_layouts<const RANK: usize>(mut check: impl FnMut(&Layout, &mut [isize], &mut Rng)) {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(150) {
        let most = if RANK > 5 { 3 } else { 5 };
        let shape = [0; RANK].map(|_| if rng.u8(..25) == 0 { 0 } else { rng.usize(1..most) });
        let layout = arrange(&shape, rng);
        check(&layout, &mut Vec::from_iter(0..buffer_len(&layout) as isize), rng);
    }
}

fn contents<const RANK: usize>(a: Accessor<'_, isize, RANK>) -> (Vec<usize>, Vec<isize>) {
    let indexed = coordinates(&a.shape()).into_iter().map(|at| a[at.try_into().unwrap()]);
    assert!(a.iter().copied().eq(indexed));
    assert!(View::from(a).iter().eq(a) && a.len() == a.iter().len());
    (a.shape().to_vec(), a.iter().copied().collect())
}

#[track_caller]
fn agree<const RANK: usize>(
    found: Result<Accessor<'_, isize, RANK>, AccessError>,
    expected: Result<Layout, stridewise_access::LayoutError>,
) {
    let expected = expected.map(|layout| (layout.shape().to_vec(), offsets(&layout)));
    assert_eq!(found.map(contents), expected.map_err(Into::into));
}

fn check_rank<const RANK: usize>() {
    for_layouts::<RANK>(|layout, buffer, rng| {
        let a = View::new(buffer, layout.clone()).unwrap().accessor::<RANK>().unwrap();
        check_iterator(|| a.iter().copied(), &offsets(layout));
        assert_eq!(
            allocated_by(|| _ = a.transpose().iter().rev().count() + a.iter().fold(0, |n, _| n + 1)),
            0
        );
        agree(
            Accessor::new(buffer, layout.offset() as usize, a.shape(), a.strides()),
            Ok(layout.clone()),
        );
        if let Some(last) = buffer.len().checked_sub(1) {
            assert!(
                Accessor::new(&buffer[..last], layout.offset() as usize, a.shape(), a.strides())
                    .is_err()
            );
        }

        let (axis, step) = (rng.isize(-1 - RANK as isize..=RANK as isize), rng.isize(-3..4));
        let (start, end) = (rng.usize(..3), rng.usize(..5));
        let mut order = std::array::from_fn(|axis| axis as isize);
        rng.shuffle(&mut order);
        agree(Ok(a.transpose()), Ok(layout.transpose()));
        agree(a.permute(order), layout.permute(order));
        agree(a.permute([axis; RANK]), layout.permute([axis; RANK]));
        agree(a.flip(axis), layout.flip(axis));
        agree(a.slice(axis, start..end), layout.slice(axis, start..end));
        agree(a.slice_step(axis, start.., step), layout.slice_step(axis, start.., step));
        agree(a.split_at(axis, end).map(|it| it.1), layout.split_at(axis, end).map(|it| it.1));

        let listed =
            |lane: stridewise_access::Lane<'_, isize>| Vec::from_iter(lane.iter().copied());
        match View::from(a).lanes(axis) {
            Ok(lanes) => check_iterator(
                || a.lanes(axis).unwrap().map(listed),
                &Vec::from_iter(lanes.map(listed)),
            ),
            Err(error) => assert_eq!(a.lanes(axis).unwrap_err(), error),
        }
    });
}

#[test]
fn the_algebra_and_the_iterators_are_a_views() {
    check_rank::<0>();
    check_rank::<1>();
    check_rank::<2>();
    check_rank::<4>();
    check_rank::<11>();
}

#[test]
fn selections_and_tads_lower_the_rank() {
    for_layouts::<3>(|layout, buffer, rng| {
        let a = View::new(buffer, layout.clone()).unwrap().accessor::<3>().unwrap();
        let (axis, index) = (rng.usize(..3), rng.usize(..4));
        agree(a.select(axis, index), layout.select(axis, index));
        agree(a.select(axis, -(index as i32)), layout.select(axis, -(index as i32)));
        let planes = (0..a.shape()[axis]).map(|index| contents(a.select(axis, index).unwrap()));
        let others = [(axis + 2) % 3, (axis + 1) % 3];
        check_iterator(|| a.tads(others).unwrap().map(contents), &Vec::from_iter(planes));
        assert!(a.tads([0_usize; 0]).unwrap().map(|one| one[[]]).eq(a.iter().copied()));
        assert!(a.tads([0, 1, 2]).unwrap().map(contents).eq([contents(a)]));
        assert!(a.tads([1, -2]).is_err() && a.tads([0, 1, 2, 3]).is_err());
    });
}

#[test]
fn mutable_pieces_reach_each_element_once() {
    for_layouts::<3>(|layout, buffer, rng| {
        let view = ViewMut::new(buffer, layout.clone()).unwrap();
        let (mut a, axis) = (AccessorMut::<_, 3>::try_from(view).unwrap(), rng.usize(..3));
        let add = |element: &mut isize| *element += 1000;
        a.iter_mut().collect::<Vec<_>>().into_iter().for_each(add);
        a.lanes_mut(axis).unwrap().collect::<Vec<_>>().into_iter().flatten().for_each(add);
        a.tads_mut([axis]).unwrap().collect::<Vec<_>>().into_iter().flatten().for_each(add);
        let mid = a.shape()[axis] / 2;
        let (first, second) = a.accessor_mut().split_at(axis, mid).unwrap();
        second.into_iter().chain(first).for_each(add);
        assert!(a.iter().map(|element| element - 4000).eq(offsets(layout)));
    });
}

#[test]
#[cfg(all(feature = "rayon", not(target_family = "wasm")))]
fn every_iterator_is_parallel() {
    use rayon::prelude::*;
    for_layouts::<3>(|layout, buffer, _| {
        let mut view = ViewMut::new(buffer, layout.clone()).unwrap();
        let mut a = view.accessor_mut::<3>().unwrap();
        let found: Vec<_> = a.accessor().into_par_iter().with_max_len(2).copied().collect();
        assert_eq!(found, offsets(layout));
        a.tads_mut([0, 2]).unwrap().into_par_iter().flatten_iter().for_each(|it| *it += 1);
        a.lanes_mut(1).unwrap().into_par_iter().flatten_iter().for_each(|it| *it += 1);
        assert!(a.iter().map(|element| element - 2).eq(found));
    });
}

#[test]
fn a_new_accessor_is_checked_without_overflow() {
    let data = [1, 2, 3];
    let vast = Accessor::new(&data, 0, [0, usize::MAX / 4, 4], [0; 3]).unwrap_err();
    assert_eq!(vast, AccessError::ShapeTooLarge { axis: 2, extent: 4 });
    for (first, stride) in [(0, isize::MAX), (0, isize::MIN), (usize::MAX, -1), (1, -1)] {
        let found = Accessor::new(&data, first, [3, 3], [stride; 2]);
        assert!(matches!(found, Err(AccessError::OutOfBounds { .. })), "{found:?}");
    }
    assert_eq!(
        Accessor::new(&data, usize::MAX, [5, 0], [isize::MIN; 2]).unwrap().iter().count(),
        0
    );
    assert!(ptr::eq(&Accessor::new(&data, 2, [9], [0]).unwrap()[[8]], &data[2]));
}
