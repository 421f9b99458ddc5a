//! The still background of a video, as the median of each pixel over time. The frames' rows are
//! padded, as a decoder leaves them.

use stridewise::{Result, prelude::*};

const FRAMES: usize = 5;
const HEIGHT: usize = 4;
const WIDTH: usize = 6;
/// The distance from one row to the next.
const PITCH: usize = 8;
const PADDING: u8 = 0xEE;

fn scenery(row: usize, column: usize) -> u8 {
    (10 * row + column) as u8
}

fn main() -> Result<()> {
    // A bright bar crosses the scenery.
    let mut video = vec![PADDING; FRAMES * HEIGHT * PITCH];
    let layout = Layout::padded([FRAMES, HEIGHT, WIDTH], [HEIGHT * PITCH, PITCH])?;
    let mut clip = ViewMut::new(&mut video, layout)?;
    for (at, pixel) in clip.indexed_mut() {
        *pixel = if at[2] == at[0] { 255 } else { scenery(at[1], at[2]) };
    }

    // The output's type decides the result's, so bytes stay bytes. Frames that lie in separate
    // buffers would first go through `stack(0, &frames)`.
    let mut still = vec![PADDING; HEIGHT * PITCH];
    let frame = ViewMut::new(&mut still, Layout::padded([HEIGHT, WIDTH], [PITCH])?)?;
    let frame = clip.par().median_into(0, frame)?;
    println!("one frame:\n{:3}\nthe background:\n{frame:3}", clip.view().select(0, 2)?);

    assert!(frame.indexed().all(|(at, &pixel)| pixel == scenery(at[0], at[1])));
    assert!(still.chunks(PITCH).all(|row| row[WIDTH..] == [PADDING; PITCH - WIDTH]));
    Ok(())
}
