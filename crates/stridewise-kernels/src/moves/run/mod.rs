//! The drivers, each with a safe and typed entry.

pub(crate) mod concatenate;
mod direct;
pub(crate) mod in_place;
pub(crate) mod indices;
mod masks;
pub(crate) mod pad;
pub(crate) mod parts;
pub(crate) mod pattern;
mod points;
pub(crate) mod repeat;
pub(crate) mod roll;
pub(crate) mod scatter;
pub(crate) mod select;
pub(crate) mod take;
pub(crate) mod within;
