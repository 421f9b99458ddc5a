//! A few lines for each layer, from the bottom up.
//!
//! `cargo run --example tour`

use stridewise::{Index, Result, prelude::*};

fn main() -> Result<()> {
    // A layout maps coordinates to offsets. Rearranging one touches no memory.
    let layout = Layout::row_major([2, 3, 4])?.permute([2, 0, 1])?.flip(-1)?;
    println!("layout: {layout}");

    // An index knows an element by all three of its names.
    println!("index: {}", Index::from_position(&layout, 7)?);

    // A view is a layout over borrowed memory: here, two rows of three RGB pixels.
    let bytes: Vec<u8> = (0..18).map(|n| n * 7 % 18 * 15).collect();
    let pixels = View::row_major(&bytes, [2, 3, 3])?;
    let green = pixels.select(-1, 1)?;
    println!("green:\n{green}");

    // An output can change each value on its way into memory.
    let mut planes = Tensor::full([3, 2, 3], 0.0)?;
    pixels
        .permute([2, 0, 1])?
        .copy_into(planes.view_mut().transform(|x: u8| f32::from(x) / 255.0))?;

    // TADs are the sub-tensors along some axes.
    for (name, plane) in ["red", "green", "blue"].into_iter().zip(planes.tads([1, 2])?) {
        println!("{name} starts at {:.2}", plane[[0, 0]]);
    }

    // Kernels work along any axes of any layout, and on threads if asked.
    println!("means: {:.3}", planes.par().mean([1, 2])?);
    println!("running sums:\n{}", green.cumsum(-1)?);
    let order = green.argsort(-1, SortOrder::Descending)?;
    println!("brightest first:\n{}", green.take_along_axis(-1, &order)?);
    println!("padded:\n{}", green.pad(&[(0, 0), (1, 1)], PadMode::Edge)?);
    println!("mirrored:\n{}", concatenate(-1, &[green.clone(), green.flip(-1)?])?);

    // A plan is made once and run often.
    let (columns, rows) = (Layout::column_major([512, 512])?, Layout::row_major([512, 512])?);
    println!("plan: {}", CopyPlan::new(&columns, &rows, size_of::<f32>())?);

    // Whatever data can get wrong is an error that gives the numbers.
    if let Err(error) = green.take(0, View::from(&[0, 2])) {
        println!("error: {error}");
    }
    Ok(())
}
