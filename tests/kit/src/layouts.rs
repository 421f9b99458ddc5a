//! Random layouts, and the slowest, plainest way to list their elements.

use fastrand::Rng;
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

pub(crate) fn from_zero(shape: &[usize], strides: &[isize]) -> Layout {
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
