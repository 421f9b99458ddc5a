//! Layer norm and RMS norm.
//!
//! The variance takes two passes, and the second also corrects the mean for its rounding. A lane
//! whose squares leave the range is scaled by a power of two, which its results do not depend on.

use fearless_simd::ExtractToken;

use super::sheet::{NOTE_ROWS, Real, Sheet, SheetPass, VectorPlace};
use crate::engine::{Isa, Vectors, scaled, times, two_to, unscaled, with_simd};

/// Whether a gain could overflow on the way to a result, or bring one back from underflow.
pub(super) fn has_steep_gain<F: Real>(isa: Isa, gains: &[F]) -> bool {
    let (most, least) = (F::from_f64(two_to(10)), F::from_f64(-two_to(10)));
    with_simd!(isa, |_simd| gains
        .iter()
        .fold(0, |any, &gain| any | u32::from((gain > most) | (gain < least)))
        != 0)
}

pub(super) fn norm<F: Real>(
    sheet: &mut Sheet<'_, F>,
    [means, shifts, factors, scales]: [&mut [F]; NOTE_ROWS],
    centres: bool,
    epsilon: f64,
    (affine, is_steep): ([&[F]; 2], bool),
) {
    let (lanes, share) = (sheet.outline.lanes, 1.0 / sheet.outline.len as f64);
    let spread = LaneTests { share, epsilon, centres };
    if is_steep {
        return (0..lanes).for_each(|lane| steeply(sheet, lane, spread, affine));
    }
    scales.fill(F::from_f32(1.0));
    find_means(sheet, spread, means);
    if !find_deviations(sheet, spread, [means, shifts, factors]) {
        if rescale(sheet, spread, [means, shifts, factors], scales) {
            find_means(sheet, spread, means);
            find_deviations(sheet, spread, [means, shifts, factors]);
        }
        if recentre(spread, &mut means[..lanes], [shifts, factors]) {
            find_deviations(sheet, spread, [means, shifts, factors]);
        }
    }
    let notes = shifts[..lanes].iter_mut().zip(&mut *factors).zip(&*scales);
    with_simd!(sheet.isa, |_simd| for ((shift, factor), scale) in notes {
        let mean = if centres { shift.cast::<f64>() * share } else { 0.0 };
        let square = factor.cast::<f64>() * share - mean * mean;
        (*shift, *factor) = (F::from_f64(mean), inverse_root(square, epsilon, scale.cast()));
    });
    let notes = [&*means, shifts, factors];
    match affine {
        [[], _] => sheet.pass(Standardise, notes, []),

        [gains, []] => sheet.pass(Affine::<_, false> { gains, biases: &[] }, notes, []),
        [gains, biases] => sheet.pass(Affine::<_, true> { gains, biases }, notes, []),
    }
}

/// What judges a lane's sums of deviations and of their squares.
#[derive(Clone, Copy)]
struct LaneTests {
    /// One over the length.
    share: f64,
    epsilon: f64,
    centres: bool,
}

impl LaneTests {
    /// Whether squares may have been lost to underflow. About a larger mean they are 0 or too large.
    #[inline(always)]
    fn underflowed<F: Real>(self, mean: F, squares: F) -> bool {
        let least =
            if F::IS_NARROW { [two_to(-100), two_to(-20)] } else { [two_to(-900), two_to(-390)] };
        (squares.cast::<f64>() * self.share + self.epsilon < least[0])
            & (mean.cast::<f64>().abs() < least[1])
    }

    /// Whether the values are so small that their mean has lost digits, which a small epsilon would show.
    #[inline(always)]
    fn is_subnormal<F: Real>(self, [mean, sum, squares]: [F; 3]) -> bool {
        let size = mean.cast::<f64>().abs() + sum.cast::<f64>().abs();
        let least = two_to(if F::IS_NARROW { -100 } else { -960 });
        self.centres
            & (self.epsilon < 1.0)
            & (squares == F::zeroed())
            & (size > 0.0)
            & (size < least)
    }

    /// Whether the mean is further off than the values are spread, so that correcting it would cancel.
    #[inline(always)]
    fn is_off_centre<F: Real>(self, sum: F, squares: F) -> bool {
        let shift = sum.cast::<f64>() * self.share;
        self.centres & (2.0 * shift * shift > squares.cast::<f64>() * self.share)
    }
}

fn find_means<F: Real>(sheet: &mut Sheet<'_, F>, spread: LaneTests, means: &mut [F]) {
    if !spread.centres {
        return means.fill(F::zeroed());
    }
    sheet.pad(|_| F::zeroed());
    sheet.pass(SumValues, [], [means]);
    let (means, share) = (&mut means[..sheet.outline.lanes], F::from_f64(spread.share));
    with_simd!(sheet.isa, |_simd| means.iter_mut().for_each(|it| *it = it.times(share)));
}

/// Finds the sums of the deviations and of their squares, and says whether all can be trusted.
fn find_deviations<F: Real>(
    sheet: &mut Sheet<'_, F>,
    spread: LaneTests,
    [means, sums, squares]: [&mut [F]; 3],
) -> bool {
    sheet.pad(|lane| means[lane]);
    sheet.pass(SumDeviations, [means], [sums, squares]);
    let lanes = means[..sheet.outline.lanes].iter().zip(&*sums).zip(&*squares);
    with_simd!(sheet.isa, |_simd| lanes.fold(true, |sure, ((&mean, &sum), &squares)| {
        sure & squares.cast::<f64>().is_finite()
            & !spread.underflowed(mean, squares)
            & !spread.is_subnormal([mean, sum, squares])
            & !spread.is_off_centre(sum, squares)
    }))
}

/// Scales the lanes whose squares left the range, and says whether there were any.
#[cold]
fn rescale<F: Real>(
    sheet: &mut Sheet<'_, F>,
    spread: LaneTests,
    [means, sums, squares]: [&[F]; 3],
    scales: &mut [F],
) -> bool {
    let mut any = false;
    for lane in 0..sheet.outline.lanes {
        let scale = if spread.underflowed(means[lane], squares[lane]) {
            two_to(if F::IS_NARROW { 100 } else { 600 })
        } else if spread.is_subnormal([means[lane], sums[lane], squares[lane]]) {
            two_to(64)
        } else if squares[lane].cast::<f64>().is_finite() {
            continue;
        } else {
            // The greatest becomes about 2^32. The root mean square is then above 1, so only values
            // whose results would underflow do so here.
            let Some(exponent @ 0..) = greatest_exponent(sheet, lane) else { continue };
            two_to(32 - exponent)
        };
        (scales[lane], any) = (F::from_f64(scale), true);
        sheet.lane(lane).for_each(|value| *value = value.times(F::from_f64(scale)));
    }
    any
}

/// Moves each mean that is off centre to the nearest float, and says whether any moved. No value is
/// nearer to the true mean than that, so what is left to correct is within their spread.
#[cold]
fn recentre<F: Real>(spread: LaneTests, means: &mut [F], [sums, squares]: [&[F]; 2]) -> bool {
    let mut any = false;
    for ((mean, &sum), &squares) in means.iter_mut().zip(sums).zip(squares) {
        if spread.is_off_centre(sum, squares) {
            (*mean, any) = (mean.plus(F::from_f64(sum.cast::<f64>() * spread.share)), true);
        }
    }
    any
}

/// The exponent of a lane's greatest magnitude, unless that is not finite.
fn greatest_exponent<F: Real>(sheet: &mut Sheet<'_, F>, lane: usize) -> Option<i32> {
    let field = sheet.lane(lane).map(|value| value.cast::<f64>().abs().to_bits() >> 52).max()?;
    (field < 2047).then_some(field as i32 - 1023)
}

/// The whole norm of a lane, one value at a time, with an exponent that cannot run out.
#[cold]
fn steeply<F: Real>(
    sheet: &mut Sheet<'_, F>,
    lane: usize,
    spread: LaneTests,
    [gains, biases]: [&[F]; 2],
) {
    let LaneTests { share, epsilon, centres } = spread;
    // The greatest value is about 1 in these units.
    let unit = greatest_exponent(sheet, lane).unwrap_or(0).clamp(-1000, 1000);
    let (down, mut centre) = (two_to(-unit), [0.0; 2]);
    let deviation = |value: F, [mean, shift]: [f64; 2]| value.cast::<f64>() * down - mean - shift;
    // The first two rounds find the nearest float to the mean, and the third what is left.
    for part in [0, 0, 1].into_iter().filter(|_| centres) {
        centre[part] +=
            sheet.lane(lane).map(|value| deviation(*value, centre)).sum::<f64>() * share;
    }
    let squares =
        sheet.lane(lane).map(|value| deviation(*value, centre)).map(|it| it * it).sum::<f64>()
            * share;
    // One over the root of that and epsilon, in the same units.
    let factor = match (squares + epsilon * down * down).sqrt() {
        _ if !squares.is_finite() => [f64::NAN; 2],
        root if epsilon > 0.0 && !root.is_normal() => scaled(1.0 / epsilon.sqrt(), unit.into()),
        root => scaled(1.0 / root, 0.0),
    };
    for (index, value) in sheet.lane(lane).enumerate() {
        let distance = match centre {
            [0.0, 0.0] => scaled(value.cast(), (-unit).into()),
            _ => scaled(deviation(*value, centre), 0.0),
        };
        let [product, exponent] = times(times(distance, factor), scaled(gains[index].cast(), 0.0));
        let bias = biases.get(index).map_or(-0.0, |bias| bias.cast());
        *value = F::from_f64(match unscaled([product, exponent]) {
            finite if finite.is_finite() => finite + bias,
            // A bias can bring back no more than twice the greatest float.
            _ => (unscaled([product, exponent - 1.0]) + bias * 0.5) * 2.0,
        });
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
struct SumValues;

impl<F: Real> SheetPass<F, 0, 1> for SumValues {
    const WRITES: bool = false;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        []: [F::Line<S>; 0],
        _: VectorPlace,
    ) -> (F::Line<S>, [F::Line<S>; 1]) {
        (values, [values])
    }
}

/// The sums of the deviations from the mean, and of their squares.
#[derive(Clone, Copy)]
struct SumDeviations;

impl<F: Real> SheetPass<F, 1, 2> for SumDeviations {
    const WRITES: bool = false;
    const PREFETCHES: bool = true;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        [mean]: [F::Line<S>; 1],
        _: VectorPlace,
    ) -> (F::Line<S>, [F::Line<S>; 2]) {
        let deviations = values - mean;
        (values, [deviations, deviations * deviations])
    }
}

#[derive(Clone, Copy)]
struct Standardise;

impl<F: Real> SheetPass<F, 3, 0> for Standardise {
    const WRITES: bool = true;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        [mean, shift, factor]: [F::Line<S>; 3],
        _: VectorPlace,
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

impl<F: Real, const BIASED: bool> SheetPass<F, 3, 0> for Affine<'_, F, BIASED> {
    const WRITES: bool = true;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        notes: [F::Line<S>; 3],
        place: VectorPlace,
    ) -> (F::Line<S>, [F::Line<S>; 0]) {
        let (simd, (standard, [])) =
            (values.token(), SheetPass::<F, 3, 0>::step(&Standardise, values, notes, place));
        let scaled = standard * place.pick(simd, self.gains);
        (if BIASED { scaled + place.pick(simd, self.biases) } else { scaled }, [])
    }
}
