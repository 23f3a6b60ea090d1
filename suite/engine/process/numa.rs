//! Binds a child to the processors nearest its GPU. Its memory then comes from that node too.

use std::{fs, path::Path};

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// Binds the calling thread, and those that it starts, to the device's node. Gives the node if that worked.
pub(super) fn bind_near(pci_address: &str) -> Option<u32> {
    bind(&Path::new("/sys/bus/pci/devices").join(pci_address))
}

/// The binding never widens what a scheduler or `taskset` has allowed. A machine with no nodes lists -1.
fn bind(device: &Path) -> Option<u32> {
    let read = |file| fs::read_to_string(device.join(file)).ok();
    let node = read("numa_node")?.trim().parse().ok()?;
    let allowed = sched_getaffinity(None).ok()?;
    let mut near = CpuSet::new();
    for range in read("local_cpulist")?.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let cpus = first.parse().ok()?..=last.parse::<usize>().ok()?.min(CpuSet::MAX_CPU - 1);
        cpus.filter(|&cpu| allowed.is_set(cpu)).for_each(|cpu| near.set(cpu));
    }
    sched_setaffinity(None, &near).ok().map(|()| node)
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    fn allowed() -> Vec<usize> {
        let set = sched_getaffinity(None).unwrap();
        (0..CpuSet::MAX_CPU).filter(|&cpu| set.is_set(cpu)).collect()
    }

    /// The node, and where a thread that is started afterwards may run.
    fn bound(node: &str, cpus: &str) -> (Option<u32>, Vec<usize>) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("numa_node"), format!("{node}\n")).unwrap();
        fs::write(folder.path().join("local_cpulist"), format!("{cpus}\n")).unwrap();
        thread::spawn(move || (bind(folder.path()), thread::spawn(allowed).join().unwrap())).join().unwrap()
    }

    #[test]
    fn a_thread_moves_to_the_nodes_processors_among_those_that_it_is_allowed() {
        let (all, last) = (allowed(), *allowed().last().unwrap());
        assert_eq!(bound("1", &format!("{last}-{},5000", last + 3)), (Some(1), vec![last]));
        assert_eq!(bound("1", &format!("{}", last + 1)), (None, all.clone()));
        assert_eq!(bound("-1", &format!("{last}")), (None, all));
    }
}
