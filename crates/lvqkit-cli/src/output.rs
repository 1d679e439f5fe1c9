//! Output files: never an input, and whole or not at all.

use std::path::{Path, PathBuf};

use lvqkit::internal::WholeFile;

use crate::console::{Failure, Outcome};

/// Checks, before any long work, that the file can be written and is none of the others.
pub fn reserve(output: Option<impl AsRef<Path>>, others: &[&Path]) -> Outcome {
    let Some(output) = output else { return Ok(()) };
    let output = output.as_ref();
    if output == Path::new("-") {
        return Err(Failure::Input("an output file needs a name; - stands for standard input only".to_owned()));
    }
    let is_standard_input =
        || same_file::Handle::stdin().ok().zip(same_file::Handle::from_path(output).ok()).is_some_and(|(a, b)| a == b);
    let is_same = |other: &&Path| {
        output.is_file()
            && if *other == Path::new("-") {
                is_standard_input()
            } else {
                other.is_file() && same_file::is_same_file(output, other).unwrap_or(false)
            }
    };
    if others.iter().any(is_same) {
        return Err(Failure::Input(format!(
            "the output {} is also an input, and would replace it\n  help: choose another name",
            output.display()
        )));
    }
    // Opening a pipe just to try it would end its reader.
    if !output.exists() || output.is_file() || output.is_dir() {
        WholeFile::create(output)?;
    }
    Ok(())
}

/// The same for several outputs, which must differ.
pub fn reserve_all(outputs: &[&Option<PathBuf>], inputs: &[&Path]) -> Outcome {
    let places: Vec<PathBuf> =
        outputs.iter().copied().flatten().map(|path| std::path::absolute(path).unwrap_or(path.clone())).collect();
    if let Some((_, path)) = places.iter().enumerate().find(|&(at, path)| places[..at].contains(path)) {
        return Err(Failure::Input(format!("two outputs are both {}", path.display())));
    }
    outputs.iter().try_for_each(|output| reserve(output.as_ref(), inputs))
}

pub fn write(path: &Path, text: &str) -> Outcome {
    Ok(WholeFile::create(path)?.finish(text.as_bytes())?)
}

/// The names of the id columns, changed where one of our own columns has the name.
pub fn id_headers(ids: &[String], ours: &[String]) -> Vec<String> {
    let free = |id: &String| {
        std::iter::successors(Some(id.clone()), |name| Some(format!("input_{name}")))
            .find(|name| !ours.contains(name) && (name == id || !ids.contains(name)))
    };
    ids.iter().filter_map(free).collect()
}
