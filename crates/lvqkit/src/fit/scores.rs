//! How a finished model does on the rows of its own fit.

use serde::{Deserialize, Serialize};

use super::question::{Merge, Question};
use super::shard::{Shard, Weighting};
use crate::model::{Fingerprint, Model};
use crate::prepare::Signal;
use crate::support::error::{Error, Result};

/// Asks how the finished model does on the rows. It travels as the text of its file.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(super) struct ScoreModel(pub Model);

impl From<ScoreModel> for String {
    fn from(question: ScoreModel) -> Self {
        question.0.to_json()
    }
}

impl TryFrom<String> for ScoreModel {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Ok(Self(Model::from_json(&text)?.with_threads(1)))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Hits {
    pub rows: usize,
    right: usize,
}

impl Hits {
    pub fn accuracy(&self) -> f64 {
        self.right as f64 / self.rows as f64
    }

    fn add(&mut self, more: &Self) {
        self.rows += more.rows;
        self.right += more.right;
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct ModelScores {
    pub training: Hits,
    pub held_out: Hits,
    /// For each prototype, the training rows that it is nearest to.
    pub wins: Vec<usize>,
    pub fingerprint: Fingerprint,
    /// It is taken over a sample of the rows, if they are spectra.
    pub weakest_signal: Option<Signal>,
}

impl Question<Shard<'_, '_>> for ScoreModel {
    const NAME: &'static str = "scores";
    type Answer = ModelScores;

    fn answer(&self, shard: &Shard) -> Result<ModelScores> {
        const ROWS_PER_TASK: usize = 4096;
        // What is kept of each row is kept for this many at a time.
        const ROWS_AT_ONCE: usize = 64 * ROWS_PER_TASK;
        let (model, rows) = (&self.0, shard.data.rows);
        let weighting = Weighting::equal(&model.classes);
        let label_of = weighting.labels_of(shard.data);
        let score = |chosen: &[u32]| {
            let (mut right, mut wins) = (0, vec![0; model.network.sizes().prototypes()]);
            for part in chosen.chunks(ROWS_AT_ONCE) {
                for (&row, decision) in part.iter().zip(model.decide(rows, Some(part))?) {
                    right += usize::from(decision.class == label_of(row as usize).class);
                    wins[decision.winner as usize] += 1;
                }
            }
            Result::<_>::Ok((Hits { rows: chosen.len(), right }, wins))
        };
        let ((training, wins), (held_out, _)) = (score(&shard.training)?, score(&shard.held_out)?);

        let mut fingerprint = Fingerprint::default();
        for part in shard.training.chunks(ROWS_AT_ONCE) {
            let tasks: Vec<&[u32]> = part.chunks(ROWS_PER_TASK / 4).collect();
            let hashes = |task: usize| rows.hashes(tasks[task].iter().map(|&row| row as usize)).collect::<Vec<_>>();
            fingerprint.merge(&Fingerprint::of(shard.threads.map(tasks.len(), hashes).into_iter().flatten()));
        }
        let spectrum = model.spectrum();
        let sampled = shard.training.iter().step_by(shard.training.len().div_ceil(ROWS_PER_TASK).max(1));
        let sampled: Vec<usize> = sampled.filter(|_| !spectrum.is_empty()).map(|&row| row as usize).collect();
        let tasks: Vec<&[usize]> = sampled.chunks(ROWS_PER_TASK / 4).collect();
        let weakest_of = |task: usize| {
            let mut cells = vec![0.0; rows.width()];
            let signal = |&row: &usize| {
                rows.read(row, &mut cells);
                Signal::of(&cells, spectrum)
            };
            tasks[task].iter().filter_map(signal).reduce(Signal::weakest)
        };
        let weakest_signal = shard.threads.map(tasks.len(), weakest_of).into_iter().flatten().reduce(Signal::weakest);
        rows.check_readable().map(|()| ModelScores { training, held_out, wins, fingerprint, weakest_signal })
    }
}

impl Merge for ModelScores {
    fn merge(&mut self, later: Self) {
        self.training.add(&later.training);
        self.held_out.add(&later.held_out);
        self.wins.iter_mut().zip(later.wins).for_each(|(wins, more)| *wins += more);
        self.fingerprint.merge(&later.fingerprint);
        self.weakest_signal = self.weakest_signal.into_iter().chain(later.weakest_signal).reduce(Signal::weakest);
    }
}
