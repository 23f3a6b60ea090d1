//! Follows each path of each module, through any re-exports, to the file that defines its item.

use std::path::{Path, PathBuf};

use super::modules::{Module, Reader};

/// One file's use of an item.
pub struct Dependency {
    pub from: PathBuf,
    /// As it is written.
    pub path: String,
    /// The files whose modules the path goes through. The last defines the item.
    pub route: Vec<PathBuf>,
    /// False if the file only re-exports the item, or only names a module.
    pub is_used: bool,
}

/// Modules and other items have separate names: `read::read` can be a function in a module.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Module,
    Item,
}

/// The modules that a path goes through, in order.
type Route = Vec<usize>;

struct Resolver {
    modules: Vec<Module>,
    /// Each crate's name and root module.
    crates: Vec<(&'static str, usize)>,
}

/// Imports can lead in a circle, as `use read::read` does if `read` is another crate.
const MOST_HOPS: usize = 12;

impl Resolver {
    /// `None` if the path ends in no such thing of the workspace. `Type::method` ends at the type.
    fn follow(&self, from: usize, path: &[String], kind: Kind, hops: usize) -> Option<Route> {
        let mut route = vec![from];
        for (at, segment) in path.iter().enumerate() {
            let (module, is_last) = (*route.last()?, at + 1 == path.len());
            let wants_module = !is_last || kind == Kind::Module;
            if wants_module && let Some(steps) = self.module_named(module, segment, at == 0, hops) {
                route.extend(steps);
            } else if kind == Kind::Item {
                // A name that a module is said to have, and that we cannot see, is one that a macro defines there.
                let is_unseen = at > 0 && self.module_named(module, segment, false, hops).is_none();
                route.extend(self.find(module, segment, Kind::Item, hops).or(is_unseen.then(Vec::new))?);
                return Some(route);
            } else {
                return None;
            }
        }
        Some(route)
    }

    fn module_named(&self, module: usize, name: &str, is_first: bool, hops: usize) -> Option<Route> {
        let ancestors = std::iter::successors(Some(module), |&it| self.modules[it].parent);
        let other_crate = || self.crates.iter().find(|it| is_first && it.0 == name).map(|it| vec![it.1]);
        match name {
            "crate" => Some(vec![ancestors.last()?]),
            "super" => Some(vec![self.modules[module].parent?]),
            "self" => Some(Vec::new()),
            _ => other_crate().or_else(|| self.find(module, name, Kind::Module, hops)),
        }
    }

    /// Looks for a name in a module's own items, then in its imports, and then behind its `*` imports.
    fn find(&self, module: usize, name: &str, kind: Kind, hops: usize) -> Option<Route> {
        let Module { children, definitions, imports, .. } = &self.modules[module];
        let own = match kind {
            Kind::Module => children.iter().find(|it| it.0 == name).map(|it| vec![it.1]),
            Kind::Item => definitions.iter().any(|it| it == name).then(Vec::new),
        };
        if own.is_some() || hops == MOST_HOPS {
            return own;
        }
        let named = |name| imports.iter().filter(move |import| import.name == name);
        if named(name).next().is_some() {
            return named(name).find_map(|import| self.follow(module, &import.path, kind, hops + 1));
        }
        named("*").filter(|import| import.path[0] != name).find_map(|import| {
            let route = self.follow(module, &import.path, Kind::Module, hops + 1)?;
            let rest = self.find(*route.last()?, name, kind, hops + 1)?;
            Some([route, rest].concat())
        })
    }

    fn dependency(&self, from: usize, path: &[String], kind: Kind, is_used: bool) -> Option<Dependency> {
        let file = |module: usize| self.modules[module].file.clone();
        let route = self.follow(from, path, kind, 0)?.into_iter().map(file).collect();
        Some(Dependency { from: file(from), path: path.join("::"), route, is_used })
    }
}

/// `crates` has each crate's name and its first file, relative to the workspace.
pub fn dependencies(workspace: &Path, crates: &[(&'static str, &str)]) -> Vec<Dependency> {
    let mut reader = Reader { workspace, modules: Vec::new() };
    let crates = crates.iter().map(|&(name, file)| (name, reader.read_crate(Path::new(file)))).collect();
    let resolver = Resolver { modules: reader.modules, crates };
    let mut all = Vec::new();
    for (from, module) in resolver.modules.iter().enumerate() {
        for import in &module.imports {
            let item = resolver.dependency(from, &import.path, Kind::Item, !import.is_reexport);
            all.extend(item.or_else(|| resolver.dependency(from, &import.path, Kind::Module, false)));
        }
        all.extend(module.mentions.iter().filter_map(|path| resolver.dependency(from, path, Kind::Item, true)));
    }
    all.retain(|it| it.route.iter().any(|file| *file != it.from));
    all
}
