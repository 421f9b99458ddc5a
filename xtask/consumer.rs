//! A user's program. `cargo xtask package` builds and runs it outside the checkout.

use stridewise::prelude::*;

fn main() -> stridewise::Result<()> {
    let image = View::row_major(&[1_u8, 2, 3, 4, 5, 6], [2, 3])?;
    let planes = image.transpose().par().to_tensor()?;
    assert_eq!(planes.as_slice(), [1, 4, 2, 5, 3, 6]);
    assert_eq!(planes.sum(0)?.as_slice(), [6, 15]);
    println!("{planes}");
    Ok(())
}
