//! Doubling, halving and filtering images, beside the loops that a user would write.

use std::cell::RefCell;

use anyhow::{Result, bail};
use stridewise::prelude::*;

use super::limits;
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target, Value},
    race::Race,
};

/// The rows and the columns of the smaller image. The case's shape is that of the input.
fn size_of_image(case: &Case) -> Result<[usize; 2]> {
    match case.shape[..] {
        [rows, columns] if matches!(case.op.as_str(), "upsample" | "median_filter") => {
            Ok([rows, columns])
        }
        [rows, 2, columns, 2] if case.op.starts_with("block_") => Ok([rows, columns]),
        _ => bail!("{:?} is no shape for {}", case.shape, case.op),
    }
}

/// Times `ours` and a plain loop over the buffers, which also gives the right results.
fn compare<T: Value>(
    case: &Case,
    bench: &mut Bench,
    shape: &[usize],
    ours: impl Fn(&Setting, View<'_, T>, ViewMut<'_, T>) -> Result<()>,
    plain: impl Fn(&[T], &mut [T]),
) -> Result<()> {
    let (source, mut expected) = (Source::<T>::new(case, 1)?, Target::<T>::new(case, shape));
    plain(source.buffer(), expected.buffer());
    let (target, read) = (RefCell::new(Target::new(case, shape)), size_of_val(source.buffer()));
    bench.reply.bytes = read.max(size_of_val(expected.buffer()));
    let mut race = Race::new(bench);
    race.checked(
        "stridewise",
        &target,
        |setting, target| ours(setting, source.view()?, target.view()?),
        |target| target.holds(expected.buffer().iter().copied()),
    )?;
    race.enter("loop", |_| plain(source.buffer(), target.borrow_mut().buffer()));
    limits::copy(&mut race, read, &source, &target)?;
    race.run();
    Ok(())
}

/// Each pixel becomes 2 x 2, as a copy of a broadcast view.
pub fn upsample<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let [rows, columns] = size_of_image(case)?;
    let shape = [rows, 2, columns, 2];
    let ours = |setting: &Setting, image: View<'_, T>, output: ViewMut<'_, T>| {
        setting
            .apply(&image.reshape([rows, 1, columns, 1])?.broadcast_to(shape)?)
            .copy_into(output)?;
        Ok(())
    };
    compare(case, bench, &shape, ours, |image, output| {
        for (row, pair) in image.chunks_exact(columns).zip(output.chunks_exact_mut(4 * columns)) {
            for doubled in pair.chunks_exact_mut(2 * columns) {
                doubled.as_chunks_mut().0.iter_mut().zip(row).for_each(|(two, &x)| *two = [x; 2]);
            }
        }
    })
}

/// The greatest of each 2 x 2 pixels.
pub fn block_max<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let shape @ [_, columns] = size_of_image(case)?;
    let ours = |setting: &Setting, blocks: View<'_, T>, output: ViewMut<'_, T>| {
        setting.apply(&blocks).max_into([1, 3], output)?;
        Ok(())
    };
    let greater = |a: T, b: T| if b > a { b } else { a };
    compare(case, bench, &shape, ours, |image, output| {
        for (pair, row) in image.chunks_exact(4 * columns).zip(output.chunks_exact_mut(columns)) {
            let (upper, lower) = pair.split_at(2 * columns);
            let blocks = upper.as_chunks().0.iter().zip(lower.as_chunks().0);
            for (best, (&[a, b], &[c, d])) in row.iter_mut().zip(blocks) {
                *best = greater(greater(a, b), greater(c, d));
            }
        }
    })
}

/// The rounded mean of each 2 x 2 pixels.
pub fn block_mean(case: &Case, bench: &mut Bench) -> Result<()> {
    let shape @ [_, columns] = size_of_image(case)?;
    let quarter = |sum: u16| ((sum + 2) / 4) as u8;
    let ours = |setting: &Setting, blocks: View<'_, u8>, output: ViewMut<'_, u8>| {
        setting.apply(&blocks).sum_into([1, 3], output.transform(quarter))?;
        Ok(())
    };
    compare(case, bench, &shape, ours, |image, output| {
        limits::vectorised(
            #[inline(always)]
            || {
                for (pair, row) in
                    image.chunks_exact(4 * columns).zip(output.chunks_exact_mut(columns))
                {
                    let (upper, lower) = pair.as_chunks().0.split_at(columns);
                    for (mean, (&[a, b], &[c, d])) in row.iter_mut().zip(upper.iter().zip(lower)) {
                        *mean = quarter(u16::from(a) + u16::from(b) + u16::from(c) + u16::from(d));
                    }
                }
            },
        )
    })
}

/// The median of each 3 x 3 pixels.
pub fn median_filter(case: &Case, bench: &mut Bench) -> Result<()> {
    let [rows, columns] = size_of_image(case)?;
    let ours = |setting: &Setting, image: View<'_, u8>, output: ViewMut<'_, u8>| {
        setting.apply(&image.windows(0, 3, 1)?.windows(1, 3, 1)?).median_into([2, 3], output)?;
        Ok(())
    };
    let least = |[a, b, c]: [u8; 3]| a.min(b).min(c);
    let most = |[a, b, c]: [u8; 3]| a.max(b).max(c);
    let middle = |[a, b, c]: [u8; 3]| a.min(b).max(a.max(b).min(c));
    compare(case, bench, &[rows - 2, columns - 2], ours, |image, output| {
        limits::vectorised(
            #[inline(always)]
            || {
                for (top, medians) in output.chunks_exact_mut(columns - 2).enumerate() {
                    // Plain slices of one length, or the loop is not vectorised.
                    let len = medians.len();
                    let line =
                        |down: usize, right: usize| &image[(top + down) * columns + right..][..len];
                    let upper = (line(0, 0), line(0, 1), line(0, 2));
                    let centre = (line(1, 0), line(1, 1), line(1, 2));
                    let lower = (line(2, 0), line(2, 1), line(2, 2));
                    for (at, median) in (0..len).zip(medians) {
                        let a = [upper.0[at], upper.1[at], upper.2[at]];
                        let b = [centre.0[at], centre.1[at], centre.2[at]];
                        let c = [lower.0[at], lower.1[at], lower.2[at]];
                        let low = least(a).max(least(b)).max(least(c));
                        let high = most(a).min(most(b)).min(most(c));
                        *median = middle([low, middle([middle(a), middle(b), middle(c)]), high]);
                    }
                }
            },
        )
    })
}
