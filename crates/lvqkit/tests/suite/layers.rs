//! The folders of the library import in one direction only, in the order in which `lib.rs` lists them.

use std::fs;
use std::path::{Path, PathBuf};

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// The name after each of these prefixes, outside the comments.
fn names_after(prefix: &str, file: &Path) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap();
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let name = |rest: &str| rest.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    code.flat_map(|line| line.split(prefix).skip(1).map(name)).collect()
}

#[test]
fn a_folder_imports_only_from_those_before_it() {
    let folders = names_after("mod ", &source().join("lib.rs"));
    let mut imports = 0;
    for (position, folder) in folders.iter().enumerate().filter(|(_, folder)| *folder != "internal") {
        for file in files_in(&source().join(folder)) {
            for imported in names_after("crate::", &file) {
                assert!(folders[..=position].contains(&imported), "{} imports crate::{imported}", file.display());
                imports += 1;
            }
        }
    }
    assert!(imports > 100, "only {imports} imports were found");
}

#[test]
fn the_steps_of_a_fit_import_only_from_earlier_ones() {
    let order = [
        "question",
        "shard",
        "remote",
        "shards",
        "fetch",
        "device",
        "summary",
        "temperature",
        "plan",
        "room",
        "constraints",
        "coordinates",
        "init",
        "shard_cost",
        "descent",
        "scores",
        "finish",
        "pipeline",
        "cluster",
        "worker",
        "retrained",
        "stream",
        "feature_selection",
    ];
    let fit = source().join("fit");
    for file in files_in(&fit).into_iter().filter(|file| *file != fit.join("mod.rs")) {
        let inside = file.strip_prefix(&fit).unwrap().with_extension("");
        let step = inside.iter().next().unwrap();
        let position =
            order.iter().position(|name| step == *name).expect("every part of a fit has its place in the order");
        let mut imports = names_after("crate::fit::", &file);
        if inside == Path::new(step) || inside == Path::new(step).join("mod") {
            imports.extend(names_after("use super::", &file));
        }
        for imported in imports {
            assert!(order[..=position].contains(&imported.as_str()), "{} imports {imported}", file.display());
        }
    }
}
