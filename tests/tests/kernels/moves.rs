use std::{
    fmt::Debug,
    mem::MaybeUninit,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use bytemuck::Pod;
use stridewise::{Result, kernels::Integer, prelude::*};
use stridewise_testkit::{Rng, affordable, allocated_by, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

trait Element: Pod + Debug + Send + Sync {}
impl<T: Pod + Debug + Send + Sync> Element for T {}

/// `value` at each index of `shape`, in logical order.
fn tabulate<T>(shape: &[usize], mut value: impl FnMut(&[usize]) -> T) -> Vec<T> {
    let mut coords = vec![0; shape.len()];
    let at = |mut position: usize| {
        for (coord, extent) in coords.iter_mut().zip(shape).rev() {
            (*coord, position) = (position % extent, position / extent);
        }
        value(&coords)
    };
    (0..shape.iter().product()).map(at).collect()
}

/// The logical position of `coords`, broadcasting extents of 1.
fn position(shape: &[usize], coords: impl IntoIterator<Item = usize>) -> usize {
    shape.iter().zip(coords).fold(0, |outer, (extent, coord)| outer * extent + coord % extent)
}

fn replaced(list: &[usize], axis: usize, entries: &[usize]) -> Vec<usize> {
    [&list[..axis], entries, &list[axis + 1..]].concat()
}

/// Half the inputs are row-major, which the fastest paths need.
fn input<T: Element>(
    shape: &[usize],
    rng: &mut Rng,
    mut value: impl FnMut(&mut Rng) -> T,
) -> Strided<T> {
    if rng.bool() {
        return Strided::input(shape, rng, value);
    }
    let mut input = Strided::with_layout(&Layout::row_major(shape).unwrap(), rng);
    input.fill(|| value(rng));
    input
}

/// A shape that has an axis, and one of its axes.
fn shape_and_axis<T>(rng: &mut Rng) -> (Vec<usize>, usize) {
    let most = [200, 3000, 12_000][rng.usize(..3)] / size_of::<T>().isqrt();
    let mut shape = random_shape(rng, most);
    if shape.is_empty() {
        shape.push(1);
    }
    let axis = rng.usize(..shape.len());
    (shape, axis)
}

/// Runs `$run` into a strided output under every setting, plainly and through a transform.
macro_rules! check_outputs {
    ($shape:expr, $expected:expr, $rng:expr, $context:expr, |$setting:pat_param, $output:ident| $run:expr) => {{
        let mut output = Strided::<T>::output($shape, $rng);
        for setting in settings() {
            let context = format!("{} to {} on {}", $context, output.layout, setting.machine);
            let ($setting, $output) = (setting, output.view_mut());
            $run.unwrap();
            assert_same_bits(&output.take(), $expected, &context);

            let calls = AtomicUsize::new(0);
            let $output = output.view_mut().transform(counting(&calls));
            $run.unwrap();
            assert_same_bits(&output.take(), $expected, format!("transformed {context}"));
            assert_eq!(calls.into_inner(), $expected.len(), "{context}");
        }
    }};
}

/// One closure type for all the tests, so that each transformed output is compiled once.
fn counting<T>(calls: &AtomicUsize) -> impl Fn(T) -> T + Sync {
    move |value| {
        calls.fetch_add(1, Relaxed);
        value
    }
}

/// Calls a test with each element type, and a seeded generator.
macro_rules! each_width {
    ($test:ident, $rounds:expr) => {{
        let rng = &mut Rng::with_seed(seed());
        for _ in 0..rounds($rounds) {
            $test::<u8>(rng);
            $test::<[u8; 3]>(rng);
            $test::<f32>(rng);
            $test::<u64>(rng);
            if rng.u8(..4) == 0 {
                $test::<[u16; 150]>(rng);
            }
        }
    }};
}

/// Indices of both signs, and what they mean.
fn indices_for(shape: &[usize], extent: usize, rng: &mut Rng) -> (Strided<i32>, Vec<usize>) {
    let extent = extent as i32;
    let indices = input(shape, rng, |rng| rng.i32(-extent..extent.max(1)));
    let meant = indices.values().iter().map(|index| index.rem_euclid(extent) as usize).collect();
    (indices, meant)
}

fn random_take<T: Element>(rng: &mut Rng) {
    let (shape, axis) = shape_and_axis::<T>(rng);
    let mut index_shape = random_shape(rng, 2 * shape[axis] + 3);
    if shape[axis] == 0 {
        index_shape.push(0);
    }
    let (source, rank) = (input::<T>(&shape, rng, random_bits), index_shape.len());
    let ((indices, meant), values) = (indices_for(&index_shape, shape[axis], rng), source.values());
    let result = replaced(&shape, axis, &index_shape);
    let expected = tabulate(&result, |at| {
        let index = meant[position(&index_shape, at[axis..].iter().copied())];
        values[position(&shape, [&at[..axis], &[index], &at[axis + rank..]].concat())]
    });
    let (view, by) = (source.view(), indices.view());
    let context = format!("take {} along {axis} of {}", indices.layout, source.layout);
    check_outputs!(&result, &expected, rng, context, |Setting { machine, threads }, output| {
        view.with_machine(machine).with_threads(threads).take_into(axis, &by, output)
    });
}

#[test]
fn take_of_any_layouts() {
    each_width!(random_take, 80);
}

/// `shape` with some extents 1, and another extent along `axis`.
fn thinned(shape: &[usize], axis: usize, extent: usize, rng: &mut Rng) -> Vec<usize> {
    let thin: Vec<_> = shape.iter().map(|&it| if rng.u8(..4) == 0 { 1 } else { it }).collect();
    replaced(&thin, axis, &[extent])
}

fn lane_len(extent: usize, rng: &mut Rng) -> usize {
    if extent == 0 { 0 } else { rng.usize(..2 * extent + 2) }
}

fn random_take_along_axis<T: Element>(rng: &mut Rng) {
    let (whole, axis) = shape_and_axis::<T>(rng);
    let shape = thinned(&whole, axis, whole[axis], rng);
    let index_shape = thinned(&whole, axis, lane_len(whole[axis], rng), rng);
    let source = input::<T>(&shape, rng, random_bits);
    let ((indices, meant), values) = (indices_for(&index_shape, shape[axis], rng), source.values());
    let extent = |at: usize| if at == axis || shape[at] == 1 { index_shape[at] } else { shape[at] };
    let result: Vec<usize> = (0..shape.len()).map(extent).collect();
    let expected = tabulate(&result, |at| {
        let index = meant[position(&index_shape, at.iter().copied())];
        values[position(&shape, replaced(at, axis, &[index]))]
    });
    let (view, by) = (source.view(), indices.view());
    let context = format!("elements {} along {axis} of {}", indices.layout, source.layout);
    check_outputs!(&result, &expected, rng, context, |Setting { machine, threads }, output| {
        view.with_machine(machine).with_threads(threads).take_along_axis_into(axis, &by, output)
    });
}

#[test]
fn take_along_axis_of_any_layouts() {
    each_width!(random_take_along_axis, 60);
}

/// Checks `scatter` against `combine` applied in logical order.
fn check_scatter<T: Element>(
    rng: &mut Rng,
    value: fn(&mut Rng) -> T,
    combine: fn(T, T) -> T,
    scatter: impl Fn(&ScatterPlan, ViewMut<'_, T>, View<'_, i32>, View<'_, T>, Threads<'_>),
) {
    let (shape, axis) = shape_and_axis::<T>(rng);
    let len = lane_len(shape[axis], rng);
    let (index_shape, value_shape) =
        (thinned(&shape, axis, len, rng), thinned(&shape, axis, len, rng));
    let (indices, meant) = indices_for(&index_shape, shape[axis], rng);
    let (source, before) = (input(&value_shape, rng, value), tabulate(&shape, |_| value(rng)));
    let (values, mut expected) = (source.values(), before.clone());
    tabulate(&replaced(&shape, axis, &[len]), |at| {
        let index = meant[position(&index_shape, at.iter().copied())];
        let place = &mut expected[position(&shape, replaced(at, axis, &[index]))];
        *place = combine(*place, values[position(&value_shape, at.iter().copied())]);
    });
    let mut target = Strided::output(&shape, rng);
    let (by, from, width) = (&indices.layout, &source.layout, size_of::<T>());
    for Setting { machine, threads } in settings() {
        let plan =
            ScatterPlan::for_machine(&target.layout, axis, by, from, width, machine).unwrap();
        let mut before = before.iter();
        target.fill(|| *before.next().unwrap());
        scatter(&plan, target.view_mut(), indices.view(), source.view(), threads);
        assert_same_bits(&target.take(), &expected, format!("{plan:?} on {machine}"));
    }
}

fn random_scatter<T: Element>(rng: &mut Rng) {
    check_scatter::<T>(
        rng,
        random_bits,
        |_, new| new,
        |plan, target, indices, values, threads| {
            plan.run(target, indices, values, threads).unwrap()
        },
    );
}

#[test]
fn the_last_repeat_of_a_scatter_wins() {
    each_width!(random_scatter, 50);
}

#[test]
fn a_closure_combines_in_logical_order() {
    let rng = &mut Rng::with_seed(seed());
    let hash = |old: u8, new: u8| old.wrapping_mul(3).wrapping_add(new);
    for _ in 0..rounds(100) {
        check_scatter(rng, random_bits, hash, |plan, target, indices, values, threads| {
            plan.run_with(target, indices, values, hash, threads).unwrap()
        });
    }
}

fn random_join<T: Element>(rng: &mut Rng) {
    let ((shape, axis), stacks) = (shape_and_axis::<T>(rng), rng.u8(..3) == 0);
    let count = if stacks { shape[axis].clamp(1, 40) } else { rng.usize(1..5) };
    let dense = rng.bool();
    let part = |_| {
        let extent = if stacks { vec![] } else { vec![rng.usize(..=shape[axis] + 1)] };
        let shape = replaced(&shape, axis, &extent);
        let mut part = match dense {
            true => Strided::<T>::with_layout(&Layout::row_major(shape).unwrap(), rng),
            false => Strided::output(&shape, rng),
        };
        part.fill(|| random_bits(rng));
        part
    };
    let parts: Vec<_> = (0..count).map(part).collect();
    let values: Vec<_> = parts.iter().map(Strided::values).collect();
    let extent = |part: usize| if stacks { 1 } else { parts[part].layout.shape()[axis] };
    let owners: Vec<_> =
        (0..count).flat_map(|part| (0..extent(part)).map(move |index| (part, index))).collect();
    let result = replaced(&shape, axis, &[owners.len()]);
    let expected = tabulate(&result, |at| {
        let (part, index) = owners[at[axis]];
        values[part]
            [position(&replaced(&shape, axis, &[extent(part)]), replaced(at, axis, &[index]))]
    });
    let views: Vec<_> = parts.iter().map(Strided::view).collect();
    let layouts: Vec<_> = parts.iter().map(|part| part.layout.to_string()).collect();
    let context = format!("join of {layouts:?} along {axis}");
    check_outputs!(&result, &expected, rng, context, |Setting { machine, threads }, output| {
        let inputs: Vec<_> =
            views.iter().map(|view| view.with_machine(machine).with_threads(threads)).collect();
        if stacks {
            stack_into(axis, &inputs, output)
        } else {
            concatenate_into(axis, &inputs, output)
        }
    });
}

#[test]
fn joins_of_any_layouts() {
    each_width!(random_join, 80);
}

/// Where a position of a padded axis comes from, found by folding it back one length at a time.
fn padded_from<T>(mut at: isize, extent: isize, mode: PadMode<T>) -> Option<usize> {
    while !(0..extent).contains(&at) {
        at = match mode {
            PadMode::Wrap => at - at.signum() * extent,
            PadMode::Reflect if extent > 1 => {
                if at < 0 {
                    -at
                } else {
                    2 * (extent - 1) - at
                }
            }
            PadMode::Symmetric => {
                if at < 0 {
                    -1 - at
                } else {
                    2 * extent - 1 - at
                }
            }
            PadMode::Reflect | PadMode::Edge => at.clamp(0, extent - 1),
            _ => return None,
        };
    }
    Some(at as usize)
}

fn random_pad<T: Element>(rng: &mut Rng) {
    let (shape, long_axis) = shape_and_axis::<T>(rng);
    let mut growth = 1;
    let mut pad_axis = |(axis, &extent): (usize, &usize)| {
        let most = if axis == long_axis && rng.bool() { 2 * extent + 9 } else { 2 };
        let (before, after) = (rng.usize(..=most), rng.usize(..=most));
        if growth > 8 || rng.u8(..3) == 0 {
            return (0, 0);
        }
        growth *= (before + extent + after).div_ceil(extent.max(1));
        (before, after)
    };
    let widths: Vec<_> = shape.iter().enumerate().map(&mut pad_axis).collect();
    let (source, constant) = (input::<T>(&shape, rng, random_bits), random_bits(rng));
    let modes = [
        PadMode::Constant(constant),
        PadMode::Edge,
        PadMode::Reflect,
        PadMode::Wrap,
        PadMode::Symmetric,
    ];
    let (mode, values) =
        (modes[if shape.contains(&0) { 0 } else { rng.usize(..5) }], source.values());
    let result: Vec<_> =
        shape.iter().zip(&widths).map(|(extent, it)| it.0 + extent + it.1).collect();
    let expected = tabulate(&result, |at| {
        let from = |axis: usize| {
            padded_from(at[axis] as isize - widths[axis].0 as isize, shape[axis] as isize, mode)
        };
        let coords: Option<Vec<_>> = (0..at.len()).map(from).collect();
        coords.map_or(constant, |coords| values[position(&shape, coords)])
    });
    let (view, context) = (source.view(), format!("{mode:?} {widths:?} around {}", source.layout));
    check_outputs!(&result, &expected, rng, context, |Setting { machine, threads }, output| {
        view.with_machine(machine).with_threads(threads).pad_into(&widths, mode, output)
    });
}

#[test]
fn pads_of_any_layouts() {
    each_width!(random_pad, 100);
}

/// Every length around the sizes at which a piece is copied in another way.
#[test]
fn rows_of_every_length() {
    type T = u8;
    let rng = &mut Rng::with_seed(seed());
    for len in (1..70)
        .chain(126..131)
        .chain(254..258)
        .chain(2047..2051)
        .chain([641, 2177, 4097, 17_000])
        .take(affordable(87))
    {
        let mut source = Strided::<T>::with_layout(&Layout::row_major([5, len]).unwrap(), rng);
        source.fill(|| rng.u8(..));
        let (view, values, picks) = (source.view(), source.values(), [4, 0, 0, 3, 1, 4, 2]);
        let expected = tabulate(&[7, len], |at| values[picks[at[0]] as usize * len + at[1]]);
        check_outputs!(
            &[7, len],
            &expected,
            rng,
            "take",
            |Setting { machine, threads }, output| {
                view.with_machine(machine).with_threads(threads).take_into(
                    0,
                    &View::from(&picks),
                    output,
                )
            }
        );
        let expected = tabulate(&[5, 2 * len], |at| values[at[0] * len + at[1] % len]);
        check_outputs!(
            &[5, 2 * len],
            &expected,
            rng,
            "join",
            |Setting { machine, threads }, output| {
                concatenate_into(1, &[view.with_machine(machine).with_threads(threads); 2], output)
            }
        );
    }
}

#[test]
fn plans_run_on_other_offsets_and_refuse_other_operands() -> Result<()> {
    let data: Vec<u8> = (0..12).collect();
    let (whole, dense) = (View::row_major(&data, [2, 2, 3])?, Layout::row_major);
    let (a, b, picks) = (whole.select(0, 0)?, whole.select(0, 1)?, View::from(&[2, -3]));
    let lanes = picks.insert_axis(1)?;
    let take = TakePlan::new(a.layout(), 1, picks.layout(), &dense(&[2, 2][..])?, 1)?;
    let along = TakePlan::along_axis(a.layout(), 1, lanes.layout(), &dense(&[2, 1])?, 1)?;
    let join = ConcatenatePlan::new(&[a.layout(); 2], 0, &dense(&[4, 3])?, 1)?;
    let pile = ConcatenatePlan::stack(&[a.layout(); 2], -1, &dense(&[2, 3, 2])?, 1)?;
    let pad = PadPlan::new(a.layout(), [(0, 0), (1, 2)], &dense(&[2, 6])?, 1)?;
    let (mut out, one, both) = ([0; 12], Threads::ONE, [b.clone(), a.clone()]);
    assert_eq!(take.run(&b, &picks, &mut out[..4], one)?, [8, 6, 11, 9]);
    assert_eq!(along.run(&b, &lanes, &mut out[..2], one)?, [8, 9]);
    assert_eq!(join.run(&both, &mut out, one)?, [6, 7, 8, 9, 10, 11, 0, 1, 2, 3, 4, 5]);
    assert_eq!(pile.run(&both, &mut out, one)?, [6, 0, 7, 1, 8, 2, 9, 3, 10, 4, 11, 5]);
    assert_eq!(
        pad.run(&b, PadMode::Wrap, &mut out, one)?,
        [8, 6, 7, 8, 6, 7, 11, 9, 10, 11, 9, 10]
    );
    let allocated = allocated_by(|| {
        take.run(&b, &picks, &mut out[..4], one).unwrap();
        join.run(&both, &mut out, one).unwrap();
        pad.run(&b, PadMode::Edge, &mut out, one).unwrap();
    });
    assert_eq!(allocated, 0);

    let (flipped, mut out) = (b.flip(1)?, [0; 12]);
    let wide = View::row_major(&[0_u64; 6], [2, 3])?;
    let scatter = ScatterPlan::new(&dense(&[2, 3])?, 1, lanes.layout(), lanes.layout(), 1)?;
    let mut target = Tensor::full([2, 3], 0)?;
    let refusals = [
        take.run(&flipped, &picks, &mut out[..4], one).err(),
        take.run(&b, picks.flip(0)?, &mut out[..4], one).err(),
        take.run(&wide, &picks, &mut [0; 4][..], one).err(),
        join.run(&both[..1], &mut out, one).err(),
        join.run(&[b.clone(), flipped.clone()], &mut out, one).err(),
        pad.run(&flipped, PadMode::Edge, &mut out, one).err(),
        pad.run(&b, PadMode::Edge, ViewMut::row_major(&mut out, [2, 6])?.flip(0)?, one).err(),
        scatter.run(&mut target, &lanes, &b, one).err(),
    ];
    for refusal in refusals {
        assert!(refusal.unwrap().to_string().starts_with("the plan is for"));
    }
    assert_eq!((out, target.as_slice()), ([0; 12], &[0; 6][..]));
    Ok(())
}

#[test]
fn tiled_plans_follow_their_machine() -> Result<()> {
    let table = Tensor::from_vec((0..1200_u64).collect(), [30, 40])?;
    let (turned, widths) = (table.view().transpose(), [(1, 0), (0, 2)]);
    let (padded, joined) = (turned.pad(widths, PadMode::Reflect)?, concatenate(1, &[&turned; 2])?);
    // Not every processor streams, but any can plan for one that does.
    let machine = Machine::host().with_simd(SimdLevel::Avx2).with_caches(0, 0);
    let pad = PadPlan::for_machine(turned.layout(), widths, padded.layout(), 8, machine)?;
    let join = ConcatenatePlan::for_machine(&[turned.layout(); 2], 1, joined.layout(), 8, machine)?;
    for text in [pad.to_string(), join.to_string()] {
        assert!(text.contains("tiles") && text.ends_with("streamed"), "{text}");
    }
    let mut out = vec![0; 2400];
    assert_eq!(
        pad.run(&turned, PadMode::Reflect, &mut out[..41 * 32], Threads::ONE)?,
        padded.as_slice()
    );
    assert_eq!(join.run(&[&turned; 2], &mut out, Threads::ONE)?, joined.as_slice());
    Ok(())
}

#[test]
fn special_outputs_and_elements() -> Result<()> {
    let (row, mut room) = (View::from(&[1_u8, 2, 3]), [MaybeUninit::uninit(); 6]);
    assert_eq!(concatenate_into(0, &[&row, &row], &mut room)?, [1, 2, 3, 1, 2, 3]);
    assert_eq!(row.pad_into([(3, 0)], PadMode::Edge, &mut room)?, [1, 1, 1, 1, 2, 3]);
    assert_eq!(View::row_major(&[7_u8], [])?.pad([], PadMode::Edge)?.as_slice(), [7]);

    // An output with repeated places is written in logical order, whatever the input's layout.
    let (square, mut digits) = (View::row_major(&[1_u8, 2, 3, 4], [2, 2])?.transpose(), [0_u32]);
    let append = (&mut digits).update(|all, digit: u8| *all = *all * 10 + u32::from(digit));
    concatenate_into(1, &[&square, &square], append.scatter(&[0; 8])?)?;
    assert_eq!(digits, [13_132_424]);

    let (calls, mut nothings) = (AtomicUsize::new(0), [(); 5]);
    View::from(&[(); 2]).pad_into(
        [(1, 2)],
        PadMode::Wrap,
        (&mut nothings).transform(counting(&calls)),
    )?;
    assert_eq!(calls.into_inner(), 5);
    Ok(())
}

#[test]
fn every_index_type_is_checked_to_its_limits() {
    fn check<I: Integer + TryFrom<i128>>() {
        for extent in [0, 1, 127, 128, 129, 255, 256, 257_i128] {
            let line = Tensor::from_vec((0..extent as u64).collect(), [extent as usize]).unwrap();
            let near = [-extent - 1, -extent, -1, 0, extent - 1, extent, (1 << 32) + 1, 1 << 64];
            for index in near.into_iter().chain([i64::MIN.into(), u64::MAX.into(), i128::MIN]) {
                let Ok(narrow) = I::try_from(index) else { continue };
                let found = line.take(0, View::from(&[narrow])).ok().map(|taken| taken[[0]]);
                let valid = (-extent..extent).contains(&index);
                assert_eq!(
                    found,
                    valid.then(|| index.rem_euclid(extent) as u64),
                    "{index} of {extent}"
                );
            }
        }
    }
    check::<i8>();
    check::<u8>();
    check::<i64>();
    check::<usize>();
    check::<i128>();
    check::<u128>();
    assert!(View::from(&[0_u64; 2]).take(0, View::from(&[u128::MAX])).is_err());
}

#[test]
fn errors_give_the_numbers_and_write_nothing() -> Result<()> {
    let (table, mut out) = (Tensor::full([2, 3], 1_u8)?, Tensor::full([2, 3], 0_u8)?);
    let (table, none) = (table.view(), View::<u8>::row_major(&[], [0, 3])?);
    let (wrong, column) =
        (View::row_major(&[0, 1, 2, 0, -4, 3], [2, 3])?, View::row_major(&[0; 3], [3, 1])?);
    let (index, line_up) = (
        "index -4 at position 4 is out of range for axis 1 of extent 3",
        "indices of shape [3, 1] do not line up with shape [2, 3] along axis 1",
    );
    let errors = [
        (table.take_along_axis_into(1, &wrong, &mut out).err(), index),
        (out.scatter_along_axis(1, &wrong, &table).err(), index),
        (out.scatter_add_along_axis(1, &wrong, &table).err(), index),
        (table.take_along_axis(1, &column).err(), line_up),
        (out.scatter_along_axis(1, &column, &table).err(), line_up),
        (
            table.take_into(0, View::from(&[0, 2]), &mut out).err(),
            "index 2 at position 1 is out of range for axis 0 of extent 2",
        ),
        (
            table.take_along_axis(0, View::from(&[0])).err(),
            "indices of shape [1] do not line up with shape [2, 3] along axis 0",
        ),
        (
            out.scatter_along_axis(1, &wrong, View::from(&[1, 1])).err(),
            "shape [2] does not broadcast to [2, 3]",
        ),
        (table.take(2, &column).err(), "axis 2 is out of range for rank 2"),
        (stack(3, &[&table]).err(), "axis 3 is out of range for rank 3"),
        (
            concatenate(0, &[&table; 0]).err(),
            "there must be at least one input to concatenate or stack",
        ),
        (
            concatenate_into(1, &[&table, &none], &mut out).err(),
            "input 1 of shape [0, 3] cannot follow shape [2, 3] along axis 1",
        ),
        (
            stack(0, &[&table, &none]).err(),
            "input 1 of shape [0, 3] cannot be stacked on shape [2, 3]",
        ),
        (
            concatenate_into(0, &[&table, &table], &mut out).err(),
            "the output has shape [2, 3], but shape [4, 3] is to be written",
        ),
        (table.pad([(1, 1)], PadMode::Edge).err(), "1 pairs of pad widths given for rank 2"),
        (
            none.pad_into([(1, 1), (0, 0)], PadMode::Wrap, &mut out).err(),
            "axis 0 of shape [0, 3] is empty, so only a constant can pad it",
        ),
    ];
    for (error, message) in errors {
        assert_eq!(error.expect(message).to_string(), message);
    }
    assert_eq!(out.as_slice(), [0; 6]);

    let huge = View::from(&[1_u64]).broadcast_to([isize::MAX as usize])?;
    assert!(concatenate(0, &[&huge; 3]).is_err());
    assert!(huge.pad([(usize::MAX, 2)], PadMode::Edge).is_err());
    assert!(huge.pad([(0, 0)], PadMode::Edge).is_err());
    Ok(())
}

#[test]
fn a_wrong_index_is_found_on_any_thread() -> Result<()> {
    let mut indices = vec![1_i32; 1000];
    for (Setting { machine, threads }, position) in
        settings().into_iter().zip((0..1000).rev().step_by(67))
    {
        indices[position] = 2;
        let (mut target, by) = (Tensor::full([2], 0_u8)?, View::from(&indices[..]));
        let mut configured = target.with_threads_mut(threads).with_machine(machine);
        let error = configured.scatter_along_axis(0, by, View::from(&[9])).unwrap_err();
        assert!(error.to_string().starts_with(&format!("index 2 at position {position} ")));
        assert_eq!(target.as_slice(), [0, 0]);
        // A new tensor's indices are checked as they are used.
        let taken = target
            .with_threads(threads)
            .with_machine(machine)
            .take_along_axis(0, View::from(&indices[..]));
        assert_eq!(taken.unwrap_err(), error);
        indices[position] = 1;
    }
    Ok(())
}

/// Runs are copied another way where the target is just past the source within a page.
#[test]
fn long_runs_at_every_distance_within_a_line() -> stridewise::Result<()> {
    const LEN: usize = 3 * 4096;
    let mut memory = Vec::from_iter((0..4 * LEN).map(|at| (at % 251) as u8));
    let (source, rest) = memory.split_at_mut(LEN);
    let rows = View::row_major(source, [3, 4096])?;
    for lead in 0..64 {
        let target = &mut rest[lead..][..2 * LEN];
        target.fill(0);
        assert_eq!(*concatenate_into(0, &[&rows, &rows], &mut *target)?, source.repeat(2));
        target.fill(0);
        assert_eq!(*rows.take_into(0, [0, 1, 2], &mut target[..LEN])?, *source);
    }
    Ok(())
}
