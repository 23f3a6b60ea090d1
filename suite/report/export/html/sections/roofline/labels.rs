//! Finds places for the names of a chart's points.

use maud::{Markup, html};

use crate::report::export::html::plot::{BOTTOM, LEFT, RIGHT, TOP, tenths};

/// About the room that a letter takes, at the size that it has on a phone.
const LETTER: [f64; 2] = [7.4, 14.0];

/// The left, top, right and bottom of a rectangle.
type Area = [f64; 4];

/// Keeps labels off each other, the points and the flat roofs.
pub struct Labels {
    pub points: Vec<[f64; 2]>,
    pub taken: Vec<Area>,
}

fn nearest_in(area: &Area, [x, y]: [f64; 2]) -> [f64; 2] {
    [x.clamp(area[0], area[2]), y.clamp(area[1], area[3])]
}

fn distance(area: &Area, point: [f64; 2]) -> f64 {
    let [x, y] = nearest_in(area, point);
    (x - point[0]).hypot(y - point[1])
}

impl Labels {
    /// Puts a label in a free place that is nearer to the point than to any other, or else in one with a
    /// line to it. With neither, the point has only its tooltip.
    pub fn put(&mut self, text: &str, [x, y]: [f64; 2]) -> Markup {
        let width = LETTER[0] * text.chars().count() as f64;
        let area = |(dx, dy): (f64, f64)| [x + dx, y + dy - LETTER[1] / 2.0, x + dx + width, y + dy + LETTER[1] / 2.0];
        let is_free = |it: &Area| {
            let is_inside = it[0] >= LEFT && it[2] <= RIGHT + 20.0 && it[1] >= TOP && it[3] <= BOTTOM;
            let is_apart =
                |other: &Area| it[2] <= other[0] || other[2] <= it[0] || it[3] <= other[1] || other[3] <= it[1];
            is_inside && self.taken.iter().all(is_apart) && self.points.iter().all(|point| distance(it, *point) > 5.0)
        };
        let is_unambiguous = |it: &Area| {
            let own = distance(it, [x, y]);
            own < 12.0 && self.points.iter().all(|point| *point == [x, y] || distance(it, *point) > own + 3.0)
        };
        let (middle, left) = (-width / 2.0, -width - 7.0);
        let near = [(6.0, 8.0), (middle, 14.0), (left, -8.0), (left, 9.0), (middle, -14.0)];
        let far =
            [(left, -24.0), (middle, -38.0), (24.0, 4.0), (22.0, 16.0), (22.0, 30.0), (middle, 32.0), (60.0, 8.0)];
        let free = |places: &[(f64, f64)]| places.iter().copied().map(area).filter(is_free).collect::<Vec<_>>();
        let plain = free(&near).into_iter().find(is_unambiguous);
        let Some(place) = plain.or(free(&far).first().copied()) else { return html! {} };
        self.taken.push(place);
        let end = nearest_in(&place, [x, y]).map(tenths);
        html! {
            @if plain.is_none() { line.leader x1=(x) y1=(y) x2=(end[0]) y2=(end[1]) {} }
            text.name x=(tenths(place[0] + width / 2.0)) y=(tenths(place[3] - 3.0)) text-anchor="middle" { (text) }
        }
    }
}
