//! Gains and biases that are views, or are `f32`s beside another type.

use half::{bf16, f16};
use stridewise::{Result, prelude::*};
use stridewise_testkit::{Rng, affordable, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

/// Checks `$input`s with gains of `$gain` and biases of `$bias` against the bare norm in `f64`.
macro_rules! check {
    ($rng:ident, $input:ty, $gain:ty, $bias:ty, $error:literal) => {{
        let shape = random_shape($rng, affordable(20_000));
        let axes: Vec<usize> = (0..shape.len()).filter(|_| $rng.bool()).collect();
        let mut part =
            || shape.iter().map(|&extent| if $rng.bool() { extent } else { 1 }).collect::<Vec<_>>();
        let (gain_shape, bias_shape) = (part(), part());
        let input = Strided::<$input>::input(&shape, $rng, moderate);
        let gain = Strided::<$gain>::input(&gain_shape, $rng, moderate);
        let bias = Strided::<$bias>::input(&bias_shape, $rng, moderate);
        let context =
            format!("{} by {} and {} over {axes:?}", input.layout, gain.layout, bias.layout);
        let (view, bare) = (input.view(), ops::LayerNorm::new(0.1));
        let found = reproducible::<$input>(&shape, $rng, &context, &|setting, output| {
            let norm = ops::LayerNorm::new(0.1).with_gain(gain.view()).with_bias(bias.view());
            setting.on(&view).normalize_into(norm, &axes[..], output).map(drop)
        });
        let standard = view.cast::<f64>()?.normalize(bare, &axes[..])?;
        let expected = (standard, gain.view().cast::<f64>()?, bias.view().cast::<f64>()?)
            .map(|(x, gain, bias)| x * gain + bias)?;
        for (&found, &expected) in found.iter().zip(expected.as_slice()) {
            let error = (f64::from(found) - expected).abs();
            assert!(
                error <= $error * expected.abs().max(8.0),
                "{found}, not {expected}: {context}"
            );
        }
    }};
}

#[test]
fn views_broadcast_against_the_input() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(40) {
        check!(rng, f32, f32, f32, 2e-6);
        check!(rng, f64, f32, f64, 1e-12);
        check!(rng, f16, f32, f16, 1e-3);
        check!(rng, bf16, bf16, f32, 8e-3);
    }
    Ok(())
}

#[test]
fn lists_have_the_input_type_or_f32() -> Result<()> {
    let (halves, boxed) = ([1.0, 3.0].map(f16::from_f32), Box::<[f32]>::from([2.0, 4.0]));
    let norm = ops::LayerNorm::new(0.0).with_gain(&boxed).with_bias(&halves);
    assert_eq!(View::from(&halves).normalize(norm, 0)?.as_slice(), [-1.0, 7.0].map(f16::from_f32));

    let literal = ops::RmsNorm::new(0.0).with_gain(&[2.0, 0.1]);
    assert_eq!(View::from(&[3.0_f32, 3.0]).normalize(literal, 0)?.as_slice(), [2.0, 0.1]);
    let literal = ops::RmsNorm::new(0.0).with_gain(&[2.0, 0.1]);
    assert_eq!(View::from(&[4.0_f64, 4.0]).normalize(literal, 0)?.as_slice(), [2.0, 0.1]);
    Ok(())
}

#[test]
fn a_steep_gain_of_one_lane_stays_in_range() -> Result<()> {
    let lanes = View::row_major(&[3.0_f32, 0.0, 0.0, 0.0, 3.0, 0.0, 0.0, 0.0], [2, 4])?;
    let [gain, bias] = [[1.0, f32::MAX], [0.0, -f32::MAX]];
    let norm = ops::RmsNorm::new(0.0).with_gain(View::row_major(&gain, [2, 1])?);
    let found = lanes.normalize(norm.with_bias(View::row_major(&bias, [2, 1])?), 1)?;
    assert_eq!([found[[0, 0]], found[[1, 0]], found[[1, 1]]], [2.0, f32::MAX, -f32::MAX]);
    Ok(())
}

#[test]
fn a_view_that_does_not_broadcast_is_refused() -> Result<()> {
    let (input, gain) = (Tensor::full([2, 3], 1.0_f32)?, Tensor::full([2], 1.0_f32)?);
    let refusal = input.normalize(ops::RmsNorm::new(0.0).with_gain(&gain), 0).unwrap_err();
    assert_eq!(
        refusal.to_string(),
        "a gain of shape [2] does not broadcast against an input of shape [2, 3]"
    );
    Ok(())
}
