//! Looks up each token's embedding, and averages them for each sentence.

use stridewise_kernels::{KernelError, Kernels, Tensor, View};

fn main() -> Result<(), KernelError> {
    let table = Tensor::from_vec((0..20).map(|n| n as f32 / 10.0).collect(), [5, 4])?;
    let sentences = View::row_major(&[0_u32, 3, 3, 4, 1, 2], [2, 3])?;
    let embeddings = table.take(0, sentences)?;
    println!("{:.2}", embeddings.mean(1)?);
    Ok(())
}
