//! The one kernel that two families make: a softmax's leaves take its lanes, and a reduction's its moving windows.

mod methods;
mod run;

pub(crate) use methods::methods;
pub(crate) use run::run;
