//! The layout algebra beside ndarray's, both at run-time rank.

use std::hint::black_box;

use criterion::Criterion;
use ndarray::{ArrayViewD, Axis};
use stridewise_benchkit::{compare, run};
use stridewise_layout::Layout;

const SHAPE: &[usize] = &[8, 12, 24, 10];
const DATA: &[u8] = &[0; 8 * 12 * 24 * 10];

fn layout() -> Layout {
    Layout::row_major(black_box(SHAPE)).unwrap()
}

fn array() -> ArrayViewD<'static, u8> {
    ArrayViewD::from_shape(black_box(SHAPE), DATA).unwrap()
}

/// Each result is made in full, and its first stride is compared.
fn algebra(criterion: &mut Criterion) {
    let ours = |layout: Layout| black_box(&layout).strides()[0];
    let theirs = |array: ArrayViewD<u8>| black_box(&array).strides()[0];
    compare(criterion, "layout/row_major", || ours(layout()), ("ndarray", || theirs(array())));

    let (layout, array, order) = (layout(), array(), &[2, 0, 3, 1][..]);
    compare(
        criterion,
        "layout/permute",
        || ours(black_box(&layout).permute(black_box(order)).unwrap()),
        ("ndarray", || theirs(black_box(&array).view().permuted_axes(black_box(order)))),
    );
    compare(
        criterion,
        "layout/slice",
        || ours(black_box(&layout).slice(1, black_box(2..9)).unwrap()),
        ("ndarray", || theirs(black_box(&array).slice_axis(Axis(1), black_box(2..9).into()))),
    );
    let matrix = || black_box(&[96, 240][..]);
    compare(
        criterion,
        "layout/reshape",
        || ours(black_box(&layout).reshape(matrix()).unwrap()),
        ("ndarray", || theirs(black_box(&array).view().into_shape_with_order(matrix()).unwrap())),
    );
}

fn offset_of(criterion: &mut Criterion) {
    let (layout, array, coords) = (layout(), array(), &[7, 3, 20, 5][..]);
    let by_ndarray = || {
        let element: *const u8 = &black_box(&array)[black_box(coords)];
        element.addr() - array.as_ptr().addr()
    };
    let ours = || black_box(&layout).offset_of(black_box(coords)).unwrap() as usize;
    compare(criterion, "layout/offset_of", ours, ("ndarray", by_ndarray));
}

fn main() {
    run(&[algebra, offset_of]);
}
