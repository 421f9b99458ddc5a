//! The README's chart: every contender's time on each case, over ours.

use std::path::Path;

use anyhow::Result;
use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::table::{LIMIT, OURS, Row};

/// Colours that stay apart for the colour-blind.
const CONTENDERS: [(&str, RGBColor); 7] = [
    (LIMIT, RGBColor(120, 120, 120)),
    ("ndarray", RGBColor(230, 159, 0)),
    ("strided-rs", RGBColor(0, 158, 115)),
    ("rten", RGBColor(204, 121, 167)),
    ("numpy", RGBColor(86, 180, 233)),
    ("torch", RGBColor(213, 94, 0)),
    (OURS, RGBColor(0, 0, 0)),
];

/// The powers of two between which every mark lies.
fn powers(rows: &[&Row]) -> [i32; 2] {
    let marks = rows.iter().flat_map(|row| CONTENDERS.map(|(who, _)| row.over(who))).flatten();
    marks.map(|ratio| -ratio.log2()).fold([-1, 1], |[low, high], power| {
        [low.min(power.floor() as i32), high.max(power.ceil() as i32)]
    })
}

/// `1/8x` or `8x`.
fn label(ratio: f64) -> String {
    if ratio < 1.0 { format!("1/{}x", ratio.recip()) } else { format!("{ratio}x") }
}

pub fn draw(rows: &[&Row], path: &Path) -> Result<()> {
    let area = SVGBackend::new(path, (860, 120 + 20 * rows.len() as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let [low, high] = powers(rows);
    let range = [low, high].map(|power| 2_f64.powi(power));
    let ticks = (low..=high).map(|power| 2_f64.powi(power)).collect();
    let ratios = (range[0]..range[1]).log_scale().with_key_points(ticks);
    let mut chart = ChartBuilder::on(&area)
        .margin(20)
        .margin_top(45)
        .margin_left(180)
        .x_label_area_size(45)
        .build_cartesian_2d(ratios, rows.len() as f64 - 0.5..-0.5)?;
    let font = || TextStyle::from(("sans-serif", 16));
    (chart.configure_mesh().disable_y_mesh().label_style(font()))
        .x_label_formatter(&|ratio| label(*ratio))
        .x_desc("time on one thread, over stridewise's (right of 1x is slower)")
        .draw()?;

    for (line, row) in rows.iter().enumerate() {
        let [left, right] = range.map(|ratio| chart.backend_coord(&(ratio, line as f64)));
        area.draw(&PathElement::new([left, right], BLACK.mix(0.08)))?;
        let label = font().pos(Pos::new(HPos::Right, VPos::Center));
        area.draw_text(row.text("name"), &label, (left.0 - 8, left.1))?;
    }
    for (column, (who, colour)) in (0..).zip(CONTENDERS) {
        let style = if who == LIMIT { colour.stroke_width(2) } else { colour.filled() };
        let mark = |(line, row): (usize, &&Row)| {
            let ratio = row.over(who)?.recip();
            Some(Circle::new((ratio, line as f64), 5, style))
        };
        chart.draw_series(rows.iter().enumerate().filter_map(mark))?;
        let left = 170 + 95 * column;
        area.draw(&Circle::new((left, 22), 5, style))?;
        area.draw_text(who, &font().pos(Pos::new(HPos::Left, VPos::Center)), (left + 10, 22))?;
    }
    Ok(area.present()?)
}
