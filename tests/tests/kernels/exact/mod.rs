//! Results that plain arithmetic would wrap, truncate or blur are right, or are errors.

mod close_values;
mod integers;
mod scatter;

use std::fmt::Debug;

use stridewise::kernels::KernelError;

/// The message of an error.
#[track_caller]
fn refusal(result: Result<impl Debug, KernelError>) -> String {
    result.expect_err("it should be refused").to_string()
}
