//! Many small TADs, beside hand-written loops or ndarray.

use std::hint::black_box;

use criterion::Criterion;
use ndarray::ArrayView3;
use stridewise_benchkit::{add, compare, floats, mix, noise, run};
use stridewise_tad::{Layout, TadDescriptor, TadExt, TadPack, View};

/// A checksum of the sums of the TADs over the trailing axes.
fn checksums(criterion: &mut Criterion) {
    let data = noise(512 * 16 * 4 * 8, u32::MAX);
    let view = View::row_major(&data, [512, 16, 4, 8]).unwrap();
    let sum = |tad: View<u32>| tad.iter().fold(0, add);
    let by_hand =
        ("loop", || data.chunks(black_box(4 * 8)).map(|tad| tad.iter().fold(0, add)).fold(0, mix));
    let ours = || black_box(&view).tads([2, 3]).unwrap().map(sum).fold(0, mix);
    compare(criterion, "tad/sums", ours, by_hand);
}

/// Finding TADs by number, in a pack that has no table.
fn offsets(criterion: &mut Criterion) {
    let layout = Layout::row_major([64, 4, 100, 8]).unwrap();
    let pack = TadPack::new(TadDescriptor::new(&layout, [1, 3]).unwrap());
    let numbers = Vec::from_iter(noise(4096, 64 * 100).into_iter().map(|it| it as usize));
    let ours = || {
        let pack = black_box(&pack);
        numbers.iter().map(|&number| pack.offset(number).unwrap() as usize).sum::<usize>()
    };
    let by_hand = || {
        let (extent, [outer, inner]) = black_box((100, [4 * 100 * 8, 8]));
        numbers.iter().map(|number| number / extent * outer + number % extent * inner).sum()
    };
    compare(criterion, "tad/pack_offset", ours, ("loop", by_hand));
}

/// The calls are spelled alike at both kinds of rank, but the types differ.
macro_rules! compare_planes {
    ($criterion:expr, $ours:ident, $theirs:ident) => {
        let ours = || black_box(&$ours).tads([1, 2]).unwrap();
        let theirs = || black_box(&$theirs).outer_iter();
        let name = |call| format!("tad/{}_{call}", stringify!($ours));
        compare::<f32>(
            $criterion,
            &name("corners"),
            || ours().map(|plane| plane[[3, 3]]).sum(),
            ("ndarray", || theirs().map(|plane| plane[[3, 3]]).sum()),
        );
        compare::<f32>(
            $criterion,
            &name("sums"),
            || ours().map(|plane| plane.iter().sum::<f32>()).sum(),
            ("ndarray", || theirs().map(|plane| plane.iter().sum::<f32>()).sum()),
        );
        compare::<f32>(
            $criterion,
            &name("turned_sums"),
            || ours().map(|plane| plane.transpose().iter().sum::<f32>()).sum(),
            ("ndarray", || theirs().map(|plane| plane.t().iter().sum::<f32>()).sum()),
        );
    };
}

/// ndarray has the rank when we do: at run time for a view, and at compile time for an accessor.
fn planes(criterion: &mut Criterion) {
    let (shape, data) = ([4096, 4, 4], floats(4096 * 16));
    let fixed = ArrayView3::from_shape(shape, &data).unwrap();
    let (view, dynamic) = (View::row_major(&data, shape).unwrap(), fixed.into_dyn());
    compare_planes!(criterion, view, dynamic);
    let accessor = view.accessor::<3>().unwrap();
    compare_planes!(criterion, accessor, fixed);
}

fn main() {
    run(&[checksums, offsets, planes]);
}
