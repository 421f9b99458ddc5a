//! One plan for every TAD. The TADs of a pack share a layout, so they can share its planning.

use rayon::prelude::*;
use stridewise::{Result, prelude::*, tad::TadCache};

fn main() -> Result<()> {
    // Images of 4 rows, 6 columns and 3 channels. A TAD is one channel of one image.
    let images = Tensor::from_fn([8, 4, 6, 3], |at| (at[0] + 10 * at[1] + at[2] * at[3]) as f32)?;
    let cache = TadCache::new(1 << 20);
    let planes = cache.pack(&TadDescriptor::new(images.layout(), [1, 2])?)?;
    println!("planes: {planes}");

    // The mean of each row of a plane. A plan knows strides, and no address.
    let plan = ReducePlan::new(planes.inner(), 1, &Layout::row_major([4])?, size_of::<f32>())?;
    println!("plan: {plan}");

    // TADs are numbered row-major over the other axes, here the images and the channels.
    let mut means = Tensor::<f32>::zeros([8, 3, 4])?;
    for (plane, row_means) in planes.tads(&images)?.zip(means.tads_mut(2)?) {
        plan.run(ops::Mean, plane, row_means, Threads::ONE)?;
    }
    assert_eq!(means.view(), images.mean(2)?.permute([0, 2, 1])?);

    // Threads share the plan too. Each runs it on whole TADs.
    let mut greatest = Tensor::<f32>::zeros([8, 3, 4])?;
    let pairs = planes.tads(&images)?.into_par_iter().zip(greatest.tads_mut(2)?);
    pairs.try_for_each(|(plane, rows)| plan.run(ops::Max, plane, rows, Threads::ONE).map(drop))?;
    assert_eq!(greatest.view(), images.max(2)?.permute([0, 2, 1])?);
    Ok(())
}
