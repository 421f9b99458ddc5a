//! Asking how large the caches are.

/// The size of the data cache at `level`, if the processor or the system tells.
pub(crate) fn cache_bytes(level: u8) -> Option<usize> {
    if cfg!(miri) { None } else { ask(level).filter(|&bytes| bytes > 0) }
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
fn ask(level: u8) -> Option<usize> {
    use raw_cpuid::{CacheType, CpuId};

    let mut caches = CpuId::new().get_cache_parameters()?;
    let cache =
        caches.find(|it| it.level() == level && it.cache_type() != CacheType::Instruction)?;
    let set = cache.associativity() * cache.physical_line_partitions();
    Some(set * cache.coherency_line_size() * cache.sets())
}

#[cfg(all(not(any(target_arch = "x86", target_arch = "x86_64")), target_os = "linux"))]
fn ask(level: u8) -> Option<usize> {
    let caches = std::fs::read_dir("/sys/devices/system/cpu/cpu0/cache").ok()?;
    caches.flatten().find_map(|cache| {
        let read = |name: &str| std::fs::read_to_string(cache.path().join(name)).ok();
        if read("level")?.trim().parse() != Ok(level) || read("type")?.trim() == "Instruction" {
            return None;
        }
        // The kernel always writes the size in KiB.
        read("size")?.trim().strip_suffix('K')?.parse::<usize>().ok()?.checked_mul(1024)
    })
}

/// Apple's cores share their L2 within a cluster and report no L3, so one core's share counts as
/// its L2, and the whole as the L3.
#[cfg(all(not(any(target_arch = "x86", target_arch = "x86_64")), target_vendor = "apple"))]
fn ask(level: u8) -> Option<usize> {
    let read = |name: &std::ffi::CStr| {
        // A narrower number fills the low bytes.
        let (mut value, mut bytes) = (0_usize, size_of::<usize>());
        let (place, nothing) = ((&raw mut value).cast(), std::ptr::null_mut());
        // SAFETY: the name ends in a zero, the call writes at most `bytes`, and it sets nothing.
        let status = unsafe { libc::sysctlbyname(name.as_ptr(), place, &mut bytes, nothing, 0) };
        (status == 0).then_some(value)
    };
    let sharing = if level == 2 { read(c"hw.perflevel0.cpusperl2")? } else { 1 };
    read(c"hw.perflevel0.l2cachesize")?.checked_div(sharing)
}

#[cfg(not(any(
    target_arch = "x86",
    target_arch = "x86_64",
    target_os = "linux",
    target_vendor = "apple"
)))]
fn ask(_level: u8) -> Option<usize> {
    None
}
