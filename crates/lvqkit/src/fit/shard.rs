//! One shard of a table, before and after its rows are prepared.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::data::Dataset;
use crate::prepare::{AnySamples, Fences, Known, Label, Preparation, SampleSource, TransformPlan};
use crate::support::error::{Error, Result};
use crate::support::float::Precision;
use crate::support::threads::Threads;

/// Some rows as the table has them.
pub(super) struct Shard<'a, 'rows> {
    pub data: &'a Dataset<'rows>,
    pub features: &'a [String],
    /// The rows that have a weight and something for the model to read, and that are not held out.
    pub training: Arc<Vec<u32>>,
    pub held_out: Arc<Vec<u32>>,
    /// How many rows have no value at all.
    pub empty_rows: usize,
    /// How many others are flat, if the transform makes nothing of such rows.
    pub flat_rows: usize,
    pub threads: Arc<Threads>,
}

impl<'a, 'rows> Shard<'a, 'rows> {
    pub fn new(
        data: &'a Dataset<'rows>,
        features: &'a [String],
        transform: &TransformPlan,
        threads: Arc<Threads>,
    ) -> Self {
        let mut training = Vec::with_capacity(data.rows.count());
        training.extend((0..data.rows.count() as u32).filter(|&row| data.rows.has_values(row as usize)));
        let empty_rows = data.rows.count() - training.len();
        if transform.mixes_features() {
            training.retain(|&row| !transform.finds_blank(features.len(), |j| data.rows.cell(row as usize, j)));
        }
        let flat_rows = data.rows.count() - empty_rows - training.len();
        training.retain(|&row| data.weight(row as usize) > 0.0);
        Self { data, features, training: Arc::new(training), held_out: Arc::default(), empty_rows, flat_rows, threads }
    }

    /// The prepared rows. They may be the table's own, scaled whenever they are read.
    pub fn prepare(&self, recipe: &RowRecipe) -> Result<PreparedShard<'rows>> {
        self.prepare_by(recipe, |source, rows, known| source.borrow(recipe.precision, rows, known))
    }

    /// The same as a copy, which may outlive the table.
    pub fn prepare_copy(&self, recipe: &RowRecipe) -> Result<PreparedShard<'static>> {
        self.prepare_by(recipe, |source, rows, _| source.copy(recipe.precision, rows))
    }

    fn prepare_by<'s>(
        &self,
        recipe: &RowRecipe,
        collect: impl Fn(&SampleSource<'_, 'rows>, &Arc<Vec<u32>>, Known) -> Result<AnySamples<'s>>,
    ) -> Result<PreparedShard<'s>> {
        let source = SampleSource {
            rows: self.data.rows,
            features: self.features,
            label_of: &recipe.weighting.labels_of(self.data),
            preparation: &recipe.preparation,
            fences: recipe.fences.as_ref(),
            centre: &recipe.centre,
            room: self.data.room(),
            threads: &self.threads,
        };
        Ok(PreparedShard {
            training: collect(&source, &self.training, recipe.of_training_rows)?,
            held_out: (!self.held_out.is_empty())
                .then(|| collect(&source, &self.held_out, Known::Nothing))
                .transpose()?,
            threads: self.threads.clone(),
        })
    }
}

/// The classes of the whole table, each with the factor on the weights of its rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Weighting {
    pub classes: Vec<String>,
    pub factors: Vec<f64>,
}

impl Weighting {
    pub fn equal(classes: &[String]) -> Self {
        Self { classes: classes.to_vec(), factors: vec![1.0; classes.len()] }
    }

    /// A function from a row to its class and weight. A shard may know only some of the classes, so they are matched by name.
    pub fn labels_of<'a>(&'a self, data: &'a Dataset) -> impl Fn(usize) -> Label + Sync + 'a {
        let positions: HashMap<&String, u32> = self.classes.iter().zip(0..).collect();
        // A class that is not found has no usable row, so nothing ever asks for it.
        let positions: Vec<u32> = data.classes.iter().map(|class| positions.get(class).copied().unwrap_or(0)).collect();
        let (labels, weights) = (&data.labels, &data.weights);
        move |row| {
            let class = positions[labels[row] as usize];
            let own_weight = weights.as_ref().map_or(1.0, |weights| weights[row]);
            Label { class, weight: own_weight * self.factors[class as usize] }
        }
    }
}

/// All that a shard needs to turn its rows into samples.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct RowRecipe {
    pub weighting: Weighting,
    pub preparation: Preparation,
    pub fences: Option<Fences>,
    /// It is subtracted from each prepared row.
    pub centre: Vec<f64>,
    pub precision: Precision,
    pub of_training_rows: Known,
}

/// The rows of a shard in the model's units.
pub(super) struct PreparedShard<'rows> {
    pub training: AnySamples<'rows>,
    pub held_out: Option<AnySamples<'rows>>,
    pub threads: Arc<Threads>,
}

impl PreparedShard<'_> {
    /// The shard that has what `map` makes of these rows.
    pub fn mapped(&self, map: impl Fn(&AnySamples) -> Result<AnySamples<'static>>) -> Result<PreparedShard<'static>> {
        let held_out = self.held_out.as_ref().map(&map).transpose()?;
        Ok(PreparedShard { training: map(&self.training)?, held_out, threads: self.threads.clone() })
    }
}

pub(crate) fn no_usable_row() -> Error {
    Error::data("no labelled row has a value for any feature")
}
