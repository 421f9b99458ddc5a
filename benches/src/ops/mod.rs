//! What each `op` of a case list means, one module for each family.

mod copy;
mod gaps;
mod limits;
mod loops;
mod map;
mod moves;
mod normalize;
mod pixels;
mod reduce;
mod running;
mod scan;
mod select;
mod small;
mod sort;
mod tads;
mod windows;

use anyhow::{Result, bail};

use half::{bf16, f16};

use crate::{bench::Bench, case::Case};

pub fn run(case: &Case, bench: &mut Bench) -> Result<()> {
    let (op, dtype) = (case.op.as_str(), case.dtype.as_str());
    macro_rules! for_types {
        ($($module:ident::$function:ident: $($type:ident)*),*) => {
            match dtype {
                $($(stringify!($type) => $module::$function::<$type>(case, bench),)*)*
                _ => bail!("there is no benchmark of {op:?} for {dtype:?}"),
            }
        };
    }
    // Moving elements sees only their width.
    macro_rules! by_width {
        ($module:ident::$function:ident) => {
            match dtype {
                "u8" => $module::$function::<u8>(case, bench),
                "u16" | "f16" | "bf16" => $module::$function::<u16>(case, bench),
                "i32" | "f32" => $module::$function::<f32>(case, bench),
                "i64" | "f64" => $module::$function::<f64>(case, bench),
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
        ("permute", _) => by_width!(copy::permute),
        ("permute_scale_to_f32", _) => for_types!(copy::permute_scale: u8 u16 f32),
        ("concatenate", _) => by_width!(moves::concatenate),
        ("pad_constant" | "pad_reflect", _) => by_width!(moves::pad),
        ("take", _) => by_width!(moves::take),
        ("take_along_axis", _) => by_width!(moves::take_along_axis),
        ("scatter_add", _) => for_types!(moves::scatter_add: i32 f32 f64),
        ("softmax" | "layer_norm", _) => for_types!(normalize::normalize: f16 bf16 f32 f64),
        ("nanmean" | "nanvar" | "nanmedian", _) => for_types!(gaps::reduce: f32 f64),
        _ if op.starts_with("moving_") || op.starts_with("max_pool") => {
            for_types!(windows::reduce: u8 f32 f64)
        }
        ("compress", _) => by_width!(select::compress),
        ("roll", _) => by_width!(select::roll),
        ("permute_in_place", _) => by_width!(copy::permute_own_buffer),
        ("upsample", _) => by_width!(pixels::upsample),
        ("block_max", _) => for_types!(pixels::block_max: u8 f32),
        ("add_as_f32", _) => for_types!(map::add_as_f32: f16 bf16),
        ("block_mean", "u8") => pixels::block_mean(case, bench),
        ("median_filter", "u8") => pixels::median_filter(case, bench),
        (_, "f32") if op.starts_with("math_") => loops::function(case, bench),
        (_, "f32") if op.starts_with("group_") => running::group_means(case, bench),
        (_, "f32") if op.starts_with("running_") => running::windows(case, bench),
        ("distances", "f32") => loops::distances(case, bench),
        ("weighted_sum", "f32") => loops::weighted_sum(case, bench),
        ("blur", "f32") => loops::blur(case, bench),
        ("masked_softmax", "f32") => loops::masked_softmax(case, bench),
        ("update_as_f32", "f16") => loops::update_as_f32(case, bench),
        ("add_row", "f32") => loops::add_row(case, bench),
        ("rope", "f32") => loops::rope(case, bench),
        ("tad_row_sums", "f32") => tads::row_sums(case, bench),
        ("tad_transposes", "f32") => tads::transposes(case, bench),
        (_, "f32") if op.starts_with("small_") => small::run(&op["small_".len()..], case, bench),
        _ => bail!("there is no benchmark of {op:?} for {dtype:?}"),
    }
}
