//! Masks, points and coordinates, against loops over every position.

use std::fmt::Debug;

use bytemuck::Pod;
use stridewise::{Result, kernels::KernelError, prelude::*};
use stridewise_testkit::{Rng, coordinates, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

fn check_compress<T: Pod + Debug + Send + Sync>(rng: &mut Rng) {
    let (shape, axis) = random_shape_and_axis(rng, 30_000);
    let end = if rng.bool() { shape.len() } else { rng.usize(axis..=shape.len()) };
    let mut input = Strided::<T>::input(&shape, rng, random_bits);
    if rng.bool() {
        input = Strided::with_layout(&Layout::row_major(&shape).unwrap(), rng);
        input.fill(|| random_bits(rng));
    }
    let share = [0, 3, 50, 100][rng.usize(..4)];
    let mask = Tensor::from_fn(&shape[axis..end], |_| rng.u8(..100) < share).unwrap();
    let mask = if rng.bool() { mask.view() } else { mask.view().flip(0).unwrap_or(mask.view()) };
    let (keeps, inner): (Vec<bool>, usize) =
        (mask.iter().copied().collect(), shape[end..].iter().product());
    let kept =
        input.values().into_iter().enumerate().filter(|(at, _)| keeps[at / inner % keeps.len()]);
    let written =
        [&shape[..axis], &[keeps.iter().filter(|&&it| it).count()], &shape[end..]].concat();
    let context = format!("axes {axis}..{end} of {}", input.layout);
    let found = reproducible(&written, rng, &context, &|setting, output| {
        setting.on(&input.view()).compress_into(axis, &mask, output).map(drop)
    });
    assert_same_bits(&found, &kept.map(|pair| pair.1).collect::<Vec<_>>(), context);
}

#[test]
fn compress_keeps_what_the_mask_says() {
    let (rng, checks) = (
        &mut Rng::with_seed(seed()),
        [
            check_compress::<u8>,
            check_compress::<u32>,
            check_compress::<u64>,
            check_compress::<[u16; 3]>,
        ],
    );
    (0..rounds(160)).for_each(|round| checks[round % 4](rng));
}

#[test]
fn nonzero_and_indexed_maps_know_each_position() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(40) {
        let shape = random_shape(rng, 20_000);
        let input = Strided::<f32>::input(&shape, rng, awkward);
        let (view, context) = (input.view(), input.layout.to_string());
        let right: Vec<Vec<usize>> = coordinates(&shape)
            .into_iter()
            .zip(input.values())
            .filter(|it| it.1 != 0.0)
            .map(|it| it.0)
            .collect();
        let found = reproducible(&[right.len(), shape.len()], rng, &context, &|setting,
                                                                               output: ViewMut<
            usize,
        >| {
            setting.on(&view).nonzero_into(output).map(drop)
        });
        assert_same_bits(&found, &right.concat(), &context);

        let shape: [usize; 3] = std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(1));
        let input = Strided::<u16>::input(&shape, rng, random_bits);
        let tag = |[a, b, c]: [usize; 3], value: u16| [a as u16, b as u16, c as u16, value];
        let found = reproducible(&shape, rng, &context, &|setting, output: ViewMut<[u16; 4]>| {
            setting.on(&input.view()).map_indexed_into(output, tag).map(drop)
        });
        assert!(
            input
                .view()
                .indexed()
                .zip(found)
                .all(|((at, &value), found)| found == tag([at[0], at[1], at[2]], value)),
            "{}",
            input.layout
        );
    }
    assert_eq!(Tensor::full([], 4)?.map_indexed(|[], x| x + 1)?[[]], 5);
    Ok(())
}

#[test]
fn points_are_taken_and_scattered_in_order() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(60) {
        let (shape, batch) = (random_shape(rng, 600), random_shape(rng, 300));
        let rank =
            rng.usize(..=shape.iter().position(|&extent| extent == 0).unwrap_or(shape.len()));
        let mut points = Strided::<i16>::output(&[&batch[..], &[rank]].concat(), rng);
        let mut axes = (0..rank).cycle();
        points.fill(|| {
            axes.next().map(|axis| shape[axis] as i16).map_or(0, |extent| rng.i16(-extent..extent))
        });
        let (inner, coords): (usize, _) = (shape[rank..].iter().product(), points.values());
        let slice = |point: usize| {
            let own = coords[point * rank..][..rank].iter().zip(&shape);
            own.fold(0, |slice, (&at, &extent)| {
                slice * extent + at.rem_euclid(extent as i16) as usize
            })
        };
        let places: Vec<usize> = (0..batch.iter().product())
            .flat_map(|point| slice(point) * inner..(slice(point) + 1) * inner)
            .collect();

        let (input, taken) = (
            Strided::<u32>::input(&shape, rng, random_bits),
            [&batch[..], &shape[rank..]].concat(),
        );
        let context = format!("points {} of {}", points.layout, input.layout);
        let found = reproducible(&taken, rng, &context, &|setting, output| {
            setting.on(&input.view()).take_points_into(points.view(), output).map(drop)
        });
        assert_same_bits(&found, &pick(&input.values(), &places), &context);

        // This does not commute, so it shows the order.
        let combine = |old: u32, new: u32| old.wrapping_mul(3).wrapping_add(new);
        let (values, mut right) = (Strided::<u32>::input(&taken, rng, random_bits), input.values());
        places
            .iter()
            .zip(values.values())
            .for_each(|(&at, value)| right[at] = combine(right[at], value));
        let found = reproducible(&shape, rng, &context, &|setting, mut target| {
            input.view().copy_into(&mut target)?;
            target.with_threads_mut(setting.threads).with_machine(setting.machine).scatter_points(
                points.view(),
                values.view(),
                combine,
            )
        });
        assert_same_bits(&found, &right, &context);
    }
    Ok(())
}

#[test]
fn scatters_combine_as_asked() -> Result<()> {
    let (bins, values) = (View::from(&[0, 0, 1, 2]), View::from(&[2.0, 7.0, f32::NAN, -0.0]));
    let after = |scatter: &dyn Fn(&mut Tensor<f32>) -> Result<(), KernelError>| {
        let mut target = Tensor::from_vec(vec![3.0, 3.0, 0.0], [3]).unwrap();
        scatter(&mut target).unwrap();
        format!("{:?}", target.as_slice())
    };
    assert_eq!(
        after(&|it| it.scatter_along_axis_with(0, &bins, &values, ops::Min)),
        "[2.0, NaN, -0.0]"
    );
    assert_eq!(
        after(&|it| it.scatter_along_axis_with(0, &bins, &values, ops::Max)),
        "[7.0, NaN, 0.0]"
    );
    assert_eq!(
        after(&|it| it.scatter_along_axis_with(0, &bins, &values, ops::Product)),
        "[42.0, NaN, -0.0]"
    );
    assert_eq!(
        after(&|it| it.scatter_points(bins.insert_axis(1)?, &values, ops::Replace)),
        "[7.0, NaN, -0.0]"
    );

    let mut target = Tensor::full([2, 2], 0)?;
    assert!(
        target
            .scatter_points(View::row_major(&[0, 0, 1, 2], [2, 2])?, View::from(&[1]), ops::Sum)
            .is_err()
    );
    assert_eq!(target.as_slice(), [0; 4]);
    Ok(())
}

#[test]
fn a_map_takes_six_inputs() {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(12) {
        let shape = random_shape(rng, 9000);
        let inputs = [(); 6].map(|()| Strided::<u16>::input(&shape, rng, random_bits));
        let ([a, b, c, d, e, f], values) =
            (inputs.each_ref().map(Strided::view), inputs.each_ref().map(Strided::values));
        let found = reproducible(&shape, rng, "six", &|setting, output: ViewMut<[u16; 6]>| {
            (setting.on(&a), &b, &c, &d, &e, &f).map_into(output, <[u16; 6]>::from).map(drop)
        });
        assert!(
            found
                .iter()
                .enumerate()
                .all(|(at, found)| *found == values.each_ref().map(|it| it[at])),
            "{shape:?}"
        );
    }
}
