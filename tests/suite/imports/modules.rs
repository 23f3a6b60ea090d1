//! Reads a crate's source into its modules: what each defines, what it imports, and which paths its code has.
//!
//! Code is searched as tokens, so that a path inside a macro's arguments counts too. Code for tests is left out.

use std::{
    fs,
    path::{Path, PathBuf},
};

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Attribute, Item, ItemMod, ItemUse, UseTree, Visibility};

/// The segments of a path such as `super::row::Row`.
pub type Segments = Vec<String>;

/// One name of a `use`, or its `*`.
pub struct Import {
    pub name: String,
    pub path: Segments,
    pub is_reexport: bool,
}

#[derive(Default)]
pub struct Module {
    /// Relative to the workspace.
    pub file: PathBuf,
    /// This and the numbers in `children` are indices in the list of all modules.
    pub parent: Option<usize>,
    pub children: Vec<(String, usize)>,
    pub definitions: Vec<String>,
    pub imports: Vec<Import>,
    /// The paths outside `use` declarations.
    pub mentions: Vec<Segments>,
}

pub struct Reader<'a> {
    pub workspace: &'a Path,
    pub modules: Vec<Module>,
}

impl Reader<'_> {
    /// Reads the crate that starts at this file, and returns the index of its root module.
    pub fn read_crate(&mut self, file: &Path) -> usize {
        self.read_file(file, file.parent().unwrap(), None)
    }

    /// `folder` has the files of the module's children.
    fn read_file(&mut self, file: &Path, folder: &Path, parent: Option<usize>) -> usize {
        let fail = |error: String| -> ! { panic!("{}: {error}", file.display()) };
        let text = fs::read_to_string(self.workspace.join(file)).unwrap_or_else(|error| fail(error.to_string()));
        let items = syn::parse_file(&text).unwrap_or_else(|error| fail(error.to_string())).items;
        self.read_items(&items, file, folder, parent)
    }

    fn read_items(&mut self, items: &[Item], file: &Path, folder: &Path, parent: Option<usize>) -> usize {
        let index = self.modules.len();
        self.modules.push(Module { file: file.into(), parent, ..Module::default() });
        for item in items.iter().filter(|item| !is_for_tests(item)) {
            if let Item::Mod(child) = item {
                let child = (child.ident.to_string(), self.read_child(child, file, folder, index));
                self.modules[index].children.push(child);
            } else if let Item::Use(declaration) = item {
                self.modules[index].add_imports(declaration);
            } else {
                self.modules[index].definitions.extend(name_of(item));
                self.modules[index].search(item.to_token_stream());
            }
        }
        index
    }

    fn read_child(&mut self, child: &ItemMod, file: &Path, folder: &Path, parent: usize) -> usize {
        let folder = folder.join(child.ident.to_string());
        if let Some((_, items)) = &child.content {
            return self.read_items(items, file, &folder, Some(parent));
        }
        assert!(!child.attrs.iter().any(|it| it.path().is_ident("path")), "{} has a #[path]", file.display());
        let beside = folder.with_extension("rs");
        let file = if self.workspace.join(&beside).exists() { beside } else { folder.join("mod.rs") };
        self.read_file(&file, &folder, Some(parent))
    }
}

impl Module {
    fn add_imports(&mut self, declaration: &ItemUse) {
        self.add_tree(&declaration.tree, Vec::new(), !matches!(declaration.vis, Visibility::Inherited));
    }

    fn add_tree(&mut self, tree: &UseTree, mut path: Segments, is_reexport: bool) {
        let (original, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_tree(&step.tree, path, is_reexport);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_tree(tree, path.clone(), is_reexport));
            }
            UseTree::Name(name) => (Some(&name.ident), None),
            UseTree::Rename(name) => (Some(&name.ident), Some(name.rename.to_string())),
            UseTree::Glob(_) => (None, Some("*".into())),
        };
        path.extend(original.filter(|&name| name != "self").map(ToString::to_string));
        let name = alias.unwrap_or_else(|| path.last().unwrap().clone());
        self.imports.push(Import { name, path, is_reexport });
    }

    fn search(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            at += match token {
                TokenTree::Group(group) => {
                    self.search(group.stream());
                    1
                }
                TokenTree::Ident(word) if word == "use" => self.add_local_imports(&tokens[at..]),
                TokenTree::Ident(_) => self.add_mention(&tokens[..at], &tokens[at..]),
                _ => 1,
            };
        }
    }

    /// Takes a `use` inside a function for the module's own. Returns how many tokens it has.
    fn add_local_imports(&mut self, tokens: &[TokenTree]) -> usize {
        let len = tokens.iter().position(|token| is_mark(Some(token), ';')).map_or(1, |end| end + 1);
        let Ok(declaration) = syn::parse2(tokens[..len].iter().cloned().collect()) else { return 1 };
        self.add_imports(&declaration);
        len
    }

    /// Takes the path at the start of `tokens`. Returns how many tokens it has.
    fn add_mention(&mut self, before: &[TokenTree], tokens: &[TokenTree]) -> usize {
        let (mut path, mut rest) = (vec![tokens[0].to_string()], &tokens[1..]);
        while let [TokenTree::Punct(first), TokenTree::Punct(second), TokenTree::Ident(segment), after @ ..] = rest
            && (first.as_char(), first.spacing(), second.as_char()) == (':', Spacing::Joint, ':')
        {
            path.push(segment.to_string());
            rest = after;
        }
        // A lone lowercase word is a variable, a field or a method, unless it is called as a function or a macro.
        let has_arguments =
            matches!(rest.first(), Some(TokenTree::Group(it)) if it.delimiter() == Delimiter::Parenthesis);
        let is_method = is_mark(before.last(), '.') || before.last().is_some_and(|word| word.to_string() == "fn");
        let is_called = has_arguments && !is_method || is_mark(rest.first(), '!');
        if path.len() > 1 || path[0].starts_with(char::is_uppercase) || is_called {
            self.mentions.push(path);
        }
        tokens.len() - rest.len()
    }
}

fn is_mark(token: Option<&TokenTree>, mark: char) -> bool {
    matches!(token, Some(TokenTree::Punct(found)) if found.as_char() == mark)
}

fn is_for_tests(item: &Item) -> bool {
    let asks_for_test = |attribute: &Attribute| {
        let text = attribute.meta.to_token_stream().to_string().replace(' ', "");
        text == "cfg(test)" || text.starts_with("cfg(all(test,")
    };
    match item {
        Item::Mod(it) => it.attrs.iter().any(asks_for_test),
        Item::Use(it) => it.attrs.iter().any(asks_for_test),
        Item::Fn(it) => it.attrs.iter().any(asks_for_test),
        Item::Impl(it) => it.attrs.iter().any(asks_for_test),
        _ => false,
    }
}

fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(it) => &it.ident,
        Item::Enum(it) => &it.ident,
        Item::Fn(it) => &it.sig.ident,
        Item::Macro(it) => it.ident.as_ref()?,
        Item::Static(it) => &it.ident,
        Item::Struct(it) => &it.ident,
        Item::Trait(it) => &it.ident,
        Item::Type(it) => &it.ident,
        Item::Union(it) => &it.ident,
        _ => return None,
    };
    Some(name.to_string())
}
