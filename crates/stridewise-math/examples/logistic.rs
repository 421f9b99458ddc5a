//! Scores a classifier's logits, in plain loops that the compiler vectorises.

use stridewise_math::{exp, ln_1p, sigmoid};

/// The cross-entropy of a logit against a label of 0 or 1, in a form that cannot overflow.
fn loss(logit: f32, label: f32) -> f32 {
    logit.max(0.0) - logit * label + ln_1p(exp(-logit.abs()))
}

fn main() {
    let (logits, labels) = ([-200.0, -3.0, 0.0, 0.5, 30.0], [1.0, 0.0, 1.0, 0.0, 1.0]);
    let losses: Vec<f32> = logits.iter().zip(labels).map(|(&x, label)| loss(x, label)).collect();
    println!("probabilities {:?}\nlosses        {losses:?}", logits.map(sigmoid));
}
