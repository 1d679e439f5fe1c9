//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::error::{Error, ErrorKind, Result};

/// Writes to a temporary file in the target's folder, which [`finish`](Self::finish) renames to the target.
#[derive(Debug)]
pub struct WholeFile {
    writer: BufWriter<File>,
    /// The temporary file. It is `None` if the target is a pipe or a device, which cannot be replaced and is written directly.
    draft: Option<TempPath>,
    target: PathBuf,
}

fn failure(path: &Path, cause: &io::Error) -> Error {
    // The error of a temporary file ends with that file's name, which means nothing to the user.
    let cause = cause.to_string();
    Error::new(
        ErrorKind::Io,
        format!("cannot write {}: {}", path.display(), cause.split(" at path ").next().unwrap_or_default()),
    )
}

impl WholeFile {
    /// Fails at once if the file cannot be written, so that no long job is run in vain.
    pub fn create(path: &Path) -> Result<Self> {
        let open = || -> io::Result<Self> {
            let existing = fs::metadata(path).ok();
            if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
                return Ok(Self {
                    writer: BufWriter::new(File::options().write(true).open(path)?),
                    draft: None,
                    target: path.to_owned(),
                });
            }
            let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            // Opening the file ourselves gives it the usual permissions, not a temporary file's.
            let draft = tempfile::Builder::new()
                .prefix(".lvq-")
                .make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?;
            let (file, draft) = draft.into_parts();
            existing.map_or(Ok(()), |existing| file.set_permissions(existing.permissions()))?;
            Ok(Self { writer: BufWriter::new(file), draft: Some(draft), target })
        };
        open().map_err(|cause| failure(path, &cause))
    }

    /// Writes the rest, and puts the file in its place.
    pub fn finish(mut self, rest: &[u8]) -> Result<()> {
        let mut close = || -> io::Result<()> {
            self.writer.write_all(rest)?;
            self.writer.flush()?;
            let Some(draft) = self.draft.take() else { return Ok(()) };
            self.writer.get_ref().sync_all()?;
            Ok(draft.persist(&self.target)?)
        };
        close().map_err(|cause| failure(&self.target, &cause))
    }
}

impl Write for WholeFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
