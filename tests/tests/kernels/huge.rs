//! Offsets, counts and indices beyond 32 bits.

use stridewise::{Result, prelude::*};

#[test]
#[ignore = "needs 9 GiB of memory"]
fn more_elements_than_u32_can_count() -> Result<()> {
    const SIDE: usize = (1 << 16) + 3;
    let (mut tensor, last) = (Tensor::full([SIDE, SIDE], 1_u8)?, SIDE - 1);
    (tensor[[last, 5]], tensor[[last, 9]], tensor[[7, last]]) = (200, 200, 100);
    assert!(last * SIDE > u32::MAX as usize);

    let flat = View::from(tensor.as_slice());
    assert_eq!(flat.par().sum(0)?[[]], (SIDE * SIDE + 199 + 199 + 99) as u64);
    assert_eq!(flat.par().argmax(0)?[[]], last * SIDE + 5);
    assert!(flat.argmax_into(0, &mut [0_u32]).is_err());

    let turned = tensor.view().transpose().par().to_tensor()?;
    assert_eq!((turned[[5, last]], turned[[9, last]], turned[[last, 7]]), (200, 200, 100));
    let mut expected = vec![SIDE as u64; SIDE];
    expected[7] += 99;
    expected[last] += 2 * 199;
    assert!(turned.par().sum(0)?.as_slice() == expected);
    Ok(())
}
