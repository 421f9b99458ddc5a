//! A 3 x 3 box blur of one channel of an interleaved image, through windows and accessors.

use stridewise_access::{AccessError, Tensor, View};

fn main() -> Result<(), AccessError> {
    let pixels: Vec<u32> = (0..5 * 6 * 3).map(|n| n * n % 31).collect();
    let green = View::row_major(&pixels, [5, 6, 3])?.select(2, 1)?;
    let windows = green.windows(0, 3, 1)?.windows(1, 3, 1)?.accessor::<4>()?;

    let [height, width, ..] = windows.shape();
    let mut blurred = Tensor::full([height, width], 0)?;
    for (at, pixel) in blurred.view_mut().indexed_mut() {
        *pixel = (0..9).map(|k| windows[[at[0], at[1], k / 3, k % 3]]).sum::<u32>() / 9;
    }
    println!("{green:2}\n\n{blurred:2}");
    Ok(())
}
