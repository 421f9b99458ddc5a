//! The kernels' suite on criterion.

fn main() -> anyhow::Result<()> {
    stridewise_benches::time_suite()
}
