//! Copies, maps, casts and slice kernels. They are always built, and their drivers are the engine's.

#![forbid(unsafe_code)]

pub(crate) mod cast;
pub(crate) mod copy;
pub(crate) mod inputs;
pub(crate) mod lanes;
pub(crate) mod map_plan;
pub(crate) mod too_many;
