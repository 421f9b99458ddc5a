//! Where the rows or the columns of a tile lie.

use std::cell::RefCell;

use crate::engine::tuning::TABLE_LEN;

thread_local! {
    /// Dropped tables, kept so that planning allocates nothing once a thread is warm.
    static SPARE_TABLES: RefCell<Vec<Vec<isize>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug)]
struct Table(Vec<isize>);

impl Table {
    fn new() -> Table {
        let spare = SPARE_TABLES.try_with(|spare| spare.borrow_mut().pop());
        Table(spare.ok().flatten().unwrap_or_else(|| Vec::with_capacity(TABLE_LEN)))
    }

    fn copy_of(offsets: &[isize]) -> Table {
        let mut table = Table::new();
        table.0.extend_from_slice(offsets);
        table
    }
}

impl Clone for Table {
    fn clone(&self) -> Table {
        Table::copy_of(&self.0)
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        const MOST_SPARE: usize = 32;
        self.0.clear();
        // While its thread ends there is nowhere to keep it.
        _ = SPARE_TABLES.try_with(|spare| match spare.borrow_mut() {
            mut spare if spare.len() < MOST_SPARE => spare.push(std::mem::take(&mut self.0)),
            _ => {}
        });
    }
}

/// The offsets along one side of a tile, as a plan keeps them.
#[derive(Clone, Debug)]
pub(crate) struct Spacing {
    step: isize,
    stretch: usize,
    table: Option<Table>,
}

impl Spacing {
    /// The offsets over pairs of an extent and a stride, fastest first. Unless those merge, there
    /// is an entry for each position, so there must be at most [`TABLE_LEN`].
    pub fn of(axes: &mut dyn Iterator<Item = (usize, isize)>) -> Spacing {
        let Some((mut stretch, step)) = axes.next() else { return Steps::even(0).into() };
        let mut table: Option<Table> = None;
        for (extent, stride) in axes {
            if table.is_none() && stride == step.wrapping_mul(stretch as isize) {
                stretch *= extent;
                continue;
            }
            let Table(offsets) = table.get_or_insert_with(Table::new);
            if offsets.is_empty() {
                offsets.extend((0..stretch).map(|at| step.wrapping_mul(at as isize)));
            }
            let len = offsets.len();
            offsets.resize(len * extent, 0);
            (len..len * extent).for_each(|at| offsets[at] = offsets[at - len].wrapping_add(stride));
        }
        Spacing { step, stretch: if table.is_some() { stretch } else { usize::MAX }, table }
    }

    /// The first `len` offsets, with an entry for each even if they are evenly spaced.
    pub fn listed(&self, len: usize) -> Spacing {
        let mut table = Table::new();
        table.0.extend((0..len).map(|index| self.steps().at(index)));
        Spacing { step: 0, stretch: 1, table: Some(table) }
    }

    #[inline(always)]
    pub fn steps(&self) -> Steps<'_> {
        Steps {
            step: self.step,
            stretch: self.stretch,
            table: self.table.as_ref().map(|it| &it.0[..]),
        }
    }
}

impl From<Steps<'_>> for Spacing {
    #[inline]
    fn from(Steps { step, stretch, table }: Steps<'_>) -> Spacing {
        Spacing { step, stretch, table: table.map(Table::copy_of) }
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

impl<'s> Steps<'s> {
    /// Offsets with no pattern.
    #[inline(always)]
    pub fn listed(table: &'s [isize]) -> Self {
        Steps { step: 0, stretch: 1, table: Some(table) }
    }

    #[inline(always)]
    pub fn table(&self) -> Option<&'s [isize]> {
        self.table
    }

    #[inline(always)]
    pub const fn even(step: isize) -> Steps<'static> {
        Steps { step, stretch: usize::MAX, table: None }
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

    /// The length of the shorter stretches, if there are any and those of both sides end together.
    pub fn common_stretch(&self, other: &Steps<'_>) -> Option<usize> {
        let (short, long) = (self.stretch.min(other.stretch), self.stretch.max(other.stretch));
        ((2..usize::MAX).contains(&short) && (long == usize::MAX || long % short == 0))
            .then_some(short)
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
    #[inline(always)]
    pub fn of([rows, columns]: &[Spacing; 2]) -> Grid<'_> {
        Grid { rows: rows.steps(), columns: columns.steps() }
    }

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
