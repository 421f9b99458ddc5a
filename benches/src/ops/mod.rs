//! What each `op` of a case list means, one module for each family.

mod copy;
mod layers;
mod limits;
mod map;
mod reduce;
mod scan;
mod sort;
mod moves;

use anyhow::{Result, bail};

use half::{bf16, f16};

use crate::{bench::Bench, case::Case};

pub fn run(case: &Case, bench: &mut Bench<'_>) -> Result<()> {
    let (op, dtype) = (case.op.as_str(), case.dtype.as_str());
    macro_rules! for_types {
        ($($module:ident::$function:ident: $($type:ident)*),*) => {
            match dtype {
                $($(stringify!($type) => $module::$function::<$type>(case, bench),)*)*
                _ => bail!("there is no benchmark of {op:?} for {dtype:?}"),
            }
        };
    }
    match (op, dtype) {
        ("add_transposed" | "add_last_axis", _) => for_types!(map::add: u8 u16 i32 bf16 f32 f64),
        ("sum" | "var" | "max" | "argmax", _) => {
            for_types!(reduce::reduce: u8 u16 i32 f16 bf16, reduce::reduce_floats: f32 f64)
        }
        ("cumsum", _) => for_types!(scan::cumsum: u8 u16 i32 bf16, scan::cumsum_floats: f32 f64),
        _ if matches!(op, "sort" | "argsort" | "median") || op.starts_with("top") => {
            for_types!(sort::sort: u8 u16 i32 i64 bf16 f32 f64)
        }
        // A copy sees only the width.
        ("permute", "u8") => copy::permute::<u8>(case, bench),
        ("permute", "u16" | "f16" | "bf16") => copy::permute::<u16>(case, bench),
        ("permute", "i32" | "f32") => copy::permute::<f32>(case, bench),
        ("permute", "i64" | "f64") => copy::permute::<f64>(case, bench),
        ("permute_scale_to_f32", "u8") => copy::permute_scale::<u8>(case, bench),
        ("permute_scale_to_f32", "u16") => copy::permute_scale::<u16>(case, bench),
        ("permute_scale_to_f32", "f32") => copy::permute_scale::<f32>(case, bench),
        ("concatenate", "f32") => moves::concatenate::<f32>(case, bench),
        ("pad_constant" | "pad_reflect", "f32") => moves::pad::<f32>(case, bench),
        ("take", "f32") => moves::take::<f32>(case, bench),
        ("iterate_fold" | "iterate_runs" | "iterate_elements", "i32") => {
            layers::iterate(case, bench)
        }
        ("cursor", "i32") => layers::cursor(case, bench),
        ("accessor", "i32") => layers::accessor(case, bench),
        ("transform_output", "i32") => layers::transform_output(case, bench),
        ("unravel_batch", _) => layers::unravel_batch(case, bench),
        ("tads", "i32") => layers::tads(case, bench),
        _ => bail!("there is no benchmark of {op:?} for {dtype:?}"),
    }
}
