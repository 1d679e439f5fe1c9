//! The names of the settings that `rmlvq` chooses among.

use crate::support::choice::choice;

choice! {
    /// A set of settings for `rmlvq`: its transform, prototypes and rank, and the widths of its priors.
    Preset {
        /// One prototype for each class, at the class's mean.
        Simple = "simple",
        /// The same with a nearly free matrix and no transform, for faint bands under large baselines.
        Spectral = "spectral",
        /// One prototype for each class, and a learned warp of each feature.
        Warped = "warped",
        /// About 40 prototypes, near the means of clusters.
        Clustered = "clustered",
        /// About 24 prototypes, and a learned warp of each feature.
        Detailed = "detailed",
        /// Up to 200 prototypes, each the mean of a few rows.
        Neighbours = "neighbours",
    }
}
