//! Random layouts, and the slowest, plainest way to list their elements.

use fastrand::Rng;
use proptest::{collection::vec, prelude::*};
use stridewise_layout::Layout;

/// Every index of `shape`, in logical order.
pub fn coordinates(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![vec![]], |prefixes, &extent| {
        let extend = |prefix: &Vec<usize>, index| [&prefix[..], &[index]].concat();
        prefixes
            .iter()
            .flat_map(|prefix| (0..extent).map(move |index| extend(prefix, index)))
            .collect()
    })
}

/// Every element's offset, in logical order.
pub fn offsets(layout: &Layout) -> Vec<isize> {
    if layout.is_empty() {
        return vec![];
    }
    let axes = layout.shape().iter().zip(layout.strides());
    axes.fold(vec![layout.offset()], |starts, (&extent, &stride)| {
        let along = |start: isize| (0..extent as isize).map(move |index| start + index * stride);
        starts.into_iter().flat_map(along).collect()
    })
}

/// The length of a buffer that ends exactly where the layout's span does.
pub fn buffer_len(layout: &Layout) -> usize {
    layout.span().map_or(0, |span| *span.end() as usize + 1)
}

fn from_zero(shape: &[usize], strides: &[isize]) -> Layout {
    let layout = Layout::new(shape, strides, 0).unwrap();
    layout.with_offset(layout.span().map_or(0, |span| -span.start())).unwrap()
}

/// Lays `shape` out with no overlap, from offset 0: perhaps permuted, flipped, stepped or padded.
/// Strides that mean nothing get wild values.
pub fn arrange(shape: &[usize], rng: &mut Rng) -> Layout {
    let mut order: Vec<usize> = (0..shape.len()).collect();
    if rng.u8(..4) > 0 {
        rng.shuffle(&mut order);
    }
    let (flips, gaps) = (rng.u8(..3) == 0, rng.u8(..3) == 0);
    let mut strides = vec![0; shape.len()];
    let mut stride = if gaps && rng.bool() { rng.isize(2..6) } else { 1 };
    for &axis in order.iter().rev() {
        strides[axis] = match shape[axis] == 1 || shape.contains(&0) {
            true => [0, 1, -7, isize::MAX, isize::MIN][rng.usize(..5)],
            false if flips && rng.bool() => -stride,
            false => stride,
        };
        stride =
            stride * shape[axis] as isize + if gaps && rng.bool() { rng.isize(1..4) } else { 0 };
    }
    from_zero(shape, &strides)
}

fn small_shape() -> impl Strategy<Value = Vec<usize>> {
    let extent = prop_oneof![1 => Just(0), 5 => Just(1), 20 => 2..5_usize];
    prop_oneof![9 => vec(extent, 0..5), 1 => vec(1..3_usize, 8..11)]
}

/// Small layouts that a mutable view accepts.
pub fn unique_layout() -> impl Strategy<Value = Layout> {
    (small_shape(), any::<u64>())
        .prop_map(|(shape, seed)| arrange(&shape, &mut Rng::with_seed(seed)))
}

/// Small layouts of every kind, overlapping ones too, whose lowest offset is 0.
pub fn any_layout() -> impl Strategy<Value = Layout> {
    let arbitrary = (small_shape(), vec(-12..13_isize, 10));
    let arbitrary =
        arbitrary.prop_map(|(shape, strides)| from_zero(&shape, &strides[..shape.len()]));
    prop_oneof![unique_layout(), arbitrary]
}
