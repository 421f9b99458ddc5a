//! What each `op` of a case list means, one module for each family.

mod copy;
mod layers;
mod limits;

use anyhow::{Result, bail};

use crate::{bench::Bench, case::Case};

pub fn run(case: &Case, bench: &mut Bench<'_>) -> Result<()> {
    match (case.op.as_str(), case.dtype.as_str()) {
        // A copy sees only the width.
        ("permute", "u8") => copy::permute::<u8>(case, bench),
        ("permute", "u16" | "f16" | "bf16") => copy::permute::<u16>(case, bench),
        ("permute", "i32" | "f32") => copy::permute::<f32>(case, bench),
        ("permute", "i64" | "f64") => copy::permute::<f64>(case, bench),
        ("permute_scale_to_f32", "u8") => copy::permute_scale::<u8>(case, bench),
        ("permute_scale_to_f32", "u16") => copy::permute_scale::<u16>(case, bench),
        ("permute_scale_to_f32", "f32") => copy::permute_scale::<f32>(case, bench),
        ("iterate_fold" | "iterate_runs" | "iterate_elements", "i32") => {
            layers::iterate(case, bench)
        }
        ("cursor", "i32") => layers::cursor(case, bench),
        ("accessor", "i32") => layers::accessor(case, bench),
        ("transform_output", "i32") => layers::transform_output(case, bench),
        ("unravel_batch", _) => layers::unravel_batch(case, bench),
        ("tads", "i32") => layers::tads(case, bench),
        (op, dtype) => bail!("there is no benchmark of {op:?} for {dtype:?}"),
    }
}
