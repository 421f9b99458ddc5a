//! Crops, mirrors and reorders a padded RGB frame without touching a pixel.

use stridewise_layout::{Layout, LayoutError};

fn main() -> Result<(), LayoutError> {
    let frame = Layout::padded([480, 638, 3], [1920])?;
    let crop = frame.slice_box([100..200, 50..250, 0..3])?;
    let planes = crop.flip(1)?.permute([2, 0, 1])?;
    println!("frame  {frame}\ncrop   {crop}\nplanes {planes}");
    println!("span {:?}, overlaps itself: {:?}", planes.span(), planes.self_overlap());
    Ok(())
}
