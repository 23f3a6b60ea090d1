//! Bar charts, with a line of text above each bar.

use maud::{Markup, html};

use super::{FigureRef, controls, marks, problems::measure};
use crate::{
    record::Quantity,
    report::words::{Scale, share},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    Figure,
    WorkPerJoule,
}

/// The scale that the bars of one chart share.
pub struct Bars {
    length: Length,
    scale: Option<Scale>,
    longest: f64,
}

/// The hatching of other tools' bars, which all charts share.
pub fn patterns() -> Markup {
    html! {
        svg.patterns aria-hidden="true" {
            pattern #hatch width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)" {
                rect width="2.5" height="5" {}
            }
        }
    }
}

pub fn key<'a>(figures: impl Iterator<Item = FigureRef<'a>> + Clone) -> Markup {
    let colours = [
        ("portable", "portable WGSL"),
        ("tuned", "hand-tuned"),
        ("library", "library"),
        ("function", "a Python function"),
        ("other", "another tier"),
        ("imported", "another tool’s method"),
    ];
    let used = colours.into_iter().filter(|(colour, _)| figures.clone().any(|it| it.colour() == *colour));
    html! {
        p.key {
            @for (colour, name) in used {
                span { svg aria-hidden="true" { rect class=(colour) width="100%" height="100%" {} } (name) }
            }
        }
    }
}

/// `part` and the ends of its whisker are fractions of the whole width.
fn bar(colour: &str, part: f64, [low, high]: [f64; 2]) -> Markup {
    let at = |part: f64| format!("{:.1}%", if part > 0.0 { 100.0 * part.min(1.0) } else { 0.0 });
    html! {
        svg.bar aria-hidden="true" {
            rect class=(colour) width=(at(part)) height="100%" rx="2" {}
            @if high - low > 0.01 { line x1=(at(low)) x2=(at(high)) y1="50%" y2="50%" {} }
        }
    }
}

pub fn share_bar(colour: &str, part: f64) -> Markup {
    html! { span.amount { b { (share(part)) } } (bar(colour, part, [part; 2])) }
}

/// The lowest and the highest run, or else about the middle half of the one run's samples.
pub fn whisker(figure: FigureRef) -> Option<[f64; 2]> {
    let (value, half) = (figure.value?, figure.spread.unwrap_or(0.0) / 2.0);
    figure.range_of_runs().or(Some([value / (1.0 + half), value * (1.0 + half)]))
}

impl Length {
    fn of(self, figure: FigureRef) -> Option<(f64, [f64; 2])> {
        match self {
            Self::Figure => figure.value.zip(whisker(figure)),
            Self::WorkPerJoule => figure.energy.map(|energy| (energy.work_per_joule, energy.range)),
        }
    }
}

impl Bars {
    /// The figures have one measure.
    pub fn new(figures: &[FigureRef], length: Length) -> Self {
        let lengths = || figures.iter().filter_map(|it| length.of(*it));
        let largest = lengths().map(|(value, _)| value).fold(0.0, f64::max);
        let scale = measure(figures).map(|measure| Scale::on_page(Quantity { measure, value: largest }));
        let per_joule = |scale: Scale| Scale { unit: scale.unit.replace("/s", "/J"), ..scale };
        let scale = if length == Length::WorkPerJoule { scale.map(per_joule) } else { scale };
        Self { length, scale, longest: lengths().map(|(_, [_, high])| high).fold(largest, f64::max) }
    }

    /// Draws one bar, with `above` beside its figure and `below` under it.
    pub fn row(&self, figure: FigureRef, above: Markup, below: Option<Markup>) -> Markup {
        let drawn = self.length.of(figure).zip(self.scale.as_ref());
        html! {
            "\n" div.row data-f=(controls::keys(figure)) {
                span.label { (above) }
                @if let Some(((value, whisker), scale)) = drawn {
                    (marks::amount(scale, value))
                    (bar(figure.colour(), value / self.longest, whisker.map(|end| end / self.longest)))
                }
                @if let Some(below) = below { div.below { (below) } }
                @if drawn.is_none() { @for note in marks::notes(figure) { small.below { (note) } } }
            }
        }
    }
}
