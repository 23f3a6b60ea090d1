//! A run survives its child's death, and its record survives the run's.

use std::{
    fs,
    os::unix::process::{CommandExt, ExitStatusExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use crossflop::internal::record::Status::{Failed, Ok};
use libtest_mimic::Trial;
use tempfile::{TempDir, tempdir};

use crate::{
    common::{Outcome, read_record},
    plant::{Fault, HUNG},
    planted, statuses,
    trial::trial,
};

const RUN: &str = "run copy mul add -d cpu --tier tuned -a n=99 -a type=f32 --quick -o r.json";

fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let begun = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(begun.elapsed() < Duration::from_secs(60), "{what} never came");
        thread::sleep(Duration::from_millis(10));
    }
}

fn signal(name: &str, target: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {target}")]).status().unwrap().success());
}

fn assert_gone(process: &str) {
    let is_running = || fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    eventually("the child's end", || (!is_running()).then_some(()));
}

/// A run whose child has finished `copy`, and is stuck in `mul`.
struct Stuck {
    folder: TempDir,
    parent: Child,
    child: String,
}

impl Stuck {
    fn in_folder(folder: TempDir, flags: &str) -> Self {
        let mut command = planted(Fault::Hang, "mul", "cli");
        command.args(RUN.split(' ').chain(flags.split_whitespace())).current_dir(&folder).process_group(0);
        let parent = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let child =
            eventually("the hang", || fs::read_to_string(folder.path().join(HUNG)).ok().filter(|id| !id.is_empty()));
        Self { folder, parent, child }
    }

    fn goes_on_without_mul(self, cause: &str) {
        let output = self.parent.wait_with_output().unwrap();
        let record = read_record(self.folder.path().join("r.json"));
        assert_eq!((output.status.code(), record.complete), (Some(3), true));
        assert_eq!(statuses(&self.folder.path().join("r.json")), [Ok, Failed, Ok]);
        assert!(record.results[1].reason.as_ref().unwrap().contains(cause), "{:?}", record.results[1]);
        assert_gone(&self.child);
    }
}

fn a_killed_child_fails_its_case_and_the_run_goes_on() {
    let run = Stuck::in_folder(tempdir().unwrap(), "");
    signal("KILL", &run.child);
    run.goes_on_without_mul("SIGKILL");
}

fn a_hung_child_is_killed_and_the_run_goes_on() {
    Stuck::in_folder(tempdir().unwrap(), "--watchdog 3").goes_on_without_mul("raise --watchdog");
}

fn a_case_may_last_longer_than_the_watchdog_while_its_calls_return() {
    let folder = tempdir().unwrap();
    let arguments = "run mul -d cpu --tier tuned -a n=99 -a type=f32 --min-time 5 --watchdog 3 -o r.json";
    let begun = Instant::now();
    Outcome::of(&mut planted(Fault::None, "mul", "cli"), folder.path(), arguments).exits(0);
    assert!(begun.elapsed() >= Duration::from_secs(5));
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| !file.ends_with(HUNG));
    files.sort();
    files
}

/// The signal goes to the parent's whole group, as a terminal's does.
fn the_finished_cases_outlive(name: &str, number: i32, has_older: bool) {
    let folder = tempdir().unwrap();
    let named = folder.path().join("r.json");
    let older = has_older.then(|| {
        Outcome::of(&mut planted(Fault::None, "mul", "cli"), folder.path(), RUN).exits(0);
        fs::read(&named).unwrap()
    });
    let Stuck { folder, parent, child } = Stuck::in_folder(folder, "");
    signal(name, &format!("-{}", parent.id()));
    let output = parent.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(number));
    assert_gone(&child);

    let files = files(folder.path());
    assert_eq!((files.len(), files.last()), (1 + usize::from(has_older), Some(&named)));
    assert!(older.is_none_or(|older| older == fs::read(&named).unwrap()));
    assert_eq!((read_record(&files[0]).complete, statuses(&files[0])), (false, vec![Ok]));
    assert_eq!(String::from_utf8(output.stdout).unwrap().contains("\ncopy "), name != "KILL");
}

fn an_interrupted_run_writes_its_reports_and_they_say_so() {
    let Stuck { folder, parent, .. } = Stuck::in_folder(tempdir().unwrap(), "-o r.md -o r.xml");
    signal("INT", &format!("-{}", parent.id()));
    assert_eq!(parent.wait_with_output().unwrap().status.signal(), Some(2));
    for (name, words) in [("r.md", ["| copy |", "Incomplete runs"]), ("r.xml", ["copy/cpu/", "the run is incomplete"])]
    {
        let report = fs::read_to_string(folder.path().join(name)).unwrap();
        assert!(words.iter().all(|word| report.contains(word)), "{report}");
    }
}

/// A limit of no bytes on any file fails each write, as a full disk does, and spares the pipes.
fn on_a_full_disk_the_table_is_printed_and_the_older_record_stays() {
    let folder = tempdir().unwrap();
    Outcome::of(&mut planted(Fault::None, "mul", "cli"), folder.path(), RUN).exits(0);
    let older = fs::read_to_string(folder.path().join("r.json")).unwrap();
    let (mut shell, program) = (Command::new("sh"), planted(Fault::None, "mul", "cli"));
    shell.args(["-c", r#"trap "" XFSZ; ulimit -f 0; exec "$0" "$@""#]).arg(program.get_program());
    shell.envs(program.get_envs().map(|(name, value)| (name, value.unwrap())));
    let outcome = Outcome::of(&mut shell, folder.path(), RUN).exits(2);
    assert!(outcome.stdout.contains("\nadd ") && outcome.stderr.contains("error: cannot save"), "{outcome:?}");
    assert_eq!(files(folder.path()).iter().map(|file| fs::read_to_string(file).unwrap()).collect::<Vec<_>>(), [older]);
}

/// The rows are skipped at once, since no machine has the memory for them.
fn a_kill_loses_no_row_of_a_long_run() {
    let folder = tempdir().unwrap();
    let mut command = planted(Fault::Hang, "mul", "cli");
    let sizes = (1_u64 << 50..).take(751).chain([99]).map(|n| format!("-an={n}"));
    command.args("run copy mul -d cpu --variant simd --quick --mode warm -o r.json".split(' '));
    let mut parent = command.args(sizes).current_dir(&folder).stdout(Stdio::null()).spawn().unwrap();
    eventually("the hang", || folder.path().join(HUNG).exists().then_some(()));
    parent.kill().and_then(|()| parent.wait()).unwrap();
    // Both types of `copy` have all 752 sizes, and `mul` hangs at its last.
    assert_eq!(statuses(&folder.path().join("r.json")).len(), 2 * 752 + 751);
}

pub fn trials() -> Vec<Trial> {
    macro_rules! by_name {
        ($($test:ident),*) => { vec![$(trial(concat!("survival::", stringify!($test)), $test)),*] };
    }
    let mut trials = by_name!(
        a_killed_child_fails_its_case_and_the_run_goes_on,
        a_hung_child_is_killed_and_the_run_goes_on,
        a_kill_loses_no_row_of_a_long_run,
        a_case_may_last_longer_than_the_watchdog_while_its_calls_return,
        an_interrupted_run_writes_its_reports_and_they_say_so,
        on_a_full_disk_the_table_is_printed_and_the_older_record_stays
    );
    for (name, number) in [("INT", 2), ("TERM", 15), ("KILL", 9)] {
        for (place, has_older) in [("under_their_name", false), ("beside_an_older_record", true)] {
            let test = move || the_finished_cases_outlive(name, number, has_older);
            trials.push(trial(format!("survival::the_finished_cases_outlive_{name}_{place}"), test));
        }
    }
    trials
}
