//! Finds the files, and the folders, that import each other.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use super::resolve::Dependency;

/// For each file or folder, those that it uses, each with an example.
type Graph = BTreeMap<PathBuf, BTreeMap<PathBuf, String>>;

/// One line for each group of files in which every file leads to every other, and one for each import inside it.
pub fn among_files(dependencies: &[Dependency]) -> Vec<String> {
    cycles(&graph(dependencies, |from, to| (from.into(), to.into())), |_| true)
}

/// The same for the entries of each folder, where one is a folder and stands for all the files in it.
pub fn among_folders(dependencies: &[Dependency]) -> Vec<String> {
    let siblings = |from: &Path, to: &Path| {
        let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
        (from.iter().take(shared + 1).collect(), to.iter().take(shared + 1).collect())
    };
    cycles(&graph(dependencies, siblings), |group| group.iter().any(|entry| entry.extension().is_none()))
}

fn graph(dependencies: &[Dependency], ends: impl Fn(&Path, &Path) -> (PathBuf, PathBuf)) -> Graph {
    let mut graph = Graph::new();
    for Dependency { from, path, route, .. } in dependencies.iter().filter(|it| it.is_used) {
        let (user, used) = ends(from, route.last().unwrap());
        let example = if user == *from { path.clone() } else { format!("{path}, in {}", from.display()) };
        if user != used {
            graph.entry(user).or_default().entry(used).or_insert(example);
        }
    }
    graph
}

fn reached_from<'a>(graph: &'a Graph, start: &'a PathBuf) -> BTreeSet<&'a PathBuf> {
    let (mut reached, mut waiting) = (BTreeSet::new(), vec![start]);
    while let Some(next) = waiting.pop() {
        waiting.extend(graph.get(next).into_iter().flat_map(BTreeMap::keys).filter(|&it| reached.insert(it)));
    }
    reached
}

fn cycles(graph: &Graph, is_wanted: impl Fn(&BTreeSet<&PathBuf>) -> bool) -> Vec<String> {
    let reached: BTreeMap<_, _> = graph.keys().map(|node| (node, reached_from(graph, node))).collect();
    let group_of = |node: &PathBuf| -> BTreeSet<_> {
        reached[node].iter().copied().filter(|other| reached.get(other).is_some_and(|it| it.contains(node))).collect()
    };
    let groups: BTreeSet<_> = graph.keys().map(group_of).filter(|it| !it.is_empty() && is_wanted(it)).collect();
    let describe = |group: BTreeSet<&PathBuf>| {
        let mut text = format!("a cycle among {}:", group.len());
        for user in &group {
            for (used, example) in graph[*user].iter().filter(|(used, _)| group.contains(used)) {
                text += &format!("\n  {} uses {} ({example})", user.display(), used.display());
            }
        }
        text
    };
    groups.into_iter().map(describe).collect()
}
