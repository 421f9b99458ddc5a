use half::{bf16, f16};
use stridewise::{kernels::Number, prelude::*};
use stridewise_testkit::{Rng, affordable, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

/// The bounds of every integer type, and their neighbours.
fn integer_edges() -> impl Iterator<Item = i128> {
    let powers = (0..128).flat_map(|power| [1_i128 << power, -1 << power]);
    powers.flat_map(|edge| [-1, 0, 1].map(|step| edge.wrapping_add(step)))
}

fn float_edges() -> impl Iterator<Item = f64> {
    let near = |edge: f64| {
        let single = edge as f32;
        [
            edge,
            edge - 0.5,
            edge.next_up(),
            edge.next_down(),
            single.next_up().into(),
            single.next_down().into(),
        ]
    };
    let special = [-0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, f64::MIN_POSITIVE];
    integer_edges().map(|edge| edge as f64).chain(special).flat_map(near)
}

#[test]
#[allow(clippy::unnecessary_cast, reason = "the macro casts each type to itself too")]
fn every_pair_of_primitives_casts_as_rust_does() {
    macro_rules! pairs {
        ($($type:ty),*) => { pairs!(@from [$($type),*] $($type),*) };
        (@from $all:tt $($from:ty),*) => {$(pairs!(@to $from, $all);)*};
        (@to $from:ty, [$($to:ty),*]) => {
            let floats = float_edges().map(|x| x as $from);
            for x in floats.chain(integer_edges().map(|x| x as $from)).take(affordable(9999)) {
                let agree = [$(is_same(x.cast::<$to>(), x as $to)),*];
                assert!(!agree.contains(&false), "{x:?} as {}: {agree:?}", stringify!($($to),*));
            }
        };
    }
    pairs!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
}

fn is_same<T: Number>(found: T, expected: T) -> bool {
    let is_nan = |x: T| x.partial_cmp(&x).is_none();
    bytemuck::bytes_of(&found) == bytemuck::bytes_of(&expected)
        || (is_nan(found) && is_nan(expected))
}

/// Casts in bulk and one by one, which take different routes for `f16`.
fn assert_casts<T: Number, U: Number>(pairs: &[(T, U)]) {
    let (values, mut found): (Vec<T>, Vec<U>) =
        pairs.iter().map(|pair| (pair.0, U::zeroed())).unzip();
    View::from(&values[..]).cast_into(ViewMut::from(&mut found[..])).unwrap();
    for (&(value, expected), found) in pairs.iter().zip(found) {
        assert!(is_same(found, expected), "{value:?} became {found:?}, not {expected:?}");
        assert!(is_same(value.cast(), expected), "{value:?} is not {expected:?}");
    }
}

/// Values at, just below and just above the midpoint of each two neighbours. Rounding twice would
/// take the last two for ties.
fn rounds_once<H: Number>(from_bits: fn(u16) -> H, widen: fn(H) -> f64, infinity: u16) {
    let (mut floats, mut integers) = (vec![], vec![]);
    for low in (0..infinity).rev().take(affordable(1 << 15)) {
        let value = |bits| widen(from_bits(bits));
        let gap = if low + 1 == infinity {
            value(low) - value(low - 1)
        } else {
            value(low + 1) - value(low)
        };
        let (middle, even) = (value(low) + gap / 2.0, low + low % 2);
        for (float, step, bits) in
            [(middle.next_down(), -1, low), (middle, 0, even), (middle.next_up(), 1, low + 1)]
        {
            floats.extend([(float, from_bits(bits)), (-float, from_bits(bits | 0x8000))]);
            if gap > 2.0 && middle < i64::MAX as f64 {
                let integer = middle as i64 + step;
                integers.extend([(integer, from_bits(bits)), (-integer, from_bits(bits | 0x8000))]);
            }
        }
    }
    floats.extend([
        (f64::NAN, from_bits(0x7FFF)),
        (f64::MAX, from_bits(infinity)),
        (1e-300, from_bits(0)),
    ]);
    assert_casts(&floats);
    assert_casts(&integers);
    let every = (0..=u16::MAX).take(affordable(1 << 16)).map(from_bits);
    assert_casts(&every.map(|half| (half, widen(half) as f32)).collect::<Vec<_>>());
}

#[test]
fn halves_round_once_and_widen_exactly() {
    rounds_once(f16::from_bits, f16::to_f64, f16::INFINITY.to_bits());
    rounds_once(bf16::from_bits, bf16::to_f64, bf16::INFINITY.to_bits());
    assert_eq!(0x8080_0001_u32.cast::<bf16>(), bf16::from_bits(0x4F01));
    assert_eq!(u128::MAX.cast::<bf16>(), bf16::INFINITY);
    assert_eq!(
        (f16::NAN.cast::<i32>(), f16::MAX.cast::<u8>(), bf16::MIN.cast::<i8>()),
        (0, 255, -128)
    );
}

fn check<T: Number, U: Number>(value: fn(&mut Rng) -> T, oracle: fn(T) -> U) {
    let rng = &mut Rng::with_seed(seed() + size_of::<(T, U)>() as u64);
    for round in 0..rounds(30) {
        let shape = random_shape(rng, [500, 20_000][round % 2]);
        let input = Strided::input(&shape, rng, value);
        let context = input.layout.to_string();
        let found = reproducible(&shape, rng, &context, &|setting, output: ViewMut<U>| {
            setting.on(&input.view()).cast_into(output).map(drop)
        });
        assert_same_bits(
            &found,
            &input.values().into_iter().map(oracle).collect::<Vec<_>>(),
            context,
        );
    }
}

#[test]
fn casts_fuse_with_any_change_of_layout() {
    check(random_bits::<u8>, f32::from);
    check(random_bits::<f32>, |x| x as i8);
    check(moderate::<f16>, f16::to_f32);
    check(moderate::<f32>, f16::from_f32);
    check(|rng| f64::from(rng.f32()), |x| bf16::from_f32(x as f32));
}
