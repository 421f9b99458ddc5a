//! The outputs that [`Output`](crate::Output)'s methods return. They stack in any order.

pub(crate) mod discard;
mod scatter;
mod transform;
mod zip;

pub use discard::Discard;
pub use scatter::Scatter;
pub use transform::{Transform, Update};
pub use zip::Zip;
