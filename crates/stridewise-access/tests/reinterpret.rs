//! The same bytes as other elements.

use proptest::prelude::*;
use stridewise_access::{AccessError, Layout, LayoutError, View, ViewMut};
use stridewise_testkit::{any_layout, buffer_len, config, offsets, unique_layout};

fn pixels(layout: &Layout) -> Vec<[u16; 3]> {
    (0..buffer_len(layout) as u16).map(|at| [at, !at, at ^ 77]).collect()
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn elements_split_and_join(layout in any_layout()) {
        let buffer = pixels(&layout);
        let view = View::new(&buffer, layout.clone())?;
        let parts = view.split_elements::<u16>()?;
        assert_eq!(parts.shape(), [layout.shape(), &[3]].concat());
        assert!(parts.iter().eq(view.iter().flatten()));
        assert_eq!(parts.join_elements::<[u16; 3]>()?, view);
        let bytes = parts.reinterpret::<u8>()?;
        assert!(bytes.iter().copied().eq(parts.iter().flat_map(|part| part.to_ne_bytes())));
        assert_eq!(bytes.reinterpret::<u16>()?, parts);
        let signed = parts.flip(-1)?.reinterpret::<i16>()?;
        assert!(signed.iter().map(|&part| part as u16).eq(parts.flip(-1)?.iter().copied()));
    }

    #[test]
    fn a_write_reaches_only_the_views_own_bytes(layout in unique_layout()) {
        let (mut found, mut expected) = (pixels(&layout), pixels(&layout));
        offsets(&layout).into_iter().for_each(|offset| expected[offset as usize][1] = 9);
        let parts = ViewMut::new(&mut found, layout)?.split_elements::<u16>()?;
        parts.select(-1, 1)?.into_iter().for_each(|green| *green = 9);
        assert_eq!(found, expected);
    }
}

#[test]
fn what_does_not_fit_is_refused() -> Result<(), AccessError> {
    let words = [0_u32; 4];
    let bytes = View::from(&words).reinterpret::<u8>()?;
    let is_refused = |view: View<'_, u8>| {
        matches!(view.reinterpret::<u32>(), Err(AccessError::CannotReinterpret { .. }))
    };
    assert!(is_refused(bytes.slice(0, ..6)?) && is_refused(bytes.flip(0)?));
    assert!(is_refused(bytes.select(0, 0)?) && is_refused(bytes.slice(0, ..1)?.broadcast_to([4])?));
    let misaligned = bytes.slice(0, 1..5)?.reinterpret::<u32>();
    assert!(matches!(misaligned, Err(AccessError::BadPointer { alignment: 4, .. })));
    let pitched = bytes.windows(0, 4, 6)?.reinterpret::<u32>();
    assert!(matches!(pitched, Err(AccessError::Layout(LayoutError::NotWholeElements { .. }))));
    assert!(bytes.reinterpret::<()>().is_err() && bytes.join_elements::<u32>().is_err());
    assert!(View::from(&words).split_elements::<[u8; 3]>().is_err());
    let vast = View::from(&words).broadcast_to([isize::MAX as usize / 4, 4])?;
    assert!(vast.reinterpret::<u8>().is_err());
    assert_eq!(bytes.slice(0, 1..1)?.reinterpret::<u32>()?.shape(), [0]);
    Ok(())
}
