//! Groups and moving windows, beside the running loops that a user would write.

use std::collections::VecDeque;

use anyhow::{Result, bail};
use stridewise::prelude::*;

use super::{
    limits::vectorised,
    loops::{duel, plain},
};
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::Source,
};

/// An operation's name, and the number at its end.
fn name_and_number(case: &Case) -> Result<(&str, usize)> {
    let (name, number) = case.op.split_at(case.op.trim_end_matches(char::is_numeric).len());
    Ok((name, number.parse()?))
}

/// `group_runsN` and `group_randomN`: means over the middle of three axes, by `N` labels that come in runs of 30
/// or at random.
pub fn group_means(case: &Case, bench: &mut Bench) -> Result<()> {
    let [outer, len, inner] = case.shape[..] else { bail!("groups have three extents") };
    let ((name, count), x) = (name_and_number(case)?, Source::<f32>::new(case, 1)?);
    let scrambled = |at: usize| {
        ((at as u64).wrapping_mul(at as u64 | 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize
    };
    let label = |at| if name == "group_runs" { at / 30 } else { scrambled(at) } % count;
    let labels = Vec::from_iter((0..len).map(|at| label(at) as u32));
    let ours = |setting: &Setting, output: ViewMut<'_, f32>| {
        setting.apply(&x.view()?).mean_into(Groups::new(1, &labels[..], count), output)?;
        Ok(())
    };
    let plain = plain!(|results| {
        let (mut sizes, mut sums) = (vec![0.0; count], vec![0.0; count * inner]);
        labels.iter().for_each(|&label| sizes[label as usize] += 1.0);
        for (results, x) in results.chunks_mut(count * inner).zip(x.buffer().chunks(len * inner)) {
            sums.fill(0.0);
            if inner == 1 {
                x.iter().zip(&labels).for_each(|(&x, &label)| sums[label as usize] += f64::from(x));
            } else {
                for (row, &label) in x.chunks_exact(inner).zip(&labels) {
                    let sums = sums[label as usize * inner..].iter_mut();
                    sums.zip(row).for_each(|(sum, &x)| *sum += f64::from(x));
                }
            }
            for ((results, sums), size) in
                results.chunks_mut(inner).zip(sums.chunks(inner)).zip(&sizes)
            {
                results
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(result, sum)| *result = (sum / size) as f32);
            }
        }
    });
    duel((case, bench), &[outer, count, inner], ours, plain)
}

/// `running_meanN`, `running_argmaxN` and `running_medianN`, down the first of two axes. Only the mean has
/// several columns, and its loop subtracts the value that leaves.
pub fn windows(case: &Case, bench: &mut Bench) -> Result<()> {
    let [len, inner] = case.shape[..] else { bail!("running windows have two extents") };
    let ((name, window), source) = (name_and_number(case)?, Source::<f32>::new(case, 1)?);
    let (x, shape) = (source.buffer(), &[len - window + 1, inner]);
    let ours = |setting: &Setting, output: ViewMut<'_, f32>| {
        let windows = source.view()?.windows(0, window, 1)?;
        match name {
            "running_mean" => drop(setting.apply(&windows).mean_into(2, output)?),
            "running_median" => drop(setting.apply(&windows).median_into(2, output)?),
            _ => drop(
                setting.apply(&windows).argmax_into(2, output.transform(|at: u32| at as f32))?,
            ),
        }
        Ok(())
    };
    let plain = plain!(|results| match name {
        "running_mean" => running_means(x, [window, inner], results),
        "running_median" => running_medians(x, window, results),
        _ => running_peaks(x, window, results),
    });
    duel((case, bench), shape, ours, plain)
}

#[inline(always)]
fn running_means(x: &[f32], [window, inner]: [usize; 2], results: &mut [f32]) {
    let (head, entering) = x.split_at((window - 1) * inner);
    let (mut sums, scale) = (vec![0.0; inner], 1.0 / window as f64);
    for row in head.chunks_exact(inner) {
        sums.iter_mut().zip(row).for_each(|(sum, &x)| *sum += f64::from(x));
    }
    let step = |sum: &mut f64, (result, (&new, &old)): (&mut f32, (&f32, &f32))| {
        *result = ((*sum + f64::from(new)) * scale) as f32;
        *sum += f64::from(new) - f64::from(old);
    };
    if let [mut sum] = sums[..] {
        return results.iter_mut().zip(entering.iter().zip(x)).for_each(|it| step(&mut sum, it));
    }
    for (results, (new, old)) in
        results.chunks_exact_mut(inner).zip(entering.chunks(inner).zip(x.chunks(inner)))
    {
        for (sum, it) in sums.iter_mut().zip(results.iter_mut().zip(new.iter().zip(old))) {
            step(sum, it);
        }
    }
}

/// Of an odd window, which is kept in order.
fn running_medians(x: &[f32], window: usize, results: &mut [f32]) {
    let mut held = x[..window - 1].to_vec();
    held.sort_by(f32::total_cmp);
    for (result, (&new, &old)) in results.iter_mut().zip(x[window - 1..].iter().zip(x)) {
        held.insert(held.partition_point(|&it| it < new), new);
        *result = held[window / 2];
        held.remove(held.partition_point(|&it| it < old));
    }
}

/// The queue has the positions that no later value beats.
fn running_peaks(x: &[f32], window: usize, results: &mut [f32]) {
    let mut unbeaten = VecDeque::new();
    for (end, &new) in x.iter().enumerate() {
        while unbeaten.pop_back_if(|at| x[*at] < new).is_some() {}
        unbeaten.push_back(end);
        if let Some(start) = (end + 1).checked_sub(window) {
            unbeaten.pop_front_if(|at| *at < start);
            results[start] = (unbeaten[0] - start) as f32;
        }
    }
}
