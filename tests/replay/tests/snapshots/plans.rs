//! A lost fast path shows here as a diff.

use stridewise::{Result, prelude::*};

use crate::layout;

/// The portable level is left out: what it can shuffle depends on the compilation target.
const LEVELS: [SimdLevel; 3] = [SimdLevel::Neon, SimdLevel::Avx2, SimdLevel::Avx512];

/// Inputs and their element widths, all within a 32-bit address space.
const INPUTS: [(&str, &str, usize); 13] = [
    ("dense", "(2048,2048):(2048,1)", 4),
    ("transposed", "(4096,4096):(1,4096)", 4),
    ("transposed bytes", "(4096,4096):(1,4096)", 1),
    ("transposed, in cache", "(64,64):(1,64)", 8),
    ("pixels to planes", "(3,1080,1920):(1,5760,3)", 1),
    ("planes to pixels", "(1080,1920,3):(1920,1,2073600)", 4),
    ("reversed channels", "(1080,1920,3):(5760,3,-1)+2", 1),
    ("heads of a batch", "(8,12,512,64):(393216,64,768,1)", 2),
    ("every other column", "(1000,500):(1000,2)", 4),
    ("every other row, transposed", "(500,1000):(2,1000)", 1),
    ("small blocks", "(20,3000,40):(40,800,1)", 4),
    ("broadcast row", "(1000,1000):(0,1)", 4),
    ("empty", "(0,5):(5,1)", 4),
];

/// The plan for each input, once for each level on which it differs.
fn plans<P: ToString>(
    plan: impl Fn(&Layout, usize, Machine) -> stridewise::Result<P>,
) -> Result<Vec<String>> {
    let mut lines = vec![];
    for (name, input, width) in INPUTS {
        lines.push(format!("{name}: {input}"));
        let mut last = String::new();
        for level in LEVELS {
            let machine = Machine::host().with_simd(level).with_caches(1 << 20, 32 << 20);
            let text = plan(&layout(input), width, machine)?.to_string();
            if text != last {
                lines.push(format!("    from {level}: {text}"));
            }
            last = text;
        }
    }
    Ok(lines)
}

/// [`plans`] along the first axis, then along the last.
fn axis_plans<P: ToString>(
    plan: impl Fn(&Layout, isize, usize, Machine) -> stridewise::Result<P>,
) -> Result<Vec<String>> {
    let mut lines = vec![];
    for axis in [0, -1] {
        lines.push(format!("# axis {axis}"));
        lines.extend(plans(|input, width, machine| plan(input, axis, width, machine))?);
    }
    Ok(lines)
}

fn dense(input: &Layout) -> Layout {
    Layout::row_major(input.shape()).unwrap()
}

#[test]
fn copy() -> Result<()> {
    let lines = plans(|input, width, machine| {
        Ok(CopyPlan::for_machine(input, &dense(input), width, machine)?)
    })?;
    snapshot!("copy_plans", lines);
    Ok(())
}

#[test]
fn map() -> Result<()> {
    let lines = plans(|input, width, machine| {
        let output = dense(input);
        Ok(MapPlan::for_machine(&[(&output, width), (input, width)], &output, machine)?)
    })?;
    snapshot!("map_plans", lines);
    Ok(())
}

#[test]
fn reduce() -> Result<()> {
    let lines = axis_plans(|input, axis, width, machine| {
        let kept = Axes::new(axis, input.rank())?.complement(input.rank());
        let shape: Vec<_> = kept.iter().map(|axis| input.shape()[axis]).collect();
        Ok(ReducePlan::for_machine(input, axis, &Layout::row_major(shape)?, width, machine)?)
    })?;
    snapshot!("reduce_plans", lines);
    Ok(())
}

#[test]
fn scan() -> Result<()> {
    let lines = axis_plans(|input, axis, width, machine| {
        Ok(ScanPlan::for_machine(input, axis, ScanMode::Inclusive, &dense(input), width, machine)?)
    })?;
    snapshot!("scan_plans", lines);
    Ok(())
}

#[test]
fn lanes() -> Result<()> {
    let lines = axis_plans(|input, axis, width, machine| {
        Ok(LanePlan::for_machine(input, axis, &dense(input), width, machine)?)
    })?;
    snapshot!("lane_plans", lines);
    Ok(())
}

#[test]
fn sort() -> Result<()> {
    let lines = axis_plans(|input, axis, width, machine| {
        Ok(SortPlan::for_machine(input, axis, width, machine)?)
    })?;
    snapshot!("sort_plans", lines);
    Ok(())
}
