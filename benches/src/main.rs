//! The worker behind the race of `cargo xtask bench`.

fn main() -> anyhow::Result<()> {
    stridewise_benches::serve()
}
