//! Strided test buffers whose gaps are poisoned.

use bytemuck::Pod;
use stridewise::{Layout, View, ViewMut};
use stridewise_testkit::{Rng, arrange, buffer_len, offsets};

const POISON: u8 = 0xFF;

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
    bytemuck::pod_read_unaligned(&vec![POISON; size_of::<T>()])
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
        let (values, poison) = (self.values(), poison());
        self.fill(|| poison);
        let untouched =
            bytemuck::cast_slice::<T, u8>(&self.memory).iter().all(|&byte| byte == POISON);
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
    if let Some(at) = (0..found.len())
        .find(|&at| bytemuck::bytes_of(&found[at]) != bytemuck::bytes_of(&expected[at]))
    {
        panic!("position {at} is {:?}, not {:?}: {context}", found[at], expected[at]);
    }
}
