//! Permuting in place, against a copy.

use stridewise::{Result, prelude::*};
use stridewise_testkit::{Rng, allocated_by, rounds, seed};
use stridewise_tests::{buffer::assert_same_bits, settings::*};

/// With elements of `N` words, each of which holds its position.
fn check<const N: usize>(shape: &[usize], order: &[usize], threads: Threads<'_>) -> Result<()>
where
    [u32; N]: bytemuck::Pod,
{
    let mut buffer = Vec::from_iter((0..shape.iter().product::<usize>() as u32).map(|at| [at; N]));
    let right = View::row_major(&buffer, shape)?.permute(order)?.to_tensor()?;
    let bytes = allocated_by(|| {
        assert_eq!(
            permute_in_place(&mut buffer, shape, order, threads).unwrap().shape(),
            right.shape()
        )
    });
    assert_same_bits(&buffer, right.as_slice(), format!("{order:?} of {shape:?}"));
    // The count is of this thread, which makes the scratch of all.
    assert!(
        bytes <= (3 << 20) + size_of_val(&buffer[..]) / 16,
        "{bytes} bytes for {order:?} of {shape:?}"
    );
    Ok(())
}

#[test]
fn of_any_shape_and_order() -> Result<()> {
    let (rng, settings) = (&mut Rng::with_seed(seed()), settings());
    for round in 0..rounds(40) {
        let shape = random_shape(rng, 60_000);
        let mut order = Vec::from_iter(0..shape.len());
        rng.shuffle(&mut order);
        check::<24>(&shape, &order, settings[round % 2].threads)?;
    }
    Ok(())
}

/// Each is too large for scratch.
#[test]
#[cfg(not(miri))]
fn by_panels_and_cycles() -> Result<()> {
    let jobs: [(&[usize], &[usize]); 8] = [
        (&[751, 523], &[1, 0]),
        (&[523, 751], &[1, 0]),
        (&[640, 640], &[1, 0]),
        (&[3, 130_003], &[1, 0]),
        (&[2, 130_003, 3], &[0, 2, 1]),
        (&[2, 3, 80_000], &[1, 0, 2]),
        (&[67, 59, 53, 5], &[2, 1, 0, 3]),
        (&[2; 19], &[18, 3, 9, 0, 17, 5, 11, 2, 16, 7, 13, 1, 15, 4, 10, 6, 14, 8, 12]),
    ];
    for (number, (shape, order)) in jobs.into_iter().enumerate().take(rounds(8).max(2)) {
        check::<3>(shape, order, settings()[number % 2].threads)?;
    }
    Ok(())
}

#[test]
#[cfg(not(any(miri, target_family = "wasm")))]
fn one_thread_stays_within_the_stated_scratch() {
    for shape in [[3001, 1009], [5, 600_011], [480, 500]] {
        let mut buffer = vec![0_f32; shape[0] * shape[1]];
        let most = (1 << 20) + size_of_val(&buffer[..]) / 16;
        let measure = move || {
            allocated_by(|| permute_in_place(&mut buffer, shape, [1, 0], Threads::ONE).is_ok())
        };
        let bytes = std::thread::spawn(measure).join().unwrap();
        assert!((1 << 16..most).contains(&bytes), "{bytes} bytes for {shape:?}");
    }
}

#[test]
fn a_wrong_shape_or_order_moves_nothing() {
    let mut buffer = [1, 2, 3, 4, 5, 6];
    for (shape, order) in [([2, 2], [1, 0]), ([2, 3], [1, 1]), ([2, 3], [2, 0])] {
        assert!(permute_in_place(&mut buffer, shape, order, Threads::ONE).is_err());
    }
    assert_eq!(buffer, [1, 2, 3, 4, 5, 6]);
}
