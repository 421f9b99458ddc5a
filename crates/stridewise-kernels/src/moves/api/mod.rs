//! The public plans and functions.

#![forbid(unsafe_code)]

pub(crate) mod concatenate;
pub(crate) mod in_place;
pub(crate) mod pad;
pub(crate) mod rearrange;
pub(crate) mod scatter;
pub(crate) mod take;
