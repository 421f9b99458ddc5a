//! TADs against a plain grouping of the parent's elements.

use std::hash::{BuildHasher, RandomState};

use proptest::prelude::*;
use stridewise_tad::*;
use stridewise_testkit::*;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

type Outcome = Result<(), TadError>;

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn tads_group_the_parents_elements(layout in any_layout(), mask: u16, keep_unities: bool) {
        prop_assume!(layout.len() < 200);
        let (inside, outside): (Vec<_>, Vec<_>) = (0..layout.rank()).partition(|axis| mask >> axis & 1 == 1);
        let pick = |axes: &[usize], from: &[usize]| -> Vec<usize> { axes.iter().map(|&axis| from[axis]).collect() };
        let elements: Vec<_> = coordinates(layout.shape()).into_iter().zip(offsets(&layout)).collect();
        let group = |at| elements.iter().filter(|it| pick(&outside, &it.0) == at).map(|it| it.1).collect();
        let expected: Vec<Vec<isize>> = coordinates(&pick(&outside, layout.shape())).into_iter().map(group).collect();

        let pack = TadPack::new(TadDescriptor::new(&layout, &inside)?.with_keep_unities(keep_unities));
        let mut shape = layout.shape().to_vec();
        outside.iter().for_each(|&axis| shape[axis] = 1);
        prop_assert_eq!(pack.inner().shape(), if keep_unities { shape } else { pick(&inside, &shape) });
        for pack in [pack.clone(), pack.clone().with_table()?] {
            let tad = |number| offsets(&pack.inner().with_offset(layout.offset() + pack.offset(number).unwrap()).unwrap());
            prop_assert_eq!(&(0..pack.len()).map(tad).collect::<Vec<_>>(), &expected);
            prop_assert_eq!(pack.offset(pack.len()), None);
        }
        let data: Vec<isize> = (0..buffer_len(&layout) as isize).collect();
        let view = View::new(&data, layout.clone())?;
        check_iterator(|| view.tads(&inside).unwrap().map(|tad| tad.iter().copied().collect()), &expected);
        check_iterator(|| pack.tads(&view).unwrap().map(|tad| tad.iter().copied().collect()), &expected);
    }
}

#[test]
fn descriptors_are_equal_when_their_meaning_is() -> Outcome {
    let of = |layout: &str, axes: &[i32]| TadDescriptor::new(&layout.parse()?, axes);
    let hasher = RandomState::new();
    for (a, b) in [
        (of("(2,1,4):(4,9,1)+3", &[-1])?, of("(2,1,4):(4,-5,1)", &[2])?),
        (of("(2,3,4):(12,4,1)", &[2, 1])?, of("(2,3,4):(12,4,1)", &[1, 2])?),
        (of("(0,3):(7,7)", &[1])?, of("(0,3):(3,1)+9", &[1])?),
        (of("(3):(1)", &[0])?, of("(3):(1)", &[0])?.with_keep_unities(true)),
    ] {
        assert!(
            a == b && a.cmp(&b).is_eq() && hasher.hash_one(&a) == hasher.hash_one(&b),
            "{a} {b}"
        );
    }
    let rows = of("(2,2):(2,1)", &[1])?;
    assert_ne!(rows, rows.clone().with_keep_unities(true));
    assert_ne!(rows, of("(2,2):(1,2)", &[1])?);
    assert!(of("(2,2):(2,1)", &[1, -1]).is_err() && of("(2,2):(2,1)", &[2]).is_err());
    assert!(TadPack::new(rows).tads(View::row_major(&[0; 6], [2, 3])?).is_err());
    Ok(())
}

#[test]
fn nothing_is_allocated_without_a_table() -> Outcome {
    let huge = TadDescriptor::new(&Layout::column_major([1 << 14, 1 << 15, 3])?, 2)?;
    let pack = || TadPack::new(huge.clone());
    assert_eq!(
        allocated_by(|| assert_eq!(pack().offset((1 << 29) - 2), Some((1 << 29) - 1 - (1 << 14)))),
        0
    );
    let mut tensor = Tensor::full([2; 8], 1)?;
    assert_eq!(
        allocated_by(|| tensor.tads_mut([1, 3, 4]).unwrap().flatten().for_each(|x| *x += 1)),
        0
    );
    assert_eq!(tensor.as_slice(), [2; 256]);
    Ok(())
}
