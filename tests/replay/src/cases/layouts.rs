//! The operations that need no memory.

use serde_json::json;
use stridewise::{Index, Layout, Overlap, TadDescriptor, TadPack, index::LoopNest};

use super::{
    Outcome,
    format::{Case, LayoutOp},
};

fn offsets(layout: &Layout) -> stridewise::Result<Vec<isize>> {
    Ok(LoopNest::logical([layout])?.offsets().map(|[offset]| offset).collect())
}

pub fn run(case: &Case, op: &LayoutOp) -> Outcome {
    let layout = case.place.layout()?;
    // A layout may have too many elements to list.
    let lists_offsets = case.expect.get("offsets").is_some();
    let listed = |result: Layout| -> stridewise::Result<_> {
        let offsets = lists_offsets.then(|| offsets(&result)).transpose()?;
        Ok(json!({ "shape": result.shape(), "offsets": offsets }))
    };
    Ok(match op {
        LayoutOp::Layout => json!({
            "len": layout.len(),
            "row_major": layout.is_row_major(),
            "column_major": layout.is_column_major(),
        }),
        LayoutOp::Reshape { to } => listed(layout.reshape(to)?)?,
        LayoutOp::RearrangeView(how) => listed(layout.rearrange(&how.pattern, how.sizes())?)?,
        LayoutOp::SliceClamped { axis, start, end, step } => {
            listed(layout.slice_clamped(axis, *start, *end, *step)?)?
        }
        LayoutOp::Unravel { linear } => {
            let index = Index::from_position(&layout, *linear)?;
            json!({ "coords": index.coords(), "offset": index.offset() })
        }
        LayoutOp::Tads { axes, keep_unities } => {
            let descriptor = TadDescriptor::new(&layout, &axes[..])?;
            let pack = TadPack::new(descriptor.with_keep_unities(*keep_unities));
            let of_tad =
                |start| offsets(&pack.inner().with_offset(layout.offset().wrapping_add(start))?);
            let all = || pack.offsets().map(of_tad).collect::<Result<Vec<_>, _>>();
            let offsets = lists_offsets.then(all).transpose()?;
            json!({ "count": pack.len(), "shape": pack.inner().shape(), "offsets": offsets })
        }
        LayoutOp::Overlap { other } => match layout.overlap(&other.layout()?) {
            Overlap::Unknown => json!({ "overlaps": "unknown" }),
            overlap => json!({ "overlaps": overlap == Overlap::Yes }),
        },
    })
}
