//! The norms and the softmax of a transformer, each in one trip through memory.

use stridewise::{Result, prelude::*};

fn main() -> Result<()> {
    let tokens = Tensor::from_fn([2, 3, 4], |at| ((at[0] + 2) * (at[1] + 1) * (at[2] + 1)) as f32)?;

    let normed = tokens.normalize(ops::LayerNorm::new(1e-5).with_gain(&[2.0; 4]), -1)?;
    println!("layer norm of each row:\n{normed:.3}");
    // Each row is a multiple of 1, 2, 3, 4, whose mean is 2.5 and whose variance is 1.25.
    for (at, &found) in normed.view().indexed() {
        assert!((found - 2.0 * (at[2] as f32 - 1.5) / 1.25_f32.sqrt()).abs() < 1e-4);
    }

    // Any axes will do, and nothing is transposed first.
    let planes = tokens.normalize(ops::RmsNorm::new(1e-6), [1, 2])?;
    assert!((planes.norm2([1, 2])?[[0]] - 12_f32.sqrt()).abs() < 1e-4);

    // A causal mask, and then the softmax in the same memory.
    let causal =
        |[_, query, key]: [usize; 3], score| if key <= query { score } else { f32::NEG_INFINITY };
    let mut weights = tokens.map_indexed(causal)?;
    weights.normalize_in_place(ops::Softmax, -1)?;
    println!("attention weights:\n{weights:.3}");
    for (at, &found) in weights.view().indexed() {
        let power = |key| if key <= at[1] { tokens[[at[0], at[1], key]].exp() } else { 0.0 };
        assert!((found - power(at[2]) / (0..4).map(power).sum::<f32>()).abs() < 1e-6);
    }
    Ok(())
}
