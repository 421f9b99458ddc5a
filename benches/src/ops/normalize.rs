//! Softmax and layer norm, against a copy.

use std::cell::RefCell;

use anyhow::Result;
use stridewise::{Float, prelude::*};

use super::limits;
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target, Value},
    race::Race,
};

const EPSILON: f64 = 1e-5;

/// The right results of one lane.
fn expected(is_softmax: bool, lane: &[f64], gain: &[f64]) -> Vec<f64> {
    let count = lane.len() as f64;
    if is_softmax {
        let sum: f64 = lane.iter().map(|x| x.exp()).sum();
        return lane.iter().map(|x| x.exp() / sum).collect();
    }
    let mean = lane.iter().sum::<f64>() / count;
    let variance = lane.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / count;
    lane.iter().zip(gain).map(|(x, gain)| (x - mean) / (variance + EPSILON).sqrt() * gain).collect()
}

/// The layer norm of rows that a user would write, with sums in vectors.
#[inline(always)]
fn plain_layer_norm(input: &[f32], gain: &[f32], output: &mut [f32]) {
    #[inline(always)]
    fn mean_of(row: &[f32], term: impl Fn(f32) -> f32) -> f32 {
        let ((chunks, rest), mut sums) = (row.as_chunks::<16>(), [0.0; 16]);
        chunks.iter().for_each(|chunk| (0..16).for_each(|slot| sums[slot] += term(chunk[slot])));
        sums.into_iter().chain(rest.iter().map(|&x| term(x))).sum::<f32>() / row.len() as f32
    }
    for (row, results) in input.chunks_exact(gain.len()).zip(output.chunks_exact_mut(gain.len())) {
        let mean = mean_of(row, |x| x);
        let factor = 1.0 / (mean_of(row, |x| (x - mean) * (x - mean)) + EPSILON as f32).sqrt();
        for ((result, x), gain) in results.iter_mut().zip(row).zip(gain) {
            *result = (x - mean) * factor * gain;
        }
    }
}

pub fn normalize<T: Value + Float>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (source, axes, is_softmax) =
        (Source::<T>::new(case, 1)?, case.axes(), case.op == "softmax");
    let len: usize = axes.iter().map(|&axis| case.shape[axis]).product();
    let gain: Vec<T> = (0..len).map(|at| T::from_unit(0.5 + (at % 7) as f64 / 16.0)).collect();
    let target = RefCell::new(Target::<T>::new(case, &case.shape));
    let ours = |setting: &Setting, target: &mut Target<T>| {
        let (input, norm) = (source.view()?, ops::LayerNorm::new(EPSILON).with_gain(&gain));
        match is_softmax {
            true => setting.apply(&input).normalize_into(ops::Softmax, &axes, target.view()?)?,
            false => setting.apply(&input).normalize_into(norm, &axes, target.view()?)?,
        };
        Ok(())
    };
    let check = |target: &mut Target<T>| {
        let wide = |tad: View<'_, T>| tad.iter().map(|x| x.cast()).collect::<Vec<f64>>();
        let (gain, tolerance) =
            (wide(View::from(&gain)), if size_of::<T>() == 2 { 1e-2 } else { 1e-5 });
        let mut compare = || {
            let (from, to) = (source.view()?, target.view()?);
            Ok::<_, stridewise::Error>(from.tads(&axes)?.zip(to.view().tads(&axes)?).all(
                |(from, to)| {
                    let mut pairs =
                        expected(is_softmax, &wide(from), &gain).into_iter().zip(wide(to));
                    pairs.all(|(right, found)| {
                        (right - found).abs()
                            <= tolerance * right.abs().max(if is_softmax { 1e-5 } else { 1.0 })
                    })
                },
            ))
        };
        compare().unwrap_or(false)
    };
    bench.reply.bytes = case.len() * size_of::<T>();
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, check)?;
    if !is_softmax && case.dtype == "f32" && source.is_dense() && axes == [case.shape.len() - 1] {
        let plain = |_: &Setting, target: &mut Target<T>| {
            let (input, gain) =
                (bytemuck::cast_slice(source.buffer()), bytemuck::cast_slice(&gain));
            let output = bytemuck::cast_slice_mut(target.buffer());
            limits::vectorised(
                #[inline(always)]
                || plain_layer_norm(input, gain, output),
            );
            Ok(())
        };
        race.checked("loop", &target, plain, check)?;
    }
    limits::copy(&mut race, size_of_val(source.touched()), &source, &target)?;
    race.run();
    Ok(())
}
