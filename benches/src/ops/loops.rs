//! Formulas, functions and maps of short rows, beside the loops that a user would write.

use std::cell::RefCell;

use anyhow::{Result, bail};
use half::f16;
use stridewise::{math, prelude::*};

use super::{limits::vectorised, reduce::agree};
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target, Value},
    race::Race,
};

/// A dense input of some shape.
fn input<T: Value>(case: &Case, shape: &[usize], seed: u64) -> Result<Source<T>> {
    Source::new(&Case { shape: shape.to_vec(), steps: vec![], pad: 0, ..case.clone() }, seed)
}

/// Times `ours` and a plain loop, which also gives the right results.
pub fn duel(
    (case, bench): (&Case, &mut Bench),
    shape: &[usize],
    ours: impl Fn(&Setting, ViewMut<'_, f32>) -> Result<()>,
    plain: impl Fn(&mut [f32]),
) -> Result<()> {
    let mut expected = Target::<f32>::new(case, shape);
    plain(expected.buffer());
    let expected: Vec<f64> = expected.buffer().iter().map(|&it| it.into()).collect();
    let target = RefCell::new(Target::new(case, shape));
    bench.reply.bytes = case.len() * size_of::<f32>();
    let mut race = Race::new(bench);
    race.checked(
        "stridewise",
        &target,
        |setting, target| ours(setting, target.view()?),
        |target| agree(target.buffer(), &expected, 1e-5),
    )?;
    race.enter("loop", |_| plain(target.borrow_mut().buffer()));
    race.run();
    Ok(())
}

/// A closure that fills its argument in a loop which the compiler vectorises.
macro_rules! plain {
    (|$results:ident| $body:expr) => {
        |$results: &mut [f32]| {
            vectorised(
                #[inline(always)]
                || $body,
            )
        }
    };
}

pub(super) use plain;

/// `math_NAME`. The loop calls std, or has the same formula in `f64` where that lacks the function.
pub fn function(case: &Case, bench: &mut Bench) -> Result<()> {
    let x = Source::<f32>::new(case, 1)?;
    let logistic = |x: f32| 1.0 / (1.0 + (-x).exp());
    let erf = |x: f32| math::erf(f64::from(x)) as f32;
    macro_rules! functions {
        ($($name:ident: $plain:expr,)*) => {
            match &case.op["math_".len()..] {
                $(stringify!($name) => duel(
                    (case, bench),
                    &case.shape,
                    |setting, output| Ok(setting.apply(&x.view()?).map_into(output, |x| math::$name(x + 0.5)).map(drop)?),
                    |results| results.iter_mut().zip(x.buffer()).for_each(|(y, x)| *y = ($plain)(x + 0.5)),
                ),)*
                name => bail!("there is no function {name:?}"),
            }
        };
    }
    functions! {
        exp: f32::exp,
        ln: f32::ln,
        ln_1p: f32::ln_1p,
        tanh: f32::tanh,
        erf: erf,
        sigmoid: logistic,
        silu: |x| x * logistic(x),
        gelu: |x: f32| 0.5 * x * (1.0 + erf(x * std::f32::consts::FRAC_1_SQRT_2)),
        gelu_tanh: |x: f32| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh()),
    }
}

/// The case's shape is the queries, the points and the length of each.
pub fn distances(case: &Case, bench: &mut Bench) -> Result<()> {
    let [queries, points, len] = case.shape[..] else { bail!("distances have three extents") };
    let (a, b) =
        (input::<f32>(case, &[queries, 1, len], 1)?, input::<f32>(case, &[points, len], 2)?);
    let ours = |setting: &Setting, output: ViewMut<'_, f32>| {
        (setting.apply(&a.view()?), b.view()?)
            .lazy(|(a, b)| (a - b) * (a - b))?
            .sum_into(2, output)?;
        Ok(())
    };
    let plain = plain!(|results| for (results, a) in
        results.chunks_mut(points).zip(a.buffer().chunks(len))
    {
        for (result, b) in results.iter_mut().zip(b.buffer().chunks(len)) {
            let ((a, a_rest), (b, b_rest), mut sums) =
                (a.as_chunks::<16>(), b.as_chunks::<16>(), [0.0; 16]);
            for (a, b) in a.iter().zip(b) {
                (0..16).for_each(|slot| sums[slot] += (a[slot] - b[slot]) * (a[slot] - b[slot]));
            }
            let rest = a_rest.iter().zip(b_rest).map(|(a, b)| (a - b) * (a - b));
            *result = (0..8).map(|slot| sums[slot] + sums[slot + 8]).chain(rest).sum();
        }
    });
    duel((case, bench), &[queries, points], ours, plain)
}

/// Adds `weight` times `values` to `sums`.
#[inline(always)]
fn add_scaled(sums: &mut [f32], values: &[f32], weight: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * weight);
}

/// The sum of rows, each with a weight.
pub fn weighted_sum(case: &Case, bench: &mut Bench) -> Result<()> {
    let [rows, len] = case.shape[..] else { bail!("a weighted sum has two extents") };
    let (x, weights) = (input::<f32>(case, &[rows, len], 1)?, input::<f32>(case, &[rows, 1], 2)?);
    let ours = |setting: &Setting, output: ViewMut<'_, f32>| {
        (setting.apply(&x.view()?), weights.view()?).lazy(|(x, w)| x * w)?.sum_into(0, output)?;
        Ok(())
    };
    let plain = plain!(|sums| {
        sums.fill(0.0);
        x.buffer()
            .chunks(len)
            .zip(weights.buffer())
            .for_each(|(row, &weight)| add_scaled(sums, row, weight));
    });
    duel((case, bench), &[len], ours, plain)
}

/// Seven taps along one axis of an image.
pub fn blur(case: &Case, bench: &mut Bench) -> Result<()> {
    let (&[_, width], &[axis]) = (&case.shape[..], &case.axes()[..]) else {
        bail!("a blur is of an image")
    };
    let (image, taps) = (input::<f32>(case, &case.shape, 1)?, input::<f32>(case, &[7], 2)?);
    let (mut shape, apart) = (case.shape.clone(), [width, 1][axis]);
    shape[axis] -= 6;
    let ours = |setting: &Setting, output: ViewMut<'_, f32>| {
        let windows = image.view()?.windows(axis, 7, 1)?;
        (setting.apply(&windows), taps.view()?).lazy(|(x, tap)| x * tap)?.sum_into(-1, output)?;
        Ok(())
    };
    let plain = plain!(|results| for (row, sums) in results.chunks_mut(shape[1]).enumerate() {
        sums.fill(0.0);
        for (at, &tap) in taps.buffer().iter().enumerate() {
            add_scaled(sums, &image.buffer()[row * width + at * apart..], tap);
        }
    });
    duel((case, bench), &shape, ours, plain)
}

/// The softmax of scaled scores and a causal mask. The limit is our softmax of the scores alone.
pub fn masked_softmax(case: &Case, bench: &mut Bench) -> Result<()> {
    let (scores, target) =
        (input::<f32>(case, &case.shape, 1)?, RefCell::new(Target::new(case, &case.shape)));
    let mask =
        Tensor::from_fn(
            &case.shape[1..],
            |at| if at[1] > at[0] { f32::NEG_INFINITY } else { 0.0 },
        )?;
    let scaled = |(x, mask): (f32, f32)| x * 0.125 + mask;
    let expected = (scores.view()?, &mask).map(scaled)?.softmax(-1)?;
    bench.reply.bytes = case.len() * size_of::<f32>();
    let ours = |setting: &Setting, target: &mut Target<f32>| {
        (setting.apply(&scores.view()?), &mask).lazy(scaled)?.softmax_into(-1, target.view()?)?;
        Ok(())
    };
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, |it| it.holds(expected.as_slice().iter().copied()))?;
    race.enter("limit", |setting| {
        setting
            .apply(&scores.view()?)
            .softmax_into(-1, target.borrow_mut().view()?)
            .map(drop)
            .map_err(anyhow::Error::from)
    });
    race.run();
    Ok(())
}

/// Adds halves to halves where they lie. The limit is the same update of `f32`s.
pub fn update_as_f32(case: &Case, bench: &mut Bench) -> Result<()> {
    let (x, wide_x) = (input::<f16>(case, &case.shape, 1)?, input::<f32>(case, &case.shape, 1)?);
    let (y, mut wide_y) = (RefCell::new(x.view()?.to_tensor()?), wide_x.view()?.to_tensor()?);
    bench.reply.bytes = case.len() * size_of::<f16>();
    let ours = |setting: &Setting, y: &mut Tensor<f16>| {
        let mut on = y.with_threads_mut(setting.threads()).with_machine(setting.machine);
        Ok(on.update_as_f32((x.view()?,), |y, (x,)| *y += x)?)
    };
    let mut race = Race::new(bench);
    race.checked("stridewise", &y, ours, |y| {
        y.as_slice().iter().zip(x.buffer()).all(|(&y, &x)| y == x + x)
    })?;
    race.enter("limit", |setting| {
        let mut on = wide_y.with_threads_mut(setting.threads()).with_machine(setting.machine);
        anyhow::Ok(on.update_from((wide_x.view()?,), |y, (x,)| *y += x)?)
    });
    race.run();
    Ok(())
}

/// Adds one row to each.
pub fn add_row(case: &Case, bench: &mut Bench) -> Result<()> {
    let [_, len] = case.shape[..] else { bail!("rows have two extents") };
    let (x, row) = (input::<f32>(case, &case.shape, 1)?, input::<f32>(case, &[len], 2)?);
    let ours = |setting: &Setting, output: ViewMut<'_, f32>| {
        (setting.apply(&x.view()?), row.view()?).map_into(output, |(a, b)| a + b)?;
        Ok(())
    };
    let plain =
        plain!(|results| for (sums, x) in results.chunks_mut(len).zip(x.buffer().chunks(len)) {
            sums.iter_mut().zip(x).zip(row.buffer()).for_each(|((sum, a), b)| *sum = a + b);
        });
    duel((case, bench), &case.shape, ours, plain)
}

/// A rotary embedding: each half of a head's vector is a map of both halves.
pub fn rope(case: &Case, bench: &mut Bench) -> Result<()> {
    let [_, tokens, len] = case.shape[..] else { bail!("an embedding has three extents") };
    let (x, half) = (input::<f32>(case, &case.shape, 1)?, len / 2);
    let (cos, sin) =
        (input::<f32>(case, &[tokens, half], 2)?, input::<f32>(case, &[tokens, half], 3)?);
    let turn = |(a, b, c, s): (f32, f32, f32, f32)| (a * c - b * s, a * s + b * c);
    let ours = |setting: &Setting, output: ViewMut<'_, f32>| {
        let ((a, b), (first, second)) = (x.view()?.split_at(2, half)?, output.split_at(2, half)?);
        (setting.apply(&a), b, cos.view()?, sin.view()?).map_into(first.zip(second)?, turn)?;
        Ok(())
    };
    let plain = plain!(|results| for (row, (y, x)) in
        results.chunks_mut(len).zip(x.buffer().chunks(len)).enumerate()
    {
        let [c, s] = [&cos, &sin].map(|it| &it.buffer()[row % tokens * half..][..half]);
        let ((a, b), (first, second)) = (x.split_at(half), y.split_at_mut(half));
        (0..half).for_each(|at| (first[at], second[at]) = turn((a[at], b[at], c[at], s[at])));
    });
    duel((case, bench), &case.shape, ours, plain)
}
