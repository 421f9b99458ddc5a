//! Running recorded inputs through the public API: case files, and the bodies of the fuzz targets.

#[cfg(feature = "cases")]
pub mod cases;
#[cfg(feature = "fuzz")]
pub mod fuzz;
