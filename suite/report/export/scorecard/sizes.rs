//! Every size that the records have, and each kind of work's mean and least ratio over its sizes.

use itertools::{Itertools, chain};

use super::ratios::{Ratio, Run, Speed, beside_goal, dashed, fastest, throughput};
use crate::{
    record::{Against, Goal, Row, Shapes, SizeGoal, Status, TYPE_AXIS, Tier, Unit, Value},
    report::{
        export::markdown::{Document, Table, escaped},
        words::{case_name, rate},
    },
    statistics::{grouped, mean},
};

/// A longer table of sizes opens with a click.
const MOST_OPEN_LINES: usize = 30;

/// One case, with its rows in each run that has it.
pub struct Case<'a> {
    runs: Vec<Vec<&'a Row>>,
    model: &'a str,
    /// Whether a full run came to its sizes by default. A quick run has other sizes than those of the goals.
    is_default: bool,
    /// Whether the table of the default sizes has a line for its benchmark and type.
    has_default_goal: bool,
}

fn has_default_sizes(row: &Row) -> bool {
    let mut sizes = row.params.iter().filter(|(_, value)| value.as_integer().is_some());
    sizes.all(|(axis, _)| row.defaults.contains(axis))
}

impl<'a> Case<'a> {
    fn first(&self) -> &'a Row {
        self.runs[0][0]
    }

    fn is_under(&self, goal: &SizeGoal) -> bool {
        let is_for_model = match goal.against {
            Against::Library => true,
            Against::Bandwidth { model, .. } => model == self.model,
        };
        let has_shape = goal.shapes == Shapes::All || (goal.shapes == Shapes::Default) == self.is_default;
        goal.benchmark == self.first().benchmark && is_for_model && has_shape && (goal.covers)(&self.first().params)
    }

    /// The score in the run where the tuned tier did worst.
    fn score(&self, against: Against) -> Option<Score> {
        let scores = self.runs.iter().map(|rows| Score::of(rows, against));
        scores.min_by_key(|it| (Ratio::rank(it.ratio()), it.reference.is_none(), it.tuned.is_none()))
    }
}

/// The cases of the benchmarks that have a goal, by benchmark, type and size.
pub fn cases<'a>(runs: &[Run<'a>], goals: &[SizeGoal], of_defaults: &[Goal]) -> Vec<Case<'a>> {
    let has_default_goal = |row: &Row| {
        let ty = row.params.get(TYPE_AXIS).and_then(Value::as_text);
        of_defaults.iter().any(|goal| goal.benchmark == row.benchmark && ty == Some(goal.ty))
    };
    let has_goal = |row: &&Row| has_default_goal(row) || goals.iter().any(|goal| goal.benchmark == row.benchmark);
    let rows = runs.iter().enumerate().flat_map(|(at, run)| run.rows().filter(has_goal).map(move |row| (at, row)));
    let case = |rows: Vec<(usize, &'a Row)>| {
        rows.iter().any(|(_, row)| row.status == Status::Ok).then(|| Case {
            runs: rows.chunk_by(|a, b| a.0 == b.0).map(|run| run.iter().map(|it| it.1).collect()).collect(),
            model: runs[0].model(),
            is_default: rows.iter().any(|&(at, row)| !runs[at].is_quick() && has_default_sizes(row)),
            has_default_goal: has_default_goal(rows[0].1),
        })
    };
    let cases = grouped(rows, |&(_, row)| (&row.benchmark, row.case())).into_iter().filter_map(case);
    let order = |case: &Case| {
        let (row, params) = (case.first(), &case.first().params);
        (params.get(TYPE_AXIS).map(Value::plain), row.size(), params.values().map(Value::as_integer).collect_vec())
    };
    let benchmarks = grouped(cases, |case| &case.first().benchmark);
    benchmarks.into_iter().flat_map(|cases| cases.into_iter().sorted_by_key(order)).collect()
}

/// One run's speeds for a case.
struct Score {
    unit: Option<Unit>,
    reference: Option<Speed>,
    tuned: Option<Speed>,
    portable: Option<Speed>,
    /// What became of a tuned row that has no figure.
    lapse: Option<Status>,
}

impl Score {
    fn of(rows: &[&Row], against: Against) -> Self {
        let speed = |row: &Row| match against {
            Against::Library => throughput(row),
            Against::Bandwidth { bytes, .. } => Some(bytes(row)? / row.time.as_ref()?.median),
        };
        let [tuned, portable, library] =
            [Tier::Tuned, Tier::Portable, Tier::Library].map(|it| fastest(rows, it, speed));
        let (unit, reference) = match against {
            Against::Library => (rows.iter().find_map(|row| Some(row.throughput?.unit)), library),
            Against::Bandwidth { speed, .. } => (Some(Unit::Bytes), Some(Speed::given("target", speed))),
        };
        let lapses = rows.iter().filter(|row| row.tier == Tier::Tuned.name() && row.status != Status::Ok);
        let lapse = lapses.map(|row| row.status).max_by_key(|status| status.is_fault());
        Self { unit, reference, tuned, portable, lapse }
    }

    fn ratio(&self) -> Option<Ratio> {
        Ratio::of(self.tuned.as_ref(), self.reference.as_ref())
    }

    fn spelled(&self, speed: Option<&Speed>) -> Option<String> {
        speed.zip(self.unit).map(|(speed, unit)| format!("{}, {}", speed.name, rate(unit, speed.value)))
    }
}

/// A case that has a reference and no tuned figure is in no mean, so the count of cases is bold to show it.
fn goal_line(goal: &SizeGoal, cases: &[Case]) -> Option<Vec<String>> {
    let scores = cases.iter().filter(|case| case.is_under(goal)).filter_map(|it| Some((it, it.score(goal.against)?)));
    let scores = scores.filter(|(_, score)| score.reference.is_some()).collect_vec();
    let ratios = scores.iter().filter_map(|(case, score)| Some((case.first(), score.ratio()?))).collect_vec();
    let count = match (ratios.len(), scores.len()) {
        (_, 0) => return None,
        (rated, all) if rated < all => format!("**{rated} of {all}**"),
        (_, all) => all.to_string(),
    };
    let has_warning = ratios.iter().any(|(_, ratio)| ratio.has_warning);
    let mean = mean(ratios.iter().map(|(_, ratio)| ratio.value.ln())).map(|it| Ratio { value: it.exp(), has_warning });
    let least = ratios.iter().min_by_key(|(_, ratio)| Ratio::rank(Some(*ratio)));
    let against = match goal.against {
        Against::Library => "library".into(),
        Against::Bandwidth { speed, .. } => rate(Unit::Bytes, speed),
    };
    Some(dashed(chain!(
        [format!("`{}` {}", goal.benchmark, goal.scope), against, count].map(Some),
        beside_goal(mean, Some(goal.mean)),
        beside_goal(least.map(|it| it.1), Some(goal.least)),
        [least.map(|(row, _)| escaped(&case_name(row, None)))],
    )))
}

fn case_line(case: &Case, goal: Option<&SizeGoal>) -> Option<Vec<String>> {
    let (row, score) = (case.first(), case.score(goal.map_or(Against::Library, |goal| goal.against))?);
    let tuned = score.spelled(score.tuned.as_ref()).or(score.lapse.map(|status| status.label().into()));
    let name = escaped(&format!("{} {}", row.benchmark, case_name(row, None)));
    let portable = Ratio::of(score.portable.as_ref(), score.reference.as_ref()).map(|ratio| ratio.text(None));
    let speeds = [Some(name), score.spelled(score.reference.as_ref()), tuned];
    Some(dashed(chain!(speeds, beside_goal(score.ratio(), goal.map(|goal| goal.least)), [portable])))
}

pub fn write(document: &mut Document, cases: &[Case], goals: &[SizeGoal]) {
    let headings = ["work", "against", "cases", "geometric mean", "goal", "least", "goal", "least at"];
    let lines = goals.iter().filter_map(|goal| goal_line(goal, cases));
    document
        .table(Table::new("The tuned tier, over the sizes of each kind of work:", &headings, 2..7, lines), usize::MAX);

    let alike = grouped(cases, |case| (&case.first().benchmark, case.first().params.get(TYPE_AXIS).map(Value::plain)));
    // The table of the default sizes already has these.
    let listed = alike.into_iter().filter(|cases| !matches!(cases[..], [only] if only.has_default_goal)).flatten();
    let lines = listed.flat_map(|case| {
        let under = goals.iter().filter(|goal| case.is_under(goal)).map(Some).pad_using(1, |_| None);
        under.filter_map(|goal| case_line(case, goal)).collect_vec()
    });
    let headings = ["case", "against", "tuned", "ratio", "least goal", "portable's ratio"];
    let table = Table::new("Each size:", &headings, 3..6, lines);
    document.table(if table.lines.len() > MOST_OPEN_LINES { table.folded("") } else { table }, usize::MAX);
}
