//! The page's plots, as SVG. The library escapes their text, and the style sheet colours it for light and dark.

use std::collections::BTreeMap;

use plotters::coord::Shift;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;
use textmill::shortened;
use textmill::stats::Lengths;

use crate::output::shown;

type Chart<'a, 'b, X, Y> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<X, Y>>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;
/// A split's place among the splits, and its points.
pub(super) type Line = (usize, Vec<(f64, f64)>);

const SIZE: (u32, u32) = (350, 260);
const INK: RGBColor = RGBColor(0x66, 0x70, 0x7c);
const GRID: RGBColor = RGBColor(0x88, 0x90, 0x9a);

/// Okabe and Ito's colours, which the colour-blind can tell apart.
pub(super) fn colour(split: usize) -> RGBColor {
    const COLOURS: [(u8, u8, u8); 6] =
        [(0, 114, 178), (230, 159, 0), (0, 158, 115), (204, 121, 167), (86, 180, 233), (213, 94, 0)];
    let (red, green, blue) = COLOURS[split % COLOURS.len()];
    RGBColor(red, green, blue)
}

/// A tick's label, such as `20k`.
fn short(n: &f64) -> String {
    let (unit, suffix) = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|(unit, _)| n >= unit)
        .unwrap_or((1.0, ""));
    format!("{}{suffix}", (n / unit * 1000.0).round() / 1000.0)
}

fn percent(share: &f64) -> String {
    format!("{}%", short(&(100.0 * share)))
}

/// Axes with their titles, and whatever `draw` adds.
fn plot<X, Y>(
    (x, x_title): (X, &str),
    (y, y_title, y_label): (Y, &str, fn(&f64) -> String),
    draw: impl FnOnce(&mut Chart<X::CoordDescType, Y::CoordDescType>) -> Drawn,
) -> String
where
    X: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
{
    let mut svg = String::new();
    let draw = |area: DrawingArea<SVGBackend, Shift>| {
        let mut chart = ChartBuilder::on(&area)
            .margin_top(10)
            .margin_right(14)
            .x_label_area_size(42)
            .y_label_area_size(56)
            .build_cartesian_2d(x, y)?;
        let font = ("sans-serif", 15).into_font().color(&INK);
        chart
            .configure_mesh()
            .x_labels(6)
            .y_labels(7)
            .max_light_lines(0)
            .bold_line_style(GRID.mix(0.2))
            .axis_style(GRID)
            .label_style(font)
            .x_label_formatter(&short)
            .y_label_formatter(&y_label)
            .x_desc(x_title)
            .y_desc(y_title)
            .draw()?;
        draw(&mut chart)?;
        area.present()
    };
    draw(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())
        .expect("drawing into a string cannot fail");
    svg
}

/// The first split is drawn last, on top.
fn lines<X: Ranged<ValueType = f64>, Y: Ranged<ValueType = f64>>(
    chart: &mut Chart<X, Y>,
    lines: &[Line],
) -> Drawn {
    for (split, points) in lines.iter().rev() {
        chart.draw_series(LineSeries::new(points.iter().copied(), colour(*split).stroke_width(2)))?;
        let lone = points.iter().filter(|_| points.len() == 1);
        chart.draw_series(lone.map(|&point| Circle::new(point, 3, colour(*split).filled())))?;
    }
    Ok(())
}

/// The largest x and y, and at least `floor`, so that no axis is empty.
fn extent(lines: &[Line], floor: (f64, f64)) -> (f64, f64) {
    lines.iter().flat_map(|(_, points)| points).fold(floor, |(x, y), point| (x.max(point.0), y.max(point.1)))
}

/// The width of a bin, and how many bins take in the lengths up to `last`.
fn bins(last: u64, most: u64) -> (u64, u64) {
    let width = (last + 1).div_ceil(most);
    (width, (last / width + 1).max(8))
}

/// The length up to which a plot goes. A few very long records would squeeze the others into one bin.
pub(super) fn reach<'a>(splits: impl Iterator<Item = &'a Lengths>) -> u64 {
    splits.map(|lengths| lengths.permille(995)).max().unwrap_or(0)
}

pub(super) fn lengths(splits: &[(usize, &Lengths)]) -> String {
    let (width, len) = bins(reach(splits.iter().map(|(_, lengths)| *lengths)), 60);
    let steps = |&(split, lengths): &(usize, &Lengths)| {
        let (mut shares, records) =
            (vec![0.0; len as usize], lengths.counts.iter().map(|(_, n)| n).sum::<u64>());
        for &(length, count) in lengths.counts.iter().filter(|(length, _)| length / width < len) {
            shares[(length / width) as usize] += count as f64 / records as f64;
        }
        let step = |(bin, share): (u64, f64)| [bin, bin + 1].map(|edge| ((edge * width) as f64, share));
        (split, (0..).zip(shares).flat_map(step).collect())
    };
    let steps = Vec::from_iter(splits.iter().map(steps));
    let (right, top) = extent(&steps, (1.0, 0.01));
    plot((0.0..right, "Tokens in a record"), (0.0..top * 1.05, "Share of records", percent), |chart| {
        for (split, points) in steps.iter().take(1) {
            chart.draw_series(AreaSeries::new(points.iter().copied(), 0.0, colour(*split).mix(0.15)))?;
        }
        lines(chart, &steps)
    })
}

pub(super) fn frequency(splits: &[Line]) -> String {
    let (right, top) = extent(splits, (10.0, 10.0));
    let (ranks, counts) = ((1.0..right * 1.1).log_scale(), (1.0..top * 1.3).log_scale());
    plot((ranks, "Rank"), (counts, "Count", short), |chart| lines(chart, splits))
}

pub(super) fn coverage(splits: &[Line]) -> String {
    let sizes = (1.0..extent(splits, (10.0, 0.0)).0 * 1.1).log_scale();
    plot((sizes, "Size of the vocabulary"), (0.0..1.001, "Tokens covered", percent), |chart| {
        lines(chart, splits)
    })
}

/// A map of the `pairs` of lengths up to `reach`, darker where there are more.
pub(super) fn length_pairs(pairs: &[([u64; 2], u64)], reach: [u64; 2], names: [&str; 2]) -> String {
    // Lengths come rounded to six bits. A bin holds a whole number of their steps, or the map would be striped.
    let [(x_width, columns), (y_width, rows)] = reach.map(|last| {
        let width = bins(last, 64).0.next_power_of_two();
        (width, (last / width + 1).max(8))
    });
    let mut cells = BTreeMap::<_, u64>::new();
    for &([x, y], count) in pairs.iter().filter(|([x, y], _)| x / x_width < columns && y / y_width < rows) {
        *cells.entry((x / x_width, y / y_width)).or_default() += count;
    }
    let corner = |x: u64, y: u64| ((x * x_width) as f64, (y * y_width) as f64);
    let (most, (right, top)) = (cells.values().copied().max().unwrap_or(1), corner(columns, rows));
    let [across, up] = names.map(|name| format!("Tokens in {}", shown(shortened(name, 20))));
    plot((0.0..right, &across), (0.0..top, &up, short), |chart| {
        let cell = |(&(x, y), &count): (&(u64, u64), &u64)| {
            let depth = ((count as f64).ln_1p() / (most as f64).ln_1p()).powf(1.5);
            Rectangle::new(
                [corner(x, y), corner(x + 1, y + 1)],
                colour(0).mix((100.0 * depth).ceil().max(10.0) / 100.0).filled(),
            )
        };
        chart.draw_series(cells.iter().map(cell)).map(drop)
    })
}
