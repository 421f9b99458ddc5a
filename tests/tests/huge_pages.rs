//! The switch for huge-page advice, as Linux reports its effect. It holds for a whole process, so
//! this test has one of its own.
#![cfg(all(target_os = "linux", not(miri)))]

use std::fs;

use stridewise::{Result, kernels::set_huge_page_advice, prelude::*};

/// So large that the allocator maps it afresh, with no advice left from an earlier use.
const BYTES: usize = 64 << 20;

fn is_advised(memory: &[u8]) -> bool {
    let middle = memory[memory.len() / 2..].as_ptr().addr();
    let holds_it = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let [start, end] = [start, end].map(|text| usize::from_str_radix(text, 16).ok());
        Some((start?..end?).contains(&middle))
    };
    let maps = fs::read_to_string("/proc/self/smaps").unwrap_or_default();
    let mut lines = maps.lines().skip_while(|line| holds_it(line) != Some(true));
    lines.find(|line| line.starts_with("VmFlags")).is_some_and(|flags| flags.contains(" hg"))
}

/// Emulators, and kernels built without huge pages, do not.
fn system_takes_advice() -> bool {
    let mut memory = vec![0_u8; BYTES];
    let start = memory.as_ptr().align_offset(2 << 20);
    // SAFETY: the range is inside the vector, and the advice changes no contents.
    unsafe {
        libc::madvise(memory[start..].as_mut_ptr().cast(), BYTES - start, libc::MADV_HUGEPAGE)
    };
    is_advised(&memory)
}

#[test]
fn the_advice_can_be_turned_off_and_on() -> Result<()> {
    let ones = View::from(&[1_u8]).broadcast_to([BYTES])?;
    let by_default = ones.to_tensor()?;
    set_huge_page_advice(false);
    let off = ones.to_tensor()?;
    set_huge_page_advice(true);
    let found = [by_default, off, ones.to_tensor()?].each_ref().map(|it| is_advised(it.as_slice()));
    let takes = system_takes_advice();
    assert_eq!(found, [takes, false, takes]);
    Ok(())
}
