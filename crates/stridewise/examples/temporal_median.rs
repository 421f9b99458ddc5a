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

    // The median of an even number of frames can end in a half, and an integer output truncates
    // it, as `as` does. To round, take the result as a float and convert it on the way out.
    let (two_frames, rounding) = (clip.view().slice(0, ..2)?, |median: f32| median.round() as u8);
    let (mut truncated, mut rounded) = ([0_u8; HEIGHT * WIDTH], [0_u8; HEIGHT * WIDTH]);
    two_frames.median_into(0, &mut truncated)?;
    two_frames.median_into(0, (&mut rounded).transform(rounding))?;
    println!("between 0 and 255: {} truncated, {} rounded", truncated[0], rounded[0]);
    Ok(())
}
