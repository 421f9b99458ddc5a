//! Where each kernel reads and writes.

#![forbid(unsafe_code)]

pub(crate) mod concatenate;
pub(crate) mod in_place;
pub(crate) mod lookup;
pub(crate) mod pad;
pub(crate) mod planned_join;
pub(crate) mod scatter;
pub(crate) mod take;
