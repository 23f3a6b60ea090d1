//! Histograms of a run's samples.

use itertools::Itertools;
use maud::{Markup, html};

use super::{FigureRef, View, controls, gathered, marks, plot::tenths, summary};
use crate::{
    record::{Measure, Quantity},
    report::words::{brief, counted, spelled},
    statistics::{Sorted, sorted_by_score},
};

const LEAST_SAMPLES: usize = 2;
const MOST_CARDS: usize = 6;

/// The table's small histograms all reach this far either side of the median, so that they can be compared.
pub const WINDOW: f64 = 0.05;

fn seconds(figure: FigureRef) -> Option<Sorted> {
    Sorted::new(figure.samples.iter().map(|&it| f64::from(it))).filter(|samples| samples.len() >= LEAST_SAMPLES)
}

/// A path of bars, each one unit wide and up to 20 high. What lies outside falls in the first or the last.
fn histogram(samples: &[f64], [low, high]: [f64; 2], bins: usize) -> String {
    let mut counts = vec![0_usize; bins];
    for sample in samples {
        let bin = ((sample - low) / (high - low) * bins as f64) as usize;
        counts[bin.min(bins - 1)] += 1;
    }
    let most = counts.iter().copied().max().unwrap_or(1);
    let filled = counts.iter().enumerate().filter(|(_, count)| **count > 0);
    filled.map(|(at, count)| format!("M{at} 20v-{}h.85V20", (20 * count).div_ceil(most))).collect()
}

pub fn sparkline(figure: FigureRef) -> Option<Markup> {
    let samples = seconds(figure)?;
    let window = [1.0 - WINDOW, 1.0 + WINDOW].map(|end| end * samples.median());
    Some(html! {
        svg.spark viewBox="0 0 21 20" preserveAspectRatio="none" aria-hidden="true" {
            path class=(figure.colour()) d=(histogram(&samples, window, 21)) {}
        }
    })
}

fn card(figure: FigureRef) -> Option<Markup> {
    let samples = seconds(figure)?;
    let [least, lower, median, upper, most] = [0.0, 0.25, 0.5, 0.75, 1.0].map(|part| samples.quantile(part));
    let span = (most - least).max(median * 1e-6);
    let percent = |fraction: f64| format!("{}%", brief((1e4 * fraction).round() / 100.0));
    let at = |seconds: f64| tenths((32.0 * (seconds - least) / span).clamp(0.1, 31.9).max(0.0));
    let taken = figure.readings.iter().find(|it| it.source == figure.source && it.value.is_some())?.samples;
    Some(html! {
        figure.card data-f=(controls::keys(figure)) {
            figcaption {
                b { (figure.problem()) } " " small { (figure.sizes()) " " (figure.conditions()) }
                (marks::caveats(figure))
                small.why { (figure.model_name()) " · " (figure.code()) }
            }
            svg.histogram viewBox="0 -2 32 22" preserveAspectRatio="none"
                role="img" aria-label="Histogram of the samples" {
                rect x=(at(lower)) y="-2" width=(tenths(at(upper) - at(lower))) height="22" {}
                path class=(figure.colour()) d=(histogram(&samples, [least, least + span], 32)) {}
                line x1=(at(median)) x2=(at(median)) y1="-2" y2="20" {}
            }
            div.ends {
                small { "−" (percent(1.0 - least / median)) }
                small { "median " b { (spelled(Quantity { measure: Measure::Time, value: median })) } }
                small { "+" (percent(most / median - 1.0)) }
            }
            small { (counted(taken, "sample")) } " " (marks::marks(figure))
        }
    })
}

pub fn section(view: &View) -> Option<Markup> {
    let has_samples = |it: &FigureRef| it.samples.len() >= LEAST_SAMPLES;
    let leaders = summary::panels(view).into_iter().filter_map(|panel| panel.leaders.into_iter().find(has_samples));
    let leaders = leaders.take(MOST_CARDS).collect_vec();
    let others = view.all().filter(has_samples).filter(|it| leaders.iter().all(|leader| leader.id != it.id));
    let noisiest = sorted_by_score(others, |it| -it.spread.unwrap_or(0.0));
    let part = |(title, figures): (&str, Vec<_>)| {
        let cards = gathered(figures.into_iter().take(MOST_CARDS).filter_map(card))?;
        Some(html! { div.holder { h3 { (title) } div.cards.narrow { (cards) } } })
    };
    let parts = [("Behind the summary", leaders), ("The widest of the rest", noisiest)];
    Some(html! {
        p.lead {
            "The times of one run, from the shortest to the longest, with no outlier removed. The line is the median, "
            "and the band the middle half. Every other row has a small histogram under All figures."
        }
        (gathered(parts.into_iter().filter_map(part))?)
    })
}
