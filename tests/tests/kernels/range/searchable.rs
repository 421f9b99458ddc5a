//! People search running sums, so a value that is not negative must never make them fall, and a
//! zero must never change them.

use half::{bf16, f16};
use stridewise::{Number, prelude::*};
use stridewise_testkit::{Rng, seed};

use super::lanes::*;

/// `overflows` has one lane send the whole scan to its careful pass.
fn check<T: Number>(overflows: bool) {
    let rng = &mut Rng::with_seed(seed());
    let reach = greatest_exponent::<T>().min(40);
    for (number, traversal) in Traversal::of_one_axis::<T>().enumerate() {
        // Magnitudes so far apart that nearly every addition rounds.
        let mut value = || match rng.u8(..3) {
            0 => 0.0,
            _ => scaled(rng.f64(), rng.i64(-reach..reach)).cast::<T>().cast(),
        };
        let mut lanes: Vec<Vec<f64>> =
            traversal.each_lane(|_, len| (0..len).map(|_| value()).collect());
        if overflows {
            lanes[1].fill(f64::MAX);
        }
        let input = traversal.input(rng, |lane, at| lanes[lane][at].cast::<T>());
        let mode = [ScanMode::Inclusive, ScanMode::ReverseInclusive][number % 2];
        for (mut sums, mut lane) in
            traversal.scan(ops::Sum, mode, &input, rng).into_iter().zip(lanes)
        {
            if mode == ScanMode::ReverseInclusive {
                sums.reverse();
                lane.reverse();
            }
            for (at, (pair, &value)) in sums.windows(2).zip(&lane[1..]).enumerate() {
                let is_right = if value == 0.0 { pair[1] == pair[0] } else { pair[1] >= pair[0] };
                assert!(is_right, "{pair:?} after {at}: {}", traversal.context::<T>("cumsum"));
            }
        }
    }
}

#[test]
fn running_sums_never_fall_and_a_zero_never_changes_them() {
    check::<f16>(false);
    check::<bf16>(false);
    check::<f32>(false);
    check::<f64>(false);
    check::<f64>(true);
}
