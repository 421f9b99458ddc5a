//! Each operation's law, checked at every index.

use std::collections::HashSet;

use proptest::prelude::*;
use stridewise_layout::{Layout, LayoutError, Overlap};
use stridewise_testkit::{Rng, any_layout, config, coordinates, offsets};

/// Checks that `result[index]` is `source[law(index)]` everywhere.
fn check(result: &Layout, shape: &[usize], source: &Layout, law: impl Fn(&mut Vec<usize>)) {
    assert_eq!((result.shape(), result.len()), (shape, shape.iter().product()));
    for mut index in coordinates(shape) {
        let found = result.offset_of(&index).unwrap();
        law(&mut index);
        assert_eq!(found, source.offset_of(&index).unwrap(), "{result} from {source}");
    }
}

fn with(shape: &[usize], change: impl FnOnce(&mut Vec<usize>)) -> Vec<usize> {
    let mut shape = shape.to_vec();
    change(&mut shape);
    shape
}

fn layout_and_axis() -> impl Strategy<Value = (Layout, usize)> {
    let ranked = any_layout().prop_filter("has an axis", |layout| layout.rank() > 0);
    ranked.prop_flat_map(|layout| (Just(layout.clone()), 0..layout.rank()))
}

fn verdict(overlaps: bool) -> Overlap {
    if overlaps { Overlap::Yes } else { Overlap::No }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn permute_and_transpose(layout in any_layout(), seed: u64) {
        let mut order: Vec<usize> = (0..layout.rank()).collect();
        Rng::with_seed(seed).shuffle(&mut order);
        let shape: Vec<_> = order.iter().map(|&axis| layout.shape()[axis]).collect();
        check(&layout.permute(&order)?, &shape, &layout, |index| {
            index.clone().into_iter().zip(&order).for_each(|(at, &axis)| index[axis] = at);
        });
        check(&layout.transpose(), &with(layout.shape(), |it| it.reverse()), &layout, |it| it.reverse());
    }

    #[test]
    fn slice_with_step((layout, axis) in layout_and_axis(), ends in [0..6_usize, 0..6], step in -3..4_isize) {
        let sliced = layout.slice_step(axis, ends[0]..ends[1], step);
        if step == 0 || ends[0] > ends[1] || ends[1] > layout.shape()[axis] {
            prop_assert!(sliced.is_err());
            return Ok(());
        }
        let range = with(&Vec::from_iter(ends[0]..ends[1]), |it| if step < 0 { it.reverse() });
        let kept: Vec<_> = range.into_iter().step_by(step.unsigned_abs()).collect();
        check(&sliced?, &with(layout.shape(), |it| it[axis] = kept.len()), &layout, |it| it[axis] = kept[it[axis]]);
    }

    #[test]
    fn flip_select_insert_and_split((layout, axis) in layout_and_axis(), at in 0..4_usize) {
        let (shape, extent) = (layout.shape(), layout.shape()[axis]);
        let from_end = axis as isize - layout.rank() as isize;
        check(&layout.flip(from_end)?, shape, &layout, |it| it[axis] = extent - 1 - it[axis]);
        check(&layout.swap_axes(0, axis)?, &with(shape, |it| it.swap(0, axis)), &layout, |it| it.swap(0, axis));
        let inserted = layout.insert_axis(axis)?;
        check(&inserted, &with(shape, |it| it.insert(axis, 1)), &layout, |it| _ = it.remove(axis));
        prop_assert_eq!(&inserted.remove_axis(axis)?, &layout);
        match layout.select(axis, at) {
            Ok(selected) => check(&selected, &with(shape, |it| _ = it.remove(axis)), &layout, |it| it.insert(axis, at)),
            Err(_) => prop_assert!(at >= extent),
        }
        let from_front = extent.checked_sub(at + 1).map(|index| layout.select(axis, index).unwrap());
        prop_assert_eq!(layout.select(axis, -1 - at as i64).ok(), from_front);
        let Ok((front, back)) = layout.split_at(axis, at) else {
            prop_assert!(at > extent);
            return Ok(());
        };
        check(&front, &with(shape, |it| it[axis] = at), &layout, |_| {});
        check(&back, &with(shape, |it| it[axis] -= at), &layout, |it| it[axis] += at);
        prop_assert_eq!(layout.split(axis, [at, extent - at])?, [front, back]);
    }

    #[test]
    fn box_and_broadcast(layout in any_layout()) {
        let ranges: Vec<_> = layout.shape().iter().map(|&extent| extent / 2..extent).collect();
        let shape: Vec<_> = ranges.iter().map(|range| range.len()).collect();
        check(&layout.slice_box(&ranges)?, &shape, &layout, |index| {
            index.iter_mut().zip(&ranges).for_each(|(at, range)| *at += range.start);
        });
        let stretched = layout.shape().iter().map(|&extent| if extent == 1 { 2 } else { extent });
        let shape: Vec<_> = [2].into_iter().chain(stretched).collect();
        check(&layout.broadcast_to(&shape)?, &shape, &layout, |index| {
            index.remove(0);
            index.iter_mut().zip(layout.shape()).for_each(|(at, extent)| *at %= extent);
        });
    }

    #[test]
    fn windows((layout, axis) in layout_and_axis(), size in 0..4_usize, step in 1..4_usize) {
        let Some(room) = layout.shape()[axis].checked_sub(size) else {
            prop_assert!(layout.windows(axis, size, step).is_err());
            return Ok(());
        };
        let shape = with(layout.shape(), |it| { it[axis] = room / step + 1; it.push(size) });
        check(&layout.windows(axis, size, step)?, &shape, &layout, |it| it[axis] = it[axis] * step + it.pop().unwrap());
    }

    #[test]
    fn diagonal((layout, axis) in layout_and_axis(), shift in -5..6_isize) {
        if axis == 0 {
            prop_assert_eq!(layout.diagonal(0, 0, shift), Err(LayoutError::RepeatedAxis { axis }));
            return Ok(());
        }
        let pairs = coordinates(&[layout.shape()[0], layout.shape()[axis]]);
        let pairs: Vec<_> = pairs.into_iter().filter(|it| it[1] as isize - it[0] as isize == shift).collect();
        let shape = with(layout.shape(), |it| { it.remove(axis); it.remove(0); it.push(pairs.len()) });
        check(&layout.diagonal(0, axis, shift)?, &shape, &layout, |index| {
            let pair = &pairs[index.pop().unwrap()];
            index.insert(0, pair[0]);
            index.insert(axis, pair[1]);
        });
    }

    #[test]
    fn reshape_succeeds_exactly_when_some_strides_would_do(layout in any_layout(), seed: u64) {
        let (mut rng, mut shape, mut left) = (Rng::with_seed(seed), vec![], layout.len());
        for _ in 0..3 {
            let extent = (1..=rng.usize(1..9)).rfind(|extent| left % extent == 0).unwrap();
            shape.push(extent);
            left /= extent;
        }
        let inferred: Vec<_> = shape.iter().map(|&extent| extent as isize).chain([-1]).collect();
        shape.push(left);
        let all = offsets(&layout);
        let unit_step = |&stride: &isize| all.get(stride as usize).map_or(0, |next| next - all[0]);
        let strides: Vec<_> = Layout::row_major(&shape)?.strides().iter().map(unit_step).collect();
        let possible = offsets(&Layout::new(&shape, strides, layout.offset())?) == all;
        match layout.reshape(&inferred) {
            Ok(reshaped) => prop_assert_eq!((reshaped.shape(), offsets(&reshaped)), (&shape[..], all)),
            Err(_) => prop_assert!(!possible),
        }
    }

    #[test]
    fn density_follows_the_offsets(layout in any_layout()) {
        let all = offsets(&layout);
        let steps = |all: &[isize]| all.windows(2).map(|it| it[1] - it[0]).collect::<HashSet<_>>();
        let step = (steps(&all).len() < 2).then(|| steps(&all).into_iter().next().unwrap_or(1));
        prop_assert_eq!(layout.single_step(), step);
        prop_assert_eq!(layout.is_row_major(), step == Some(1));
        prop_assert_eq!(layout.is_column_major(), steps(&offsets(&layout.transpose())).iter().all(|&it| it == 1));
        prop_assert_eq!(layout.span(), all.iter().min().zip(all.iter().max()).map(|(&low, &high)| low..=high));
        prop_assert_eq!(layout.coalesce().rank() <= 1, step.is_some());
        prop_assert_eq!(&offsets(&layout.coalesce()), &all);
        prop_assert_eq!(&offsets(&layout.canonical()), &all);
    }

    #[test]
    fn overlap_is_exact(layout in any_layout(), other in any_layout(), shift in -30..30_isize) {
        let other = other.with_offset(other.offset() + shift)?;
        let reached: HashSet<_> = offsets(&layout).into_iter().collect();
        prop_assert_eq!(layout.self_overlap(), verdict(reached.len() < layout.len()));
        prop_assert_eq!(layout.overlap(&other), verdict(offsets(&other).iter().any(|it| reached.contains(it))));
    }

    #[test]
    fn sparse_self_overlap_is_exact(shape in [2..6_usize, 2..6, 2..6], strides in [-90..90_isize, -90..90, -90..90]) {
        let layout = Layout::new(shape, strides, 0)?;
        let reached: HashSet<_> = offsets(&layout).into_iter().collect();
        prop_assert_eq!(layout.self_overlap(), verdict(reached.len() < layout.len()));
    }

    #[test]
    fn notation_round_trips(layout in any_layout(), offset in -99..99_isize) {
        let layout = layout.with_offset(offset)?;
        prop_assert_eq!(layout.to_string().parse::<Layout>()?, layout);
    }
}
