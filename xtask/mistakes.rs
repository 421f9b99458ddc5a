//! What newcomers write that cannot compile, each with what the error must say.

use stridewise::prelude::*;

fn main() -> stridewise::Result<()> {
    let (a, dims): (_, &[i64]) = (View::from(&[1.0_f32]), &[2, 1]);
    a.sum(ndarray::Axis(0))?; // for ndarray's `Axis(n)`, write `n`
    a.cumsum(ndarray::Axis(0))?; // for ndarray's `Axis(n)`, write `n`
    a.softmax(ndarray::Axis(0))?; // for ndarray's `Axis(n)`, write `n`
    a.broadcast_to(dims)?; // write `Shape::from_signed(extents)?`
    Tensor::full(dims, 0)?; // write `Shape::from_signed(extents)?`
    a.slice_box([1..])?; // as in `slice_each((1..3, ..))`
    a.slice_box((1..3, ..))?; // as in `slice_each((1..3, ..))`
    (&a, &a, &a, &a, &a, &a, &a).map(|(x, ..)| x)?; // a map takes at most six inputs
    a.lazy(|x| x)?.take(0, [0])?; // write `map` in place of `lazy`
    a.lazy(|x| x)?.to_tensor()?; // write `map` in place of `lazy`
    Tensor::full([1], 0.0)?.update_from((a.lazy(|x| x)?,), |_, _| ())?; // `map` first
    Tensor::full([1], 0.0)?.update_from(&a, |_, _| ())?; // a single input is written `(&a,)`
    Ok(())
}
