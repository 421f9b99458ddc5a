//! The bodies of the targets in fuzz/, where ordinary tests can replay inputs through them.

mod choices;
mod dense;
mod kernels;
mod moves;
mod plans;
mod sorts;
mod views;

use stridewise::{Layout, layout::LayoutError};

use self::choices::Choices;
pub use self::plans::PLANS;

/// Reads a layout, a chain of view operations and a kernel from `bytes`, and panics unless each
/// agrees with a naive oracle. Returns whether the layout was good enough to reach a kernel.
pub fn kernels(bytes: &[u8]) -> bool {
    let choices = &mut Choices::new(bytes);
    let Some(layout) = views::chain(choices) else { return false };
    match choices.flag() {
        true => kernels::check::<f32>(&layout, choices),
        false => kernels::check::<u8>(&layout, choices),
    }
    true
}

/// Reads huge layouts from `bytes`, then makes and prints each of the [`PLANS`] for them. Planning
/// may refuse, but must not panic, so run this with overflow checks on. Returns which were made.
pub fn plans(bytes: &[u8]) -> [bool; PLANS.len()] {
    let text = |kind| plans::plan(kind, &mut Choices::new(bytes)).map_err(|it| it.to_string());
    PLANS.map(|kind| text(kind).is_ok())
}

/// Parses `bytes` as a layout, and panics unless what it accepts is sound and prints back the
/// same. Returns whether it was accepted.
pub fn parser(bytes: &[u8]) -> bool {
    let layout = match String::from_utf8_lossy(bytes).parse::<Layout>() {
        Ok(layout) => layout,
        Err(error) => {
            assert!(!error.to_string().is_empty());
            return false;
        }
    };
    let again: Layout = layout.to_string().parse().expect("what is printed parses");
    let fields = |of: &Layout| (of.shape().to_vec(), of.strides().to_vec(), of.offset());
    assert_eq!(fields(&again), fields(&layout));

    let span = layout.span().map(|span| [*span.start() as i128, *span.end() as i128]);
    assert_eq!(span, views::exact_span(layout.shape(), layout.strides(), layout.offset()));
    assert_eq!(layout.coalesce().span(), layout.span());
    true
}

/// Reads `bytes` as a pattern for some layouts. A refusal must point into the pattern, and a result
/// must reach the same elements. Returns whether any layout accepted it.
pub fn patterns(bytes: &[u8]) -> bool {
    let text = &*String::from_utf8_lossy(bytes);
    let is_in_text = |(name, _): &(&str, usize)| text.contains(name);
    let sizes = [("p", 2), ("q", 3), ("z", 0), ("v", usize::MAX / 3)];
    let sizes = Vec::from_iter(sizes.into_iter().filter(is_in_text));
    let accepts = |layout: &str| {
        let layout: Layout = layout.parse().expect("it is a layout");
        match layout.rearrange(text, &sizes) {
            Ok(found) if found.is_empty() => assert!(layout.is_empty() || text.contains('z')),
            Ok(found) => assert!(found.span() == layout.span() && found.len() % layout.len() == 0),
            Err(LayoutError::BadPattern { position, .. }) => {
                assert!(text.is_char_boundary(position));
                return false;
            }
            Err(error) => return error.to_string().contains("needs a copy"),
        }
        true
    };
    let layouts = ["():()", "(6):(-1)+5", "(4,6):(1,5)", "(2,0,6):(7,7,7)", "(2,4,6,1):(24,6,1,9)"];
    layouts.map(accepts).contains(&true)
}
