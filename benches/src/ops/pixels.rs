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
    let middle = |[a, b, c]: [u8; 3]| a.min(b).max(a.max(b).min(c));
    compare(case, bench, &[rows - 2, columns - 2], ours, |image, output| {
        limits::vectorised(
            #[inline(always)]
            || {
                for (top, medians) in output.chunks_exact_mut(columns - 2).enumerate() {
                    let lines = [0, 1, 2].map(|down| {
                        [0, 1, 2]
                            .map(|right| &image[(top + down) * columns + right..][..medians.len()])
                    });
                    for (at, median) in medians.iter_mut().enumerate() {
                        let [a, b, c] =
                            lines.map(|[left, centre, right]| [left[at], centre[at], right[at]]);
                        let least = [a, b, c].map(|[x, y, z]| x.min(y).min(z));
                        let most = [a, b, c].map(|[x, y, z]| x.max(y).max(z));
                        let (low, high) = (
                            least[0].max(least[1]).max(least[2]),
                            most[0].min(most[1]).min(most[2]),
                        );
                        *median = middle([low, middle([middle(a), middle(b), middle(c)]), high]);
                    }
                }
            },
        )
    })
}
