//! Bar charts, with a line of text above each bar.

use maud::{Markup, html};

use super::{FigureRef, filters, marks, problems::measure};
use crate::{
    record::Quantity,
    report::words::{Scale, applying, joined},
    statistics::grouped,
};

/// What the bars of a chart measure.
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

/// The legend of the colours that some figures have.
pub fn key<'a>(figures: impl Iterator<Item = FigureRef<'a>> + Clone) -> Markup {
    let colours = [
        ("portable", "portable WGSL"),
        ("tuned", "hand-tuned"),
        ("library", "library"),
        ("other", "another tier"),
        ("imported", "another tool’s method"),
    ];
    html! {
        p.key {
            @for (colour, name) in colours.into_iter().filter(|(colour, _)| figures.clone().any(|it| it.colour() == *colour)) {
                span { svg aria-hidden="true" { rect class=(colour) width="100%" height="100%" {} } (name) }
            }
        }
    }
}

/// `part` and `whisker` are fractions of the whole width.
pub fn bar(colour: &str, part: f64, whisker: Option<[f64; 2]>) -> Markup {
    let at = |part: f64| format!("{:.1}%", if part > 0.0 { 100.0 * part.min(1.0) } else { 0.0 });
    html! {
        svg.bar aria-hidden="true" {
            rect class=(colour) width=(at(part)) height="100%" rx="2" {}
            @if let Some([low, high]) = whisker.filter(|[low, high]| high - low > 0.01) {
                line x1=(at(low)) x2=(at(high)) y1="50%" y2="50%" {}
            }
        }
    }
}

/// The lowest and the highest run, or else about the middle half of the one run's samples.
pub fn whisker(figure: FigureRef) -> Option<[f64; 2]> {
    let (value, half) = (figure.value?, figure.spread.unwrap_or(0.0) / 2.0);
    if figure.tally.measured() > 1 { figure.range } else { Some([value / (1.0 + half), value * (1.0 + half)]) }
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
            "\n" div.row data-f=(filters::keys(figure)) {
                span.label { (above) }
                @if let Some(((value, whisker), scale)) = drawn {
                    (marks::amount(scale, value))
                    (bar(figure.colour(), value / self.longest, Some(whisker.map(|end| end / self.longest))))
                }
                @if let Some(below) = below { div.below { (below) } }
                @if drawn.is_none() { @for note in marks::notes(figure) { small.below { (note) } } }
            }
        }
    }
}

/// Draws one problem's figures, under a heading for each model, size and kind of run.
pub fn chart(figures: &[FigureRef], length: Length, remarks: impl Fn(FigureRef) -> Markup) -> Markup {
    let bars = Bars::new(figures, length);
    let groups = grouped(figures.iter().copied(), |it| (it.model, it.origin, it.is_emulated(), it.sizes()));
    let sizes_differ = groups.iter().any(|group| group[0].sizes() != groups[0][0].sizes());
    let is_time = measure(figures).is_some_and(|measure| !measure.is_rate());
    let hints = [(is_time, "shorter is better"), (sizes_differ, "sizes differ")];
    html! {
        figure.card.holder {
            figcaption {
                b { (joined([figures[0].problem(), figures[0].conditions()], " · ")) } " "
                small { (joined(applying(hints), ", ")) }
            }
            @for group in &groups {
                @let first = group[0];
                div.group.holder {
                    h4 {
                        (first.model_name()) " " small { (first.sizes()) } (marks::caveats(first))
                        @if let Some(credit) = marks::credit(first) { small.credit title=(credit) { (credit) } }
                    }
                    @for &figure in group {
                        (bars.row(figure, html! { (figure.code()) " " (remarks(figure)) }, None))
                    }
                }
            }
        }
    }
}
