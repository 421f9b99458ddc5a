//! Loads the kernel's PTX, runs it on the first GPU and compares every byte with the CPU's.

use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use cudarc::{
    driver::{CudaContext, DeviceRepr, LaunchConfig, PushKernelArg, sys::is_culib_present},
    nvrtc::Ptx,
};
use stridewise_gpu_kernel::Job;
use stridewise_layout::Layout;

const THREADS_PER_BLOCK: u32 = 256;

#[repr(transparent)]
struct JobArgument(Job);

// SAFETY: a job is `repr(C)` and holds only integers, laid out alike on any 64-bit host and GPU.
unsafe impl DeviceRepr for JobArgument {}

fn main() -> Result<()> {
    let path = env::args().nth(1).context("usage: stridewise-gpu-host KERNEL.ptx")?;
    let ptx = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
    ensure!(usize::BITS == 64, "the kernel's arguments need a 64-bit host");
    // SAFETY: it loads NVIDIA's driver library, as the first call of the driver would.
    ensure!(unsafe { is_culib_present() }, "the CUDA driver library is not installed");
    let context = CudaContext::new(0).context("cannot open GPU 0")?;
    let kernel = context.load_module(Ptx::from_src(ptx))?.load_function("mean_to_bytes")?;
    let stream = context.default_stream();

    // Interleaved frames, upside down, averaged over time and colour into one grey picture,
    // which is stored by columns.
    let (frames, height, width) = (16, 270, 481);
    let from = Layout::row_major([frames, height, width, 3])?.flip(1)?;
    let to = Layout::column_major([height, width])?;
    let job = Job::new(&from, [0, 3], &to)?;
    let mut rng = fastrand::Rng::with_seed(1);
    let input: Vec<f32> = (0..from.len()).map(|_| rng.f32()).collect();

    let (argument, input_len) = (JobArgument(job), input.len());
    let device_input = stream.clone_htod(&input)?;
    let mut device_output = stream.alloc_zeros::<u8>(to.len())?;
    let blocks = u32::try_from(job.threads())?.div_ceil(THREADS_PER_BLOCK);
    let (grid_dim, block_dim) = ((blocks, 1, 1), (THREADS_PER_BLOCK, 1, 1));
    let mut launch = stream.launch_builder(&kernel);
    launch.arg(&argument).arg(&device_input).arg(&input_len).arg(&mut device_output);
    // SAFETY: these are the kernel's parameters in order, and `to` covers the output once.
    unsafe { launch.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 }) }?;
    let found = stream.clone_dtoh(&device_output)?;
    stream.synchronize()?;

    let mut expected = vec![0; to.len()];
    job.run_on_cpu(&input, &mut expected);
    if let Some(at) = (0..to.len()).find(|&at| found[at] != expected[at]) {
        bail!("byte {at} is {} on the GPU, but {} on the CPU", found[at], expected[at]);
    }
    println!("{}: all {} bytes equal the CPU's", context.name()?, to.len());
    Ok(())
}
