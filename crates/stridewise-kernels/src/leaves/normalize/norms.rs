//! Layer norm and RMS norm.
//!
//! The variance takes two passes, and the second also corrects the mean for its rounding. A lane
//! whose squares leave the range is scaled by a power of two, which its results do not depend on.

use fearless_simd::ExtractToken;

use super::sheet::{NOTE_ROWS, Pass, Place, Real, Sheet};
use crate::{
    arch::{Vectors, with_simd},
    leaves::scaled::two_to,
};

pub(super) fn norm<F: Real>(
    sheet: &mut Sheet<'_, F>,
    [means, shifts, factors, scales]: [&mut [F]; NOTE_ROWS],
    centres: bool,
    epsilon: f64,
    affine: [&[F]; 2],
) {
    let (lanes, share) = (sheet.outline.lanes, 1.0 / sheet.outline.len as f64);
    // A mean square below the first may have lost to underflow, unless the mean is above the second.
    let (least, [down, up]) = match F::IS_NARROW {
        true => ([two_to(-100), two_to(-20)], [two_to(-80), two_to(100)]),
        false => ([two_to(-900), two_to(-390)], [two_to(-600), two_to(600)]),
    };
    scales.fill(F::from_f32(1.0));
    for is_last_try in [false, true] {
        if centres {
            sheet.pad(|_| F::zeroed());
            sheet.pass(Sum, [], [means]);
            let means = &mut means[..lanes];
            with_simd!(sheet.isa, |_simd| means
                .iter_mut()
                .for_each(|it| *it = it.times(F::from_f64(share))));
        } else {
            means.fill(F::zeroed());
        }
        sheet.pad(|lane| means[lane]);
        sheet.pass(Deviations, [means], [shifts, factors]);

        let (means, shifts, factors, scales) =
            (&means[..lanes], &mut shifts[..lanes], &mut factors[..lanes], &mut scales[..lanes]);
        let rescue = move |mean: F, squares: F| match squares.cast::<f64>() * share {
            square if !square.is_finite() => down,
            square if (square + epsilon < least[0]) & (mean.cast::<f64>().abs() < least[1]) => up,
            _ => 1.0,
        };
        let pairs = means.iter().zip(&*factors);
        let is_sure = with_simd!(sheet.isa, |_simd| pairs
            .fold(true, |sure, (&mean, &squares)| sure & (rescue(mean, squares) == 1.0)));
        if is_sure || is_last_try {
            let notes = shifts.iter_mut().zip(factors).zip(&*scales);
            with_simd!(sheet.isa, |_simd| for ((shift, factor), scale) in notes {
                let mean = if centres { shift.cast::<f64>() * share } else { 0.0 };
                let square = factor.cast::<f64>() * share - mean * mean;
                (*shift, *factor) =
                    (F::from_f64(mean), inverse_root(square, epsilon, scale.cast()));
            });
            break;
        }
        for lane in 0..lanes {
            let scale = F::from_f64(rescue(means[lane], factors[lane]));
            scales[lane] = scale;
            if scale != F::from_f32(1.0) {
                sheet.lane(lane).for_each(|value| *value = value.times(scale));
            }
        }
    }
    let notes = [&*means, shifts, factors];
    match affine {
        [[], _] => sheet.pass(Standardise, notes, []),
        [gains, []] => sheet.pass(Affine::<_, false> { gains, biases: &[] }, notes, []),
        [gains, biases] => sheet.pass(Affine::<_, true> { gains, biases }, notes, []),
    }
}

/// One over the root of `square + epsilon`, for values that were multiplied by `scale`.
#[inline(always)]
fn inverse_root<F: Real>(square: f64, epsilon: f64, scale: f64) -> F {
    // Any epsilon must leave a finite factor, so that equal values give 0.
    let floor = if epsilon == 0.0 {
        0.0
    } else if F::IS_NARROW {
        two_to(-250)
    } else {
        f64::MIN_POSITIVE
    };
    let square = if square < 0.0 {
        0.0
    } else if square.is_finite() {
        square
    } else {
        f64::NAN
    };
    F::from_f64(1.0 / (square + (epsilon * scale * scale).max(floor)).sqrt())
}

#[derive(Clone, Copy)]
struct Sum;

impl<F: Real> Pass<F, 0, 1> for Sum {
    const WRITES: bool = false;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        []: [F::Line<S>; 0],
        _: Place,
    ) -> (F::Line<S>, [F::Line<S>; 1]) {
        (values, [values])
    }
}

/// The sums of the deviations from the mean, and of their squares.
#[derive(Clone, Copy)]
struct Deviations;

impl<F: Real> Pass<F, 1, 2> for Deviations {
    const WRITES: bool = false;
    const PREFETCHES: bool = true;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        [mean]: [F::Line<S>; 1],
        _: Place,
    ) -> (F::Line<S>, [F::Line<S>; 2]) {
        let deviations = values - mean;
        (values, [deviations, deviations * deviations])
    }
}

#[derive(Clone, Copy)]
struct Standardise;

impl<F: Real> Pass<F, 3, 0> for Standardise {
    const WRITES: bool = true;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        [mean, shift, factor]: [F::Line<S>; 3],
        _: Place,
    ) -> (F::Line<S>, [F::Line<S>; 0]) {
        ((values - mean - shift) * factor, [])
    }
}

/// [`Standardise`], and then a gain and a bias for each index.
#[derive(Clone, Copy)]
struct Affine<'a, F, const BIASED: bool> {
    gains: &'a [F],
    biases: &'a [F],
}

impl<F: Real, const BIASED: bool> Pass<F, 3, 0> for Affine<'_, F, BIASED> {
    const WRITES: bool = true;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        notes: [F::Line<S>; 3],
        place: Place,
    ) -> (F::Line<S>, [F::Line<S>; 0]) {
        let (simd, (standard, [])) =
            (values.token(), Pass::<F, 3, 0>::step(&Standardise, values, notes, place));
        let scaled = standard * place.pick(simd, self.gains);
        (if BIASED { scaled + place.pick(simd, self.biases) } else { scaled }, [])
    }
}
