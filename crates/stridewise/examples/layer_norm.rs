//! A layer norm and a softmax over any axes, from TADs and outputs.

use stridewise::{IntoAxes, Result, prelude::*};

/// Gives each TAD mean 0 and variance 1, then scales it by `gain`, which has a TAD's shape.
fn layer_norm(input: &View<f32>, axes: impl IntoAxes, gain: &View<f32>) -> Result<Tensor<f32>> {
    let axes = Axes::new(axes, input.rank())?;
    let mut result = Tensor::full(input.shape(), 0.0)?;
    for (tad, output) in input.tads(axes)?.zip(result.tads_mut(axes)?) {
        let (mean, variance) = tad.mean_variance(Axes::ALL, 0)?;
        let (mean, scale) = (mean[[]], (variance[[]] + 1e-5).sqrt().recip());
        (&tad, gain).map_into(output, |(x, gain)| (x - mean) * scale * gain)?;
    }
    Ok(result)
}

/// Whole-tensor kernels read memory in its own order, so this form suits many small or strided
/// TADs better than a loop over them does.
fn softmax(input: &View<f32>, axes: impl IntoAxes) -> Result<Tensor<f32>> {
    let axes = Axes::new(axes, input.rank())?;
    let mut peaks = input.max(KeepDims(axes))?;
    let mut result = (input, &peaks).map(|(x, peak)| (x - peak).exp())?;
    // The peaks have served, so their memory takes the sums, inverted on the way in.
    result.sum_into(KeepDims(axes), (&mut peaks).transform(|sum: f32| sum.recip()))?;
    result.update_from((&peaks,), |x, (scale,)| *x *= scale)?;
    Ok(result)
}

fn main() -> Result<()> {
    let scores = Tensor::from_fn([2, 3, 4], |at| ((at[0] + 2) * (at[1] + 1) * (at[2] + 1)) as f32)?;

    let normed = layer_norm(&scores.view(), -1, &View::from(&[2.0; 4]))?;
    println!("layer norm of each row:\n{normed:.3}");
    // Each row is a multiple of 1, 2, 3, 4, whose mean is 2.5 and whose variance is 1.25.
    for (at, &found) in normed.view().indexed() {
        assert!((found - 2.0 * (at[2] as f32 - 1.5) / 1.25_f32.sqrt()).abs() < 1e-4);
    }

    let weights = softmax(&scores.view(), 1)?;
    println!("softmax of each column:\n{weights:.3}");
    for (at, &found) in weights.view().indexed() {
        let power = |row| scores[[at[0], row, at[2]]].exp();
        assert!((found - power(at[1]) / (0..3).map(power).sum::<f32>()).abs() < 1e-6);
    }
    Ok(())
}
