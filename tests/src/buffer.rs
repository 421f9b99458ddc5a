//! Strided test buffers whose gaps are poisoned.

use bytemuck::Pod;
use stridewise::{Layout, Tensor, View, ViewMut, kernels::Number};
use stridewise_testkit::{Rng, arrange, buffer_len, offsets};

static POISON: [u8; 4096] = [0xFF; _];

/// A layout over memory that ends where its span does and starts at an odd place. As a float the
/// poison is a NaN, so reading a gap spoils a result.
#[derive(Debug)]
pub struct Strided<T> {
    memory: Box<[T]>,
    /// Where the elements lie in the memory.
    pub layout: Layout,
}

/// The value in the gaps.
pub fn poison<T: Pod>() -> T {
    bytemuck::pod_read_unaligned(&vec![POISON[0]; size_of::<T>()])
}

/// A value with random bits.
pub fn random_bits<T: Pod>(rng: &mut Rng) -> T {
    let mut value = T::zeroed();
    rng.fill(bytemuck::bytes_of_mut(&mut value));
    value
}

impl<T: Pod> Strided<T> {
    /// All poison, with `layout` moved some elements into the memory.
    pub fn with_layout(layout: &Layout, rng: &mut Rng) -> Self {
        let layout = layout.with_offset(layout.offset() + rng.isize(0..19)).unwrap();
        Strided { memory: vec![poison(); buffer_len(&layout)].into(), layout }
    }

    /// A random arrangement of `shape`, all poison.
    pub fn output(shape: &[usize], rng: &mut Rng) -> Self {
        let layout =
            if rng.bool() { Layout::row_major(shape).unwrap() } else { arrange(shape, rng) };
        Self::with_layout(&layout, rng)
    }

    /// A random arrangement of `shape`, perhaps broadcast along some axes, filled by `value`.
    pub fn input(shape: &[usize], rng: &mut Rng, mut value: impl FnMut(&mut Rng) -> T) -> Self {
        let broadcasts = rng.u8(..6) == 0;
        let stored: Vec<_> =
            shape.iter().map(|&extent| if broadcasts && rng.bool() { 1 } else { extent }).collect();
        let mut input = Self::with_layout(&arrange(&stored, rng), rng);
        input.fill(|| value(rng));
        input.layout = input.layout.broadcast_to(shape).unwrap();
        input
    }

    /// Sets each element, in logical order.
    pub fn fill(&mut self, mut value: impl FnMut() -> T) {
        offsets(&self.layout).into_iter().for_each(|offset| self.memory[offset as usize] = value());
    }

    /// The elements in logical order.
    pub fn values(&self) -> Vec<T> {
        offsets(&self.layout).into_iter().map(|offset| self.memory[offset as usize]).collect()
    }

    /// The elements in logical order, after checking that every gap is still poison. It leaves
    /// the buffer all poison again.
    #[track_caller]
    pub fn take(&mut self) -> Vec<T> {
        let (offsets, poison) = (offsets(&self.layout), poison());
        let values = offsets.iter().map(|&offset| self.memory[offset as usize]).collect();
        offsets.iter().for_each(|&offset| self.memory[offset as usize] = poison);
        let mut pages = bytemuck::cast_slice::<T, u8>(&self.memory).chunks(POISON.len());
        let untouched = pages.all(|page| POISON.starts_with(page));
        assert!(untouched, "a gap of {} was written", self.layout);
        values
    }

    /// A shared view.
    pub fn view(&self) -> View<'_, T> {
        View::new(&self.memory, self.layout.clone()).unwrap()
    }

    /// A mutable view.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(&mut self.memory, self.layout.clone()).unwrap()
    }
}

/// Asserts equal bits, naming the first difference rather than printing everything.
#[track_caller]
pub fn assert_same_bits<T: Pod + std::fmt::Debug>(
    found: &[T],
    expected: &[T],
    context: impl std::fmt::Display,
) {
    assert_eq!(found.len(), expected.len(), "{context}");
    if bytemuck::cast_slice::<T, u8>(found) == bytemuck::cast_slice::<T, u8>(expected) {
        return;
    }
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        let same = bytemuck::bytes_of(found) == bytemuck::bytes_of(expected);
        assert!(same, "position {at} is {found:?}, not {expected:?}: {context}");
    }
}

/// Asserts equal shapes, and values that differ by at most `error` times one more than their size.
#[track_caller]
pub fn assert_near<T: Number>(found: &Tensor<T>, expected: &Tensor<T>, error: f64, context: &str) {
    assert_eq!(found.shape(), expected.shape(), "{context}");
    for (at, (found, expected)) in found.as_slice().iter().zip(expected.as_slice()).enumerate() {
        let (found, expected): (f64, f64) = (found.cast(), expected.cast());
        let is_near =
            expected.is_finite() && (found - expected).abs() <= error * (1.0 + expected.abs());
        assert!(
            is_near || is_same_float(found, expected),
            "{at} is {found}, not {expected}: {context}"
        );
    }
}

/// For each index over the other axes, the logical positions of the elements along `axes`. Both
/// are in logical order.
pub fn groups(shape: &[usize], axes: &[usize]) -> Vec<Vec<usize>> {
    let part = |inside: bool| {
        let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>() as isize;
        let chosen = (0..shape.len()).filter(|axis| axes.contains(axis) == inside);
        let (shape, strides): (Vec<_>, Vec<_>) = chosen.map(|at| (shape[at], stride(at))).unzip();
        offsets(&Layout::new(shape, strides, 0).unwrap())
    };
    let steps = part(true);
    part(false).iter().map(|at| steps.iter().map(|step| (at + step) as usize).collect()).collect()
}

/// The `values` at some `positions`.
pub fn pick<T: Copy>(values: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&position| values[position]).collect()
}

/// A float between -1 and 3, so that sums both cancel and grow.
pub fn moderate<T: Number>(rng: &mut Rng) -> T {
    (rng.f64() * 4.0 - 1.0).cast()
}

/// An integer with random bits, but for enough at the top that millions of them add up to an `i128`.
pub fn summable<T: Number>(rng: &mut Rng) -> T {
    match size_of::<T>() {
        16 => (random_bits::<T>(rng).cast::<f64>().signum() as i128 * rng.i128(0..1 << 100)).cast(),
        _ => random_bits(rng),
    }
}

/// A small integer that is mostly 1 or -1, so that products of any size come about.
pub fn factor<T: Number>(rng: &mut Rng) -> T {
    let magnitude = match rng.u16(..2000) {
        0 => 0.0,
        1..200 => f64::from(rng.u8(2..100)),
        _ => 1.0,
    };
    if rng.bool() && (-1.0).cast::<T>() != T::zeroed() { -magnitude } else { magnitude }.cast()
}

/// A product of integers: exactly if it fits, and as a float.
pub type Product = (Option<i128>, f64);

/// One more factor.
pub fn times<T: Number>((exact, float): Product, factor: T) -> Product {
    match factor.cast::<i128>() {
        _ if float == 0.0 => (exact, float),
        0 => (Some(0), 0.0),
        factor => (exact.and_then(|it| it.checked_mul(factor)), float * factor as f64),
    }
}

/// Whether a float is the nearest to a product that fits, or else is near.
pub fn is_product((exact, float): Product, found: f64) -> bool {
    exact.map_or(found == float || (found / float - 1.0).abs() < 1e-12, |it| {
        is_same_float(found, it as f64)
    })
}

/// A float near 1 or -1, so that a long product stays in range.
pub fn about_one<T: Number>(rng: &mut Rng) -> T {
    ((rng.f64() - 0.5) / 50.0 + if rng.bool() { 1.0 } else { -1.0 }).cast()
}

/// A number with many ties. Floats have both zeros, and a rare infinity or NaN of either sign.
pub fn awkward<T: Number>(rng: &mut Rng) -> T {
    let magnitude = match rng.u16(..3000) {
        0 => f64::NAN,
        1 | 2 => f64::INFINITY,
        3..60 => f64::from(rng.u8(..100)),
        _ => f64::from(rng.u8(..2)),
    };
    if rng.bool() { magnitude } else { -magnitude }.cast()
}

/// Whether the bits are equal, or both are NaNs.
pub fn is_same_float(found: f64, expected: f64) -> bool {
    found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan())
}

/// The greater of two floats, or the lesser, with -0 below +0. A NaN wins.
pub fn extreme(greatest: bool, a: f64, b: f64) -> f64 {
    if a.is_nan() || (!b.is_nan() && a.total_cmp(&b).is_gt() == greatest) { a } else { b }
}

/// An element that is wider and more aligned than a cache line.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(128))]
pub struct Aligned(pub [u64; 16]);

// SAFETY: it is an array of integers, which fills it.
unsafe impl bytemuck::Zeroable for Aligned {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for Aligned {}
