//! Input and output buffers: ordinary `Vec`s, touched beforehand.

use std::hint::black_box;

use anyhow::{Result, bail};
use bytemuck::Pod;
use half::{bf16, f16};
use stridewise::{Layout, View, ViewMut, kernels::Number};

use crate::case::Case;

/// An element type of the case lists.
pub trait Value: Number {
    /// A number in `[0, 1)`, scaled up for an integer type.
    fn from_unit(unit: f64) -> Self;
    /// Integers wrap.
    fn add(self, other: Self) -> Self;
}

macro_rules! values {
    ($($type:ty: $scale:literal, |$a:ident, $b:ident| $sum:expr;)*) => {$(
        impl Value for $type {
            fn from_unit(unit: f64) -> Self {
                (unit * $scale).cast()
            }

            #[inline(always)]
            fn add(self, $b: Self) -> Self {
                let $a = self;
                $sum
            }
        }
    )*};
}

values! {
    u8: 256.0, |a, b| a.wrapping_add(b);
    u16: 65536.0, |a, b| a.wrapping_add(b);
    i32: 1e9, |a, b| a.wrapping_add(b);
    i64: 1e11, |a, b| a.wrapping_add(b);
    f16: 1.0, |a, b| a + b;
    bf16: 1.0, |a, b| a + b;
    f32: 1.0, |a, b| a + b;
    f64: 1.0, |a, b| a + b;
}

/// Longer inputs repeat, since drawing their values would take longer than timing them. It is a
/// prime, so that the repeats line up with no axis.
const PERIOD: usize = 16_777_259;

/// A case's input.
pub struct Source<T> {
    memory: Vec<T>,
    misalign: usize,
    pub layout: Layout,
    dense: bool,
}

impl<T: Value> Source<T> {
    pub fn new(case: &Case, seed: u64) -> Result<Self> {
        let layout = case.layout()?;
        let len = case.misalign + layout.span().map_or(0, |span| *span.end() as usize + 1);
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut memory: Vec<T> = Vec::with_capacity(len);
        memory.extend((0..len.min(PERIOD)).map(|_| T::from_unit(rng.f64_inclusive() * 0.999)));
        while memory.len() < len {
            memory.extend_from_within(..PERIOD.min(len - memory.len()));
        }
        if let Some(order) = &case.order {
            let unit: fn(f64) -> f64 = match order.as_str() {
                "sorted" => |at| at,
                "reversed" => |at| 0.999 - at * 0.999,
                "equal" => |_| 0.5,
                "organ_pipe" => |at| at.min(1.0 - at),
                "nan" => |_| f64::NAN,
                other => bail!("unknown order {other:?}"),
            };
            for lane in ViewMut::new(&mut memory[case.misalign..], layout.clone())?
                .lanes_mut(case.axes[0])?
            {
                let len = lane.len() as f64;
                (0..).zip(lane).for_each(|(at, x)| *x = T::from_unit(unit(f64::from(at) / len)));
            }
        }
        let dense = layout.is_row_major() && layout.offset() == 0;
        Ok(Source { memory, misalign: case.misalign, layout, dense })
    }

    /// With NaN for a random tenth of the values.
    pub fn with_gaps(mut self) -> Self {
        let mut rng = fastrand::Rng::with_seed(10);
        self.memory.iter_mut().filter(|_| rng.u8(..10) == 0).for_each(|it| *it = f32::NAN.cast());
        self
    }

    pub fn is_dense(&self) -> bool {
        self.dense
    }

    /// The whole buffer, gaps included.
    pub fn buffer(&self) -> &[T] {
        black_box(&self.memory[self.misalign..])
    }

    /// Builds the view as a user would. This is part of what is timed.
    #[inline(always)]
    pub fn view(&self) -> stridewise::Result<View<'_, T>> {
        let layout = black_box(&self.layout);
        if self.dense {
            return Ok(View::row_major(self.buffer(), layout.shape())?);
        }
        Ok(View::new(
            self.buffer(),
            Layout::new(layout.shape(), layout.strides(), layout.offset())?,
        )?)
    }

    /// As much of the buffer as there are bytes in the cache lines that the elements touch.
    pub fn touched(&self) -> &[T] {
        if self.dense {
            return self.buffer();
        }
        let mut lines = vec![false; size_of_val(self.buffer()) / 64 + 1];
        let walk = stridewise::index::LoopNest::from(&self.layout).offsets();
        walk.for_each(|[offset]| lines[offset as usize * size_of::<T>() / 64] = true);
        let elements = lines.iter().filter(|&&touched| touched).count() * 64 / size_of::<T>();
        &self.buffer()[..elements.min(self.buffer().len())]
    }
}

/// A dense output.
pub struct Target<T> {
    memory: Vec<T>,
    misalign: usize,
    pub shape: Vec<usize>,
}

impl<T: Pod> Target<T> {
    pub fn new(case: &Case, shape: &[usize]) -> Self {
        let mut memory = vec![T::zeroed(); case.misalign + shape.iter().product::<usize>()];
        bytemuck::cast_slice_mut::<T, u8>(&mut memory).fill(0x55);
        Target { memory, misalign: case.misalign, shape: shape.to_vec() }
    }

    pub fn buffer(&mut self) -> &mut [T] {
        black_box(&mut self.memory[self.misalign..])
    }

    /// Whether it holds `expected`. It is then cleared for the next contender.
    pub fn holds(&mut self, expected: impl Iterator<Item = T>) -> bool
    where
        T: PartialEq,
    {
        let right = self.buffer().iter().copied().eq(expected);
        self.buffer().fill(T::zeroed());
        right
    }

    /// Like [`holds`](Self::holds), asking `is_right` about each lane of the input and of this.
    pub fn all_lanes<U: Value>(
        &mut self,
        source: &Source<U>,
        axis: usize,
        is_right: impl Fn(&[U], &[T]) -> bool,
    ) -> bool {
        let (mut input, mut found) = (vec![], vec![]);
        let mut compare = || {
            let (from, to) = (source.view()?, self.view()?);
            let mut pairs = from.lanes(axis)?.zip(to.view().lanes(axis)?);
            Ok::<_, stridewise::Error>(pairs.all(|(from, to)| {
                input.clear();
                found.clear();
                input.extend(from.iter().copied());
                found.extend(to.iter().copied());
                is_right(&input, &found)
            }))
        };
        let right = compare().unwrap_or(false);
        self.buffer().fill(T::zeroed());
        right
    }

    /// The buffer and its shape.
    #[inline(always)]
    pub fn parts(&mut self) -> (&mut [T], &[usize]) {
        (black_box(&mut self.memory[self.misalign..]), black_box(&self.shape))
    }

    /// Builds the view as a user would. This is part of what is timed.
    #[inline(always)]
    pub fn view(&mut self) -> stridewise::Result<ViewMut<'_, T>> {
        let (buffer, shape) = self.parts();
        Ok(ViewMut::row_major(buffer, shape)?)
    }
}
