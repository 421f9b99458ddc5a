//! A user's program with six kernels on six types. Prints `type kernel seconds` for each.

use std::{any::type_name, hint::black_box, time::Instant};

use half::f16;
use stridewise::{Number, Result, prelude::*};

const SIDE: usize = 1024;

/// Prints the best of three runs.
fn time<R>(dtype: &str, kernel: &str, run: impl Fn() -> Result<R>) -> Result<()> {
    let mut best = f64::INFINITY;
    for _ in 0..3 {
        let start = Instant::now();
        black_box(run()?);
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{dtype} {kernel} {best:e}");
    Ok(())
}

/// `scale` spreads the values over much of the type's range.
fn six_kernels<T: Number>(scale: f64) -> Result<()> {
    // Multiples of an irrational number, modulo 1, are evenly spread and in no order.
    let value = |at: usize| ((at as f64 * std::f64::consts::SQRT_2).fract() * scale).cast::<T>();
    let values = Vec::from_iter((0..SIDE * SIDE).map(value));
    let (matrix, dtype) = (View::row_major(&values, [SIDE, SIDE])?, type_name::<T>());
    time(dtype, "transpose", || Ok(matrix.transpose().to_tensor()?))?;
    time(dtype, "sum", || Ok(matrix.sum(0)?))?;
    time(dtype, "max", || Ok(matrix.max(1)?))?;
    time(dtype, "argmax", || Ok(matrix.argmax(1)?))?;
    time(dtype, "cumsum", || Ok(matrix.cumsum(0)?))?;
    time(dtype, "sort", || Ok(matrix.sort(1, SortOrder::Ascending)?))
}

fn main() -> Result<()> {
    six_kernels::<f32>(1.0)?;
    six_kernels::<f16>(1.0)?;
    six_kernels::<u8>(256.0)?;
    six_kernels::<i8>(128.0)?;
    six_kernels::<i32>(1e9)?;
    six_kernels::<i64>(1e12)
}
