//! Input and output buffers: ordinary `Vec`s, touched beforehand.

use std::{fmt::Debug, hint::black_box};

use anyhow::{Result, bail};
use bytemuck::Pod;
use half::{bf16, f16};
use stridewise::{Layout, View, ViewMut};

use crate::case::Case;

/// An element type of the case lists.
pub trait Value: Pod + Debug + PartialOrd + Send + Sync {
    /// A number in `[0, 1)`, scaled up for an integer type.
    fn from_unit(unit: f64) -> Self;
    fn to_f64(self) -> f64;
}

macro_rules! values {
    ($($type:ty: |$unit:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Value for $type {
            fn from_unit($unit: f64) -> Self {
                $from
            }
            fn to_f64(self) -> f64 {
                let $value = self;
                $to
            }
        }
    )*};
}

values! {
    u8: |unit| (unit * 256.0) as u8, |x| x.into();
    u16: |unit| (unit * 65536.0) as u16, |x| x.into();
    i32: |unit| (unit * 1e9) as i32, |x| x.into();
    i64: |unit| (unit * 1e11) as i64, |x| x as f64;
    f16: |unit| f16::from_f64(unit), |x| x.into();
    bf16: |unit| bf16::from_f64(unit), |x| x.into();
    f32: |unit| unit as f32, |x| x.into();
    f64: |unit| unit, |x| x;
}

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
        let mut memory: Vec<T> =
            (0..len).map(|_| T::from_unit(rng.f64_inclusive() * 0.999)).collect();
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
