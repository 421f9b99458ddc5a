//! View operations. ndarray has the rank when we do: at run time for a view, and at compile time for
//! an accessor.

use std::hint::black_box;

use criterion::Criterion;
use ndarray::{ArrayView3, Axis};
use stridewise_access::View;
use stridewise_benchkit::{compare, floats};

/// The calls are spelled alike at both kinds of rank, but the types differ.
macro_rules! compare_operations {
    ($criterion:expr, $ours:ident, $theirs:ident) => {
        let (ours, theirs) = (|| black_box(&$ours), || black_box(&$theirs));
        let name = |call| format!("access/{}_{call}", stringify!($ours));
        compare::<f32>(
            $criterion,
            &name("lane_sums"),
            || ours().lanes(1).unwrap().map(|lane| lane.iter().sum::<f32>()).sum(),
            ("ndarray", || {
                theirs().lanes(Axis(1)).into_iter().map(|lane| lane.iter().sum::<f32>()).sum()
            }),
        );
        compare(
            $criterion,
            &name("chain"),
            || {
                let rows = ours().slice(0, black_box(5..90)).unwrap();
                rows.select(1, black_box(2_usize)).unwrap().transpose()[[1, 1]]
            },
            ("ndarray", || {
                let rows = theirs().slice_axis(Axis(0), black_box(5..90).into());
                rows.index_axis_move(Axis(1), black_box(2)).t()[[1, 1]]
            }),
        );
        compare(
            $criterion,
            &name("permute_flip"),
            || black_box(ours().permute([2, 0, 1]).unwrap().flip(1).unwrap())[[1, 1, 1]],
            ("ndarray", || {
                let turned = theirs().view();
                let mut order = turned.raw_dim();
                (order[0], order[1], order[2]) = (2, 0, 1);
                let mut turned = turned.permuted_axes(order);
                turned.invert_axis(Axis(1));
                black_box(turned)[[1, 1, 1]]
            }),
        );
    };
}

pub fn views_and_accessors(criterion: &mut Criterion) {
    let (data, shape) = (floats(4096 * 4 * 4), [4096, 4, 4]);
    let view = View::row_major(&data, shape).unwrap();
    let fixed = ArrayView3::from_shape(shape, &data).unwrap();
    let (accessor, dynamic) = (view.accessor::<3>().unwrap(), fixed.into_dyn());
    compare_operations!(criterion, view, dynamic);
    compare_operations!(criterion, accessor, fixed);
}
