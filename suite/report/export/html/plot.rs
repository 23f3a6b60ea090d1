//! Axes, lines and points, as SVG.

use itertools::Itertools;
use maud::{Markup, html};

use super::{FigureRef, bars::whisker, marks};
use crate::{
    record::{Measure, Value},
    report::words::prefixed,
};

// The size of a plot and the edges of its frame, in the units of its view box.
const WIDTH: f64 = 520.0;
pub const LEFT: f64 = 66.0;
pub const RIGHT: f64 = WIDTH - 22.0;
pub const TOP: f64 = 30.0;
pub const BOTTOM: f64 = 286.0;
const HEIGHT: f64 = 332.0;
const MOST_TICKS: f64 = 6.0;

/// How many series the style sheet has colours for.
pub const COLOURS: usize = 8;

/// Whether figures span so much that they need a logarithmic axis.
pub fn is_wide([low, high]: [f64; 2]) -> bool {
    const FACTOR: f64 = 12.0;
    high / low > FACTOR
}

pub struct Axis {
    low: f64,
    high: f64,
    is_log: bool,
    title: String,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    pub fn bare(low: f64, high: f64, title: &str) -> Self {
        Self { low, high, is_log: false, title: title.into(), ticks: Vec::new() }
    }

    /// A linear axis, which reaches out to round numbers.
    pub fn linear(low: f64, high: f64, title: &str, label: impl Fn(f64) -> String) -> Self {
        let rough = (high - low) / (MOST_TICKS - 1.0);
        let decade = 10_f64.powf(rough.log10().floor());
        let step = decade * [1.0, 2.0, 5.0].into_iter().find(|step| step * decade >= rough * 0.999).unwrap_or(10.0);
        let (first, last) = ((low / step + 1e-9).floor(), (high / step - 1e-9).ceil());
        let ticks = (0..=2 * MOST_TICKS as u32).map(|at| first + f64::from(at)).take_while(|tick| *tick <= last);
        let ticks = ticks.map(|tick| (tick * step, label(tick * step))).collect();
        Self { ticks, ..Self::bare(first * step, last * step, title) }
    }

    pub fn log(low: f64, high: f64, base: f64, title: &str, label: impl Fn(f64) -> String) -> Self {
        let (first, last) = ((low.log(base) - 1e-9).ceil(), (high.log(base) + 1e-9).floor());
        let stride = ((last - first + 1.0) / MOST_TICKS).ceil().max(1.0);
        let powers = (0..MOST_TICKS as u32).map(|at| ((first / stride).ceil() + f64::from(at)) * stride);
        let ticks = powers.take_while(|power| *power <= last).map(|power| base.powf(power));
        let mut ticks: Vec<_> = ticks.map(|tick| (tick, label(tick))).collect();
        if ticks.len() < 2 {
            ticks = [low, high].map(|end| (end, label(end))).into();
        }
        Self { is_log: true, ticks, ..Self::bare(low, high, title) }
    }

    /// A logarithmic axis of whole numbers.
    pub fn counts(low: f64, high: f64, title: &str) -> Self {
        Self::log(low, high, 2.0, title, |count| Value::Integer(count.round() as u64).to_string())
    }

    pub fn figures([low, high]: [f64; 2], measure: Measure, is_log: bool) -> Self {
        // A longer unit has no room at each tick.
        let (title, unit) = match measure.symbol() {
            "s" => ("time", "s"),
            "B/s" => ("bandwidth", "B/s"),
            other => (other, ""),
        };
        let label = |value| prefixed(value) + unit;
        match is_log {
            true => Self::log(10_f64.powf(low.log10().floor()), high * 1.3, 10.0, title, label),
            false => Self::linear(0.0, high, title, label),
        }
    }

    /// A value's position between the ends of the axis, to a tenth of a unit and never outside them.
    fn place(&self, value: f64, from: f64, to: f64) -> f64 {
        let [value, low, high] = [value, self.low, self.high].map(|it| if self.is_log { it.ln() } else { it });
        let part = (value - low) / (high - low);
        tenths(from + (to - from) * if part > 0.0 { part.min(1.0) } else { 0.0 })
    }
}

pub fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

pub struct Frame {
    pub x: Axis,
    pub y: Axis,
}

impl Frame {
    pub fn x(&self, value: f64) -> f64 {
        self.x.place(value, LEFT, RIGHT)
    }

    pub fn y(&self, value: f64) -> f64 {
        self.y.place(value, BOTTOM, TOP)
    }

    pub fn line(&self, class: &str, points: impl IntoIterator<Item = [f64; 2]>) -> Markup {
        let points = points.into_iter().map(|[x, y]| format!("{},{}", self.x(x), self.y(y))).join(" ");
        html! { polyline class=(class) points=(points) {} }
    }

    /// Draws a figure at `y`, which need not be in its own unit. The point links to the figure's line of the table.
    pub fn point(&self, figure: FigureRef, [x, y]: [f64; 2], radius: f64) -> Markup {
        let ends = whisker(figure).zip(figure.value).map(|(ends, value)| ends.map(|end| self.y(y * end / value)));
        let x = self.x(x);
        html! {
            a href={ "#f" (figure.id) } tabindex="-1" {
                title { (marks::tooltip(figure)) }
                @if let Some([low, high]) = ends.filter(|[low, high]| low - high > 2.0 * radius) {
                    line x1=(x) x2=(x) y1=(low) y2=(high) {}
                }
                circle class=[marks::stands_out(figure).then_some("hollow")] cx=(x) cy=(self.y(y)) r=(radius) {}
            }
        }
    }

    pub fn draw(&self, label: &str, body: Markup) -> Markup {
        html! {
            "\n" svg.plot viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(label) {
                g.axes {
                    @for (tick, text) in &self.y.ticks {
                        @let y = self.y(*tick);
                        line x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
                        text x=(LEFT - 7.0) y=(y) dy=".32em" text-anchor="end" { (text) }
                    }
                    @for (tick, text) in &self.x.ticks {
                        @let x = self.x(*tick);
                        line x1=(x) x2=(x) y1=(TOP) y2=(BOTTOM + 4.0) {}
                        text x=(x) y=(BOTTOM + 20.0) text-anchor="middle" { (text) }
                    }
                    line.base x1=(LEFT) x2=(RIGHT) y1=(BOTTOM) y2=(BOTTOM) {}
                    text x="0" y="14" { (self.y.title) }
                    text x=((LEFT + RIGHT) / 2.0) y=(HEIGHT - 5.0) text-anchor="middle" { (self.x.title) }
                }
                (body)
            }
        }
    }
}

pub fn swatch(series: usize) -> Markup {
    html! { svg.swatch aria-hidden="true" { circle class={ "s" (series) } cx="5" cy="5" r="5" {} } }
}
