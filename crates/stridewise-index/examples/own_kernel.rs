//! A dot product of two differently strided operands, written on the loop nest.

use stridewise_index::{IndexError, Layout, LoopNest};

fn main() -> Result<(), IndexError> {
    let data: Vec<i64> = (0..24).collect();
    let left = Layout::row_major([4, 6])?;
    let right = left.flip(0)?;

    let nest = LoopNest::unordered([&left, &right])?;
    assert_eq!(nest.inner().strides, [1, 1], "both operands run along their rows");
    let dot = nest.offsets().fold_runs(0, |dot, run| {
        let [left, right] = run.offsets.map(|start| &data[start as usize..][..run.len]);
        dot + left.iter().zip(right).map(|(a, b)| a * b).sum::<i64>()
    });
    println!("loops {nest}\ndot product {dot}");
    Ok(())
}
