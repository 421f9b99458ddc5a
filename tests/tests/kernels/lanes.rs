use std::{
    fmt::Debug,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use bytemuck::Pod;
use stridewise::{Result, prelude::*};
use stridewise_testkit::{Rng, allocated_by, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

/// Makes all but the last result depend on the whole lane, in order, and on what was there.
fn digest<T: Pod, U: Pod>(lane: &[T], results: &mut [U]) {
    let mix = |state: u32, byte: u8| state.wrapping_mul(0x0100_0193) ^ u32::from(byte);
    assert!(lane.as_ptr().is_aligned() && results.as_ptr().is_aligned());
    let mut state = bytemuck::cast_slice(lane).iter().copied().fold(7, mix);
    let written = results.len().saturating_sub(usize::from(results.len() > 1));
    for byte in bytemuck::cast_slice_mut::<U, u8>(&mut results[..written]) {
        state = mix(state, *byte);
        *byte = (state >> 16) as u8;
    }
}

fn check<T: Pod + Sync, U: Pod + Debug + Send>(count: usize) {
    let rng = &mut Rng::with_seed(seed() + size_of::<(T, U)>() as u64);
    for round in 0..rounds(count) {
        let most = [300, 3000, 30_000][round % 3] / size_of::<(T, U)>().isqrt();
        let (mut shape, axis) = random_shape_and_axis(rng, most);
        let len = [shape[axis], shape[axis], shape[axis] / 2, 1, rng.usize(..9)][rng.usize(..5)];
        shape[axis] *= usize::from(round % 16 != 15);
        let input = Strided::<T>::input(&shape, rng, random_bits);
        let (from, values) = (groups(&shape, &[axis]), input.values());
        shape[axis] = len;
        let mut expected = vec![U::zeroed(); from.len() * len];
        for (from, to) in from.iter().zip(groups(&shape, &[axis])) {
            let mut results = vec![U::zeroed(); len];
            digest(&pick(&values, from), &mut results);
            to.into_iter().zip(results).for_each(|(at, result)| expected[at] = result);
        }
        let (context, calls) =
            (format!("{len} along {axis} of {}", input.layout), AtomicUsize::new(0));
        let counted = |lane: &[T], results: &mut [U]| {
            calls.fetch_add(1, Relaxed);
            digest(lane, results);
        };
        // Work that reads and writes nothing calls no closure.
        let lanes = if values.is_empty() && expected.is_empty() { 0 } else { from.len() };
        let found = reproducible(&shape, rng, &context, &|setting, output| {
            setting.on(&input.view()).map_lanes_into(axis, len, output, counted)?;
            assert_eq!(calls.swap(0, Relaxed), lanes, "{context}");
            Ok(())
        });
        assert_same_bits(&found, &expected, context);
    }
}

#[test]
fn any_layout_and_any_length_of_result() {
    check::<f32, f32>(90);
    check::<u8, u64>(60);
    check::<[u8; 3], u8>(40);
    check::<Aligned, Aligned>(16);
}

fn check_in_place<T: Pod + Debug + Send>() {
    let rng = &mut Rng::with_seed(seed() + size_of::<T>() as u64);
    let rotate = |lane: &mut [T]| lane.rotate_left(lane.len() / 3);
    for round in 0..rounds(40) {
        let (shape, axis) = random_shape_and_axis(rng, [500, 20_000][round % 2]);
        let values: Vec<T> = (0..shape.iter().product()).map(|_| random_bits(rng)).collect();
        let mut expected = values.clone();
        for lane in groups(&shape, &[axis]) {
            let mut rotated = pick(&values, &lane);
            rotate(&mut rotated);
            lane.into_iter().zip(rotated).for_each(|(at, value)| expected[at] = value);
        }
        let context = format!("along {axis}");
        let found = reproducible(&shape, rng, &context, &|setting, mut target| {
            target.iter_mut().zip(&values).for_each(|(element, &value)| *element = value);
            let mut target = target.with_threads_mut(setting.threads).with_machine(setting.machine);
            target.map_lanes_in_place(axis, rotate)
        });
        assert_same_bits(&found, &expected, context);
    }
}

#[test]
fn in_place() {
    check_in_place::<u8>();
    check_in_place::<f32>();
}

#[test]
fn refusals_write_nothing() -> Result<()> {
    let (view, mut output) = (View::row_major(&[1.0_f32; 6], [2, 3])?, [9.0_f32; 6]);
    assert!(view.map_lanes_into(2, 3, &mut output, digest::<_, f32>).is_err());
    assert!(view.map_lanes_into(1, 2, &mut output, digest::<_, f32>).is_err());
    assert!(view.map_lanes(0, usize::MAX, digest::<_, f32>).is_err());
    assert!(LanePlan::new(view.layout(), 1, &Layout::row_major([2])?, 4).is_err());
    assert!(LanePlan::new(view.layout(), 1, &Layout::row_major([3, 3])?, 4).is_err());
    let plan = LanePlan::new(view.layout(), 0, view.layout(), 4)?;
    assert!(plan.run(view.flip(0)?, &mut output, digest::<_, f32>, Threads::ONE).is_err());
    let shorter = LanePlan::new(view.layout(), 0, &Layout::row_major([1, 3])?, 4)?;
    let target = ViewMut::row_major(&mut output, [2, 3])?;
    assert!(shorter.run_in_place(target, |lane| lane.fill(0.0), Threads::ONE).is_err());
    assert_eq!(output, [9.0; 6]);
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too large")]
fn scratch_is_a_tile_of_lanes() -> Result<()> {
    let mut tensor = Tensor::full([4, 512, 1024], 1.0_f32)?;
    for axis in 0..3 {
        assert!(
            allocated_by(|| tensor.map_lanes_in_place(axis, <[f32]>::reverse).unwrap()) < 1 << 20
        );
    }
    Ok(())
}
