//! Applying a pattern: split axes into factors, reorder and repeat those, and merge them again.

use alloc::{format, string::ToString, vec::Vec};

use crate::{
    Layout, LayoutError, Result, Shape,
    dims::Dim,
    pattern::{Group, Pattern, Term, has, words},
    shape::{PerAxis, element_count},
};

impl Layout {
    /// Splits, reorders, repeats and merges axes, in the notation of einops' `rearrange` and
    /// `repeat`. `sizes` gives the extents that cannot be inferred.
    ///
    /// | In a pattern | Means |
    /// |---|---|
    /// | `h` | An axis, or a factor of one. If only the output has it, it repeats the elements. |
    /// | `(h p)` | One axis of these factors, slowest first. One extent in each may be inferred. |
    /// | `...` | The axes that are not named. In the output's parentheses they are merged. |
    /// | `1`, `()` | An axis of extent 1. |
    /// | `3` | In the output, an axis that repeats the elements three times. |
    ///
    /// A pattern has at most 1024 bytes. This fails with [`LayoutError::RearrangeNeedsCopy`] if no
    /// strides can express the result.
    ///
    /// ```
    /// # use stridewise_layout::Layout;
    /// let images = Layout::row_major([8, 32, 48, 3])?;
    /// let grid = images.rearrange("b (h p) (w q) c -> b h w p (q c)", [("p", 16), ("q", 16)])?;
    /// assert_eq!(grid.shape(), [8, 2, 3, 16, 48]);
    /// assert_eq!(images.rearrange("b ... -> 2 b (...)", [])?.strides(), [0, 4608, 1]);
    /// assert!(images.rearrange("b h w c -> b (w h) c", []).is_err());
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    pub fn rearrange<'n>(
        &self,
        pattern: &str,
        sizes: impl AsRef<[(&'n str, usize)]>,
    ) -> Result<Layout> {
        let (factors, shape) = self.factors(pattern, sizes.as_ref())?;
        factors.reshape(&shape[..]).map_err(|error| match error {
            LayoutError::ReshapeNeedsCopy { .. } => LayoutError::RearrangeNeedsCopy {
                layout: self.to_string(),
                pattern: pattern.to_string(),
            },
            other => other,
        })
    }

    /// The result of [`rearrange`](Self::rearrange) before its axes are merged, which is always a
    /// view, and the shape that they merge into.
    #[doc(hidden)]
    pub fn factors(&self, pattern: &str, sizes: &[(&str, usize)]) -> Result<(Layout, Shape)> {
        let pattern = &Pattern::parse(pattern)?;
        check_sizes(pattern, sizes)?;
        let known = split_input(self, pattern, sizes)?;
        let (mut factors, mut shape) = (Vec::new(), PerAxis::new());
        for group in &pattern.output {
            let first = factors.len();
            for &(term, position) in &group.words {
                match (term, size_of(term, sizes)) {
                    _ if term == Term::Ellipsis || known.iter().any(|factor| factor.0 == term) => {
                        factors.extend(known.iter().filter(|it| it.0 == term).map(|it| it.1));
                    }
                    (Term::Count(count), _) | (_, Some(count)) => factors.push((count, 0)),
                    _ => {
                        let problem = format!("{term} is not in the input, so it needs a size");
                        return Err(pattern.error(position, problem));
                    }
                }
            }
            let extents = factors[first..].iter().map(|factor| factor.0);
            if group.is_ellipsis() {
                shape.extend(extents);
            } else {
                shape.push(extents.fold(1, usize::saturating_mul));
            }
        }
        let layout = match element_count(&shape)? {
            0 => Layout::row_major(&shape)?,
            // Without those of extent 1, there are fewer factors than the rank's limit.
            _ => Layout::from_axes(factors.into_iter().filter(|it| it.0 > 1), self.offset)?,
        };
        Ok((layout, Shape(shape)))
    }
}

fn size_of(term: Term<'_>, sizes: &[(&str, usize)]) -> Option<usize> {
    sizes.iter().find(|size| Term::Name(size.0) == term).map(|size| size.1)
}

fn check_sizes(pattern: &Pattern<'_>, sizes: &[(&str, usize)]) -> Result<()> {
    for (number, &(name, _)) in sizes.iter().enumerate() {
        let term = Term::Name(name);
        // The output has every name.
        let Some((_, position)) = words(&pattern.output).find(|word| word.0 == term) else {
            return Err(pattern.error(0, format!("{term} has a size, but is not in the pattern")));
        };
        if size_of(term, &sizes[..number]).is_some() {
            return Err(pattern.error(position, format!("{term} has two sizes")));
        }
    }
    Ok(())
}

/// The extent and stride of each name in the input, and of each axis of its `...`, in order.
fn split_input<'p>(
    layout: &Layout,
    pattern: &Pattern<'p>,
    sizes: &[(&str, usize)],
) -> Result<Vec<(Term<'p>, Dim)>> {
    let has_ellipsis = has(&pattern.input, Term::Ellipsis);
    let (named, rank) = (pattern.input.len() - usize::from(has_ellipsis), layout.rank());
    if named > rank || (named < rank && !has_ellipsis) {
        let problem =
            format!("the input names {named} axes, but the shape is {:?}", layout.shape());
        return Err(pattern.error(0, problem));
    }
    let (mut known, mut axis) = (Vec::new(), 0);
    for group in &pattern.input {
        if group.is_ellipsis() {
            known
                .extend(layout.axes().skip(axis).take(rank - named).map(|it| (Term::Ellipsis, it)));
            axis += rank - named;
            continue;
        }
        let (extent, mut stride) = layout.dims.get(axis);
        let inferred = infer(pattern, group, sizes, axis, extent)?;
        for &(term, _) in group.words.iter().rev() {
            let size = size_of(term, sizes).unwrap_or(inferred);
            known.push((term, (size, stride)));
            // Only a stride that is never used can wrap.
            stride = stride.wrapping_mul(size as isize);
        }
        axis += 1;
    }
    Ok(known)
}

/// Checks that a group's factors make up an axis, and returns the extent of the one with no size.
fn infer(
    pattern: &Pattern<'_>,
    group: &Group<'_>,
    sizes: &[(&str, usize)],
    axis: usize,
    extent: usize,
) -> Result<usize> {
    let terms = || group.words.iter().map(|word| word.0);
    let given = terms().filter_map(|term| size_of(term, sizes)).fold(1, usize::saturating_mul);
    let mut unknown = terms().filter(|&term| size_of(term, sizes).is_none());
    let problem = match (unknown.next(), unknown.next()) {
        (None, _) if given == extent => return Ok(1),
        (Some(_), None) if extent.checked_rem(given) == Some(0) => return Ok(extent / given),
        (None, _) => format!("axis {axis} has extent {extent}, not {given}"),
        (Some(term), None) => {
            format!(
                "{term} cannot be inferred: {given} does not divide axis {axis} of extent {extent}"
            )
        }
        (Some(first), Some(second)) => format!("{first} or {second} needs a size"),
    };
    Err(pattern.error(group.position, problem))
}
