//! Where the rows or the columns of a tile lie.

use std::mem::MaybeUninit;

use stridewise_index::Loop;

use crate::tuning::TABLE_LEN;

/// Room for the offsets of a side that spans several axes.
pub(crate) struct Table([MaybeUninit<isize>; TABLE_LEN]);

impl Table {
    #[inline(always)]
    pub const fn new() -> Table {
        Table([const { MaybeUninit::uninit() }; TABLE_LEN])
    }
}

/// The byte offsets along one side of a tile, from its first element.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Steps<'t> {
    /// The distance between neighbours inside a stretch.
    pub step: isize,
    /// How many entries each evenly spaced stretch has; `usize::MAX` if there is just one.
    pub stretch: usize,
    table: Option<&'t [isize]>,
}

impl<'t> Steps<'t> {
    #[inline(always)]
    pub const fn even(step: isize) -> Steps<'static> {
        Steps { step, stretch: usize::MAX, table: None }
    }

    /// One operand's offsets over `loops`, fastest first. Several loops must fit a table.
    #[inline]
    pub fn over<const N: usize>(
        loops: &[Loop<N>],
        operand: usize,
        width: usize,
        table: &'t mut Table,
    ) -> Self {
        let in_bytes =
            |each: &Loop<N>| (each.extent, each.strides[operand].wrapping_mul(width as isize));
        Self::of(loops.iter().map(in_bytes), table)
    }

    /// The offsets over pairs of an extent and a byte stride, fastest first.
    #[inline]
    pub fn of(axes: impl Iterator<Item = (usize, isize)> + Clone, table: &'t mut Table) -> Self {
        let mut rest = axes.clone().peekable();
        let Some((mut stretch, step)) = rest.next() else { return Steps::even(0) };
        while let Some((extent, _)) =
            rest.next_if(|axis| axis.1 == step.wrapping_mul(stretch as isize))
        {
            stretch *= extent;
        }
        if rest.peek().is_none() {
            return Steps::even(step);
        }
        table.0[0].write(0);
        let mut len = 1;
        for (extent, stride) in axes {
            for index in len..len * extent {
                // SAFETY: the entries below `index` have been written.
                let before = unsafe { table.0[index - len].assume_init() };
                table.0[index].write(before.wrapping_add(stride));
            }
            len *= extent;
        }
        // SAFETY: the first `len` entries have been written.
        Steps { step, stretch, table: Some(unsafe { table.0[..len].assume_init_ref() }) }
    }

    /// The step, if it holds along the whole side.
    #[inline(always)]
    pub fn even_step(&self) -> Option<isize> {
        self.table.is_none().then_some(self.step)
    }

    /// Whether elements of `width` bytes follow each other along the whole side.
    #[inline(always)]
    pub fn is_dense(&self, width: usize) -> bool {
        self.even_step() == Some(width as isize)
    }

    /// The offset of an entry.
    #[inline(always)]
    pub fn at(&self, index: usize) -> isize {
        match self.table {
            Some(table) => table[index],
            None => self.step.wrapping_mul(index as isize),
        }
    }

    /// Where the stretch that holds `index` ends.
    #[inline(always)]
    pub fn stretch_end(&self, index: usize) -> usize {
        if index < self.stretch {
            self.stretch
        } else {
            index - index % self.stretch + self.stretch
        }
    }
}

/// Where a tile lies: element `(r, c)` is `rows.at(r) + columns.at(c)` bytes from the first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid<'t> {
    pub rows: Steps<'t>,
    pub columns: Steps<'t>,
}

impl Grid<'_> {
    /// Rows of `columns` elements, one after another.
    #[inline(always)]
    pub fn dense(columns: usize, width: usize) -> Grid<'static> {
        Grid { rows: Steps::even((columns * width) as isize), columns: Steps::even(width as isize) }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Grid { rows: self.columns, columns: self.rows }
    }
}
