//! Which files of a crate import which.
//!
//! It reads tokens, not syntax, so that it also sees inside macros. A name is followed through
//! re-exports to the file that defines it; one that comes by a glob stops at the file of the glob.
//! A file that only declares and re-exports what is below it imports nothing. Unit tests are
//! left out.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// The segments of a path. A module's are counted from the crate's root.
type Segments = Vec<String>;

/// For each file, by its path from `src`, the files that it imports.
pub type Imports = BTreeMap<String, BTreeSet<String>>;

#[derive(Default)]
struct Module {
    file: String,
    /// What each name that a `use` brings in stands for.
    bindings: BTreeMap<String, Segments>,
    reexports: Vec<Segments>,
    /// The paths in its other `use`s and in its code, lone words included.
    mentions: Vec<Segments>,
}

/// The modules of one crate.
pub struct Sources(BTreeMap<Segments, Module>);

impl Sources {
    /// Reads the crate in `folder`.
    pub fn of(folder: &Path) -> Sources {
        Sources::read(&|file| fs::read_to_string(folder.join("src").join(file)).ok())
    }

    /// Reads a crate whose files `text_of` gives, by their paths from `src`.
    pub fn read(text_of: &dyn Fn(&str) -> Option<String>) -> Sources {
        let (mut sources, mut unread) = (Sources(BTreeMap::new()), vec![vec![]]);
        while let Some(path) = unread.pop() {
            let stem = if path.is_empty() { "lib".into() } else { path.join("/") };
            let names = [format!("{stem}.rs"), format!("{stem}/mod.rs")];
            let found = names.into_iter().find_map(|file| Some((text_of(&file)?, file)));
            let (text, file) = found.unwrap_or_else(|| panic!("module {stem} has no file"));
            sources.0.insert(path.clone(), Module { file, ..Module::default() });
            sources.scan(&path, text.parse().unwrap(), &mut unread);
        }
        sources
    }

    /// Records `code` as part of the module at `path`, and lists the files that it declares.
    fn scan(&mut self, path: &Segments, code: TokenStream, unread: &mut Vec<Segments>) {
        let tokens = Vec::from_iter(code);
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let before = &tokens[..tokens.len() - rest.len()];
            let module = self.0.get_mut(path).unwrap();
            rest = match rest {
                [word, TokenTree::Ident(name), body, after @ ..] if is(word, "mod") => {
                    let child = [&path[..], &[name.to_string()]].concat();
                    match body {
                        _ if follows_cfg_test(before) => {}
                        TokenTree::Group(body) => {
                            let file = module.file.clone();
                            self.0.insert(child.clone(), Module { file, ..Module::default() });
                            self.scan(&child, body.stream(), unread);
                        }
                        _ => unread.push(child),
                    }
                    after
                }
                // `use<'a>` is part of a type.
                [word, next, ..] if is(word, "use") && !is(next, "<") => {
                    let end = rest.iter().position(|token| is(token, ";")).unwrap();
                    let is_public = before.iter().rev().take(2).any(|token| is(token, "pub"));
                    for (name, target) in use_tree(&[], &rest[1..end]) {
                        module.bindings.insert(name, target.clone());
                        if is_public { &mut module.reexports } else { &mut module.mentions }
                            .push(target);
                    }
                    &rest[end..]
                }
                [word, TokenTree::Group(_visibility), after @ ..] if is(word, "pub") => after,
                [word, TokenTree::Ident(_name), after @ ..] if is(word, "fn") => after,
                [TokenTree::Ident(_), ..] => {
                    let (segments, after) = leading_path(rest);
                    module.mentions.push(segments);
                    after
                }
                [TokenTree::Group(group), after @ ..] => {
                    self.scan(path, group.stream(), unread);
                    after
                }
                _ => &rest[1..],
            };
        }
    }

    /// The module that defines what `segments` name inside the module `from`. That is `from`
    /// itself for anything unknown, such as a variable or another crate.
    fn resolve(&self, from: &[String], segments: &[String]) -> Segments {
        let Some((first, rest)) = segments.split_first() else { return from.into() };
        let child = [from, &segments[..1]].concat();
        match (first.as_str(), self.0[from].bindings.get(first)) {
            ("crate", _) => self.resolve(&[], rest),
            ("self", _) => self.resolve(from, rest),
            ("super", _) => self.resolve(&from[..from.len() - 1], rest),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest),
            (_, Some(target)) if target[0] != *first => {
                self.resolve(from, &[&target[..], rest].concat())
            }
            _ => from.into(),
        }
    }

    pub fn imports(&self) -> Imports {
        let mut imports = Imports::new();
        for (path, module) in &self.0 {
            // A lone word that was not brought in is a variable, even if a module has its name.
            let is_item = |it: &&Segments| it.len() > 1 || module.bindings.contains_key(&it[0]);
            let mentioned = module.mentions.iter().filter(is_item).map(|it| self.resolve(path, it));
            let reexported = module.reexports.iter().map(|it| self.resolve(path, it));
            // Paths are sorted, so the file's own module comes before those written inside it.
            let (whole, _) = self.0.iter().find(|other| other.1.file == module.file).unwrap();
            let targets = mentioned.chain(reexported.filter(|target| !target.starts_with(whole)));
            let files = targets.map(|target| self.0[&target].file.clone());
            let others = files.filter(|file| *file != module.file);
            imports.entry(module.file.clone()).or_default().extend(others);
        }
        imports
    }

    /// The files whose code has `word`.
    pub fn files_with(&self, word: &str) -> BTreeSet<&str> {
        let has_word = |module: &&Module| module.mentions.iter().any(|it| it[0] == word);
        self.0.values().filter(has_word).map(|module| module.file.as_str()).collect()
    }
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

fn follows_cfg_test(before: &[TokenTree]) -> bool {
    let is_cfg_test = |group: &Group| {
        group.delimiter() == Delimiter::Bracket
            && group.stream().to_string().replace(' ', "") == "cfg(test)"
    };
    matches!(before.last(), Some(TokenTree::Group(group)) if is_cfg_test(group))
}

/// The words of `a::b::c` at the start of `tokens`, and what follows them.
fn leading_path(mut tokens: &[TokenTree]) -> (Segments, &[TokenTree]) {
    let mut segments = vec![];
    while let [TokenTree::Ident(word), after @ ..] = tokens {
        segments.push(word.to_string());
        match after {
            [first, second, more @ ..] if is(first, ":") && is(second, ":") => tokens = more,
            _ => return (segments, after),
        }
    }
    (segments, tokens)
}

/// Each name that the tree of a `use` brings in, with its path. A glob's name is `*`.
fn use_tree(prefix: &[String], tokens: &[TokenTree]) -> Vec<(String, Segments)> {
    let (segments, rest) = leading_path(tokens);
    let mut path = [prefix, &segments].concat();
    path.pop_if(|last| last == "self" && !prefix.is_empty());
    match rest {
        [TokenTree::Group(list)] => {
            let list = Vec::from_iter(list.stream());
            let trees = list.split(|token| is(token, ",")).filter(|tree| !tree.is_empty());
            trees.flat_map(|tree| use_tree(&path, tree)).collect()
        }
        // The path starts with `::` or is a macro's argument, so it is not this crate's to follow.
        _ if path.is_empty() => vec![],
        [.., name] => vec![(name.to_string(), path)],
        [] => vec![(path[path.len() - 1].clone(), path)],
    }
}
