//! What each preset of `rmlvq` stands for.
//!
//! No result hangs on a fine value here. The presets were picked greedily from many, by the log loss of the
//! best of them on twenty real tables, and then checked on ten others.

use crate::model::Preset;
use crate::prepare::Transform;

/// The standard deviations of the priors, for features of spread 1. A width of 0 holds that part at its start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Widths {
    /// How far a prototype's entry lies from the mean of its cluster.
    pub offset: f64,
    /// The length of a row of Ω, for ten features.
    pub matrix: f64,
    /// This and the rest are of logarithms. This one is of a feature's weight in the whole metric.
    pub relevance: f64,
    /// A feature's weight in the diagonal of one prototype.
    pub local: f64,
    /// A factor on the whole diagonal of one prototype.
    pub size: f64,
    /// The slope of one segment of a warp.
    pub warp: f64,
    pub sharpness: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PresetSettings {
    pub preset: Preset,
    pub transform: Transform,
    /// The classes share about this many prototypes, and each gets at least one.
    prototypes: usize,
    /// A class gets at most one prototype for this many of its rows.
    rows_per_prototype: usize,
    pub most_rank: usize,
    /// The sum of a prototype's squared diagonal at the start.
    pub diagonal: f64,
    /// The degrees of freedom ν.
    pub tail: f64,
    /// The β at the start.
    pub sharpness: f64,
    pub widths: Widths,
    /// The steps of the matrix are adapted to this many principal axes of the rows.
    pub axes: usize,
    /// The most steps of L-BFGS.
    pub epochs: usize,
}

impl PresetSettings {
    pub fn of(preset: Preset) -> Self {
        let simple = Self {
            preset,
            transform: Transform::Softlog,
            prototypes: 0,
            rows_per_prototype: 1,
            most_rank: 12,
            diagonal: 0.7,
            tail: 3.0,
            sharpness: 2.0,
            widths: Widths {
                offset: 0.0,
                matrix: 0.22,
                relevance: 0.6,
                local: 0.2,
                size: 0.2,
                warp: 0.0,
                sharpness: 0.0,
            },
            axes: 16,
            epochs: 30,
        };
        let clustered = Self {
            prototypes: 40,
            rows_per_prototype: 6,
            most_rank: 4,
            diagonal: 3.0,
            tail: 1.5,
            sharpness: 1.2,
            widths: Widths { offset: 0.15, matrix: 1.0, local: 0.25, sharpness: 0.1, ..simple.widths },
            ..simple
        };
        match preset {
            Preset::Simple => simple,
            Preset::Spectral => Self {
                transform: Transform::None,
                diagonal: 0.01,
                tail: 30.0,
                widths: Widths { matrix: 50.0, relevance: 0.0, local: 0.0, size: 0.0, ..simple.widths },
                axes: 32,
                epochs: 60,
                ..simple
            },
            Preset::Warped => Self {
                transform: Transform::Asinh,
                diagonal: 1.0,
                widths: Widths { offset: 0.1, matrix: 0.47, relevance: 0.75, local: 0.35, warp: 0.4, ..simple.widths },
                epochs: 40,
                ..simple
            },
            Preset::Clustered => clustered,
            Preset::Detailed => Self {
                prototypes: 24,
                rows_per_prototype: 10,
                most_rank: 6,
                diagonal: 2.0,
                sharpness: 1.4,
                widths: Widths { matrix: 0.5, relevance: 0.675, local: 0.3, warp: 0.4, ..clustered.widths },
                epochs: 40,
                ..clustered
            },
            Preset::Neighbours => Self {
                prototypes: 200,
                rows_per_prototype: 2,
                most_rank: 2,
                diagonal: 8.0,
                tail: 1.0,
                sharpness: 1.5,
                widths: Widths { matrix: 0.6, relevance: 0.45, local: 0.0, size: 0.1, sharpness: 0.2, ..simple.widths },
                axes: 8,
                epochs: 15,
                ..simple
            },
        }
    }

    /// The prototypes of classes with this many rows. They are shared by the roots of those numbers, so a rare
    /// class still gets a few.
    pub fn prototype_counts(&self, class_rows: &[usize]) -> Vec<usize> {
        let total: f64 = class_rows.iter().map(|&rows| (rows as f64).sqrt()).sum();
        let share = |rows: usize| (self.prototypes as f64 * (rows as f64).sqrt() / total).round() as usize;
        class_rows.iter().map(|&rows| share(rows).min(rows / self.rows_per_prototype).max(1)).collect()
    }
}
