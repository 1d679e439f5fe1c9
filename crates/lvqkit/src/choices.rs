//! The settings that are one of a few names.

macro_rules! choice {
    ($(#[$doc:meta])* $type:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$variant_doc])* #[serde(rename = $name)] $variant,)*
        }

        impl $type {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name on the command line and in a model file.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(name: &str) -> $crate::Result<Self> {
                let unknown = || $crate::Error::setting(format!("{name:?} is not one of: {}", [$($name),*].join(", ")));
                Self::ALL.iter().copied().find(|choice| choice.name() == name).ok_or_else(unknown)
            }
        }
    };
}
pub(crate) use choice;

choice! {
    /// A member of the LVQ family.
    ModelKind {
        /// One learned matrix: d = ‖Ω (x − w)‖².
        Gmlvq = "gmlvq",
        /// The squared Euclidean distance, or any named distance or formula.
        Glvq = "glvq",
        /// One learned weight for each feature: d = Σ λ (x − w)².
        Grlvq = "grlvq",
        /// Feature weights for each prototype or class.
        Lgrlvq = "lgrlvq",
        /// A matrix for each prototype or class.
        Lgmlvq = "lgmlvq",
        /// A perceptron layer, with the prototypes behind it: d(g(Ω x + β), w).
        Mln = "mln",
        /// Kohonen's rule: the winner is attracted or repelled.
        Lvq1 = "lvq1",
        /// The same, with a rate for each prototype that tunes itself.
        Olvq1 = "olvq1",
        /// Moves the two nearest prototypes when a row lies near their border.
        Lvq21 = "lvq2.1",
        /// The same, and attracts both if both are right.
        Lvq3 = "lvq3",
    }
}

impl ModelKind {
    pub(crate) fn is_kohonen(self) -> bool {
        matches!(self, Self::Lvq1 | Self::Olvq1 | Self::Lvq21 | Self::Lvq3)
    }

    pub(crate) fn is_local(self) -> bool {
        matches!(self, Self::Lgrlvq | Self::Lgmlvq)
    }

    pub(crate) fn is_matrix(self) -> bool {
        matches!(self, Self::Gmlvq | Self::Lgmlvq)
    }

    pub(crate) fn is_diagonal(self) -> bool {
        matches!(self, Self::Grlvq | Self::Lgrlvq)
    }
}

choice! {
    /// What has a metric of its own in a local model.
    MetricPer {
        /// Each prototype.
        Prototype = "prototype",
        /// Each class.
        Class = "class",
    }
}

choice! {
    /// What training minimises.
    Cost {
        /// φ(μ), with μ = (d⁺ − d⁻) / (d⁺ + d⁻).
        Margin = "margin",
        /// −ln p of the row's class (robust soft LVQ).
        Likelihood = "likelihood",
    }
}

choice! {
    /// The function φ of the margin cost, with steepness b.
    Activation {
        /// 1 / (1 + e^(−bμ)).
        Sigmoid = "sigmoid",
        /// μ.
        Identity = "identity",
        /// μ times the sigmoid.
        Swish = "swish",
        /// ln(1 + e^(bμ)) / b.
        Softplus = "softplus",
    }
}

choice! {
    /// The activation of a layer of `mln`.
    LayerActivation {
        /// z.
        Identity = "identity",
        /// tanh z.
        Tanh = "tanh",
        /// 1 / (1 + e^(−z)).
        Sigmoid = "sigmoid",
        /// max(z, 0).
        Relu = "relu",
        /// z times the sigmoid.
        Swish = "swish",
    }
}

choice! {
    /// How the gradient is computed.
    GradientMethod {
        /// Written by hand, and tuned.
        Manual = "manual",
        /// Automatic, from the cost back to all parameters at once.
        Reverse = "reverse",
        /// Automatic, one pass for each parameter.
        Forward = "forward",
        /// Evaluates a rewritten expression.
        Symbolic = "symbolic",
        /// Central differences, two passes for each parameter.
        Numeric = "numeric",
    }
}

choice! {
    /// How the cost is minimised.
    Optimizer {
        /// Limited-memory BFGS on all rows.
        Lbfgs = "lbfgs",
        /// Plain gradient descent.
        Sgd = "sgd",
        /// Adam (Kingma and Ba 2015).
        Adam = "adam",
        /// AdaDelta (Zeiler 2012).
        Adadelta = "adadelta",
        /// Variance-based rates, with nothing to tune (Schaul and LeCun 2013).
        Vsgd = "vsgd",
        /// Normalised steps with waypoint averaging (Papari, Bunte and Biehl 2011).
        Waypoint = "waypoint",
    }
}

choice! {
    /// How the learning rate changes as the share t of training passes.
    Schedule {
        /// Not at all.
        Constant = "constant",
        /// Times 1 − t.
        Linear = "linear",
        /// Times (1 + cos πt) / 2.
        Cosine = "cosine",
        /// Times 0.01ᵗ.
        Exponential = "exponential",
    }
}

impl Schedule {
    pub(crate) fn factor(self, passed: f64) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Linear => 1.0 - passed,
            Self::Cosine => (1.0 + (std::f64::consts::PI * passed).cos()) / 2.0,
            Self::Exponential => 0.01f64.powf(passed),
        }
    }
}

choice! {
    /// Where the prototypes start.
    Init {
        /// At the k-means centres of their class.
        Kmeans = "kmeans",
        /// All at the mean of their class.
        Mean = "mean",
        /// On rows of their class.
        Sample = "sample",
        /// Scattered about the mean of their class, by half its standard deviation.
        Random = "random",
    }
}

choice! {
    /// How each feature is scaled.
    Scale {
        /// To mean 0 and standard deviation 1.
        Zscore = "zscore",
        /// To the range from 0 to 1.
        Minmax = "minmax",
        /// Not at all.
        None = "none",
    }
}

choice! {
    /// What is done to a row before it is scaled.
    Transform {
        /// Standardises each row, for spectra.
        Snv = "snv",
        /// The logarithm. A zero becomes half the feature's smallest positive training value.
        Log = "log",
        /// asinh((x − median) / interquartile range), which draws in long tails of either sign.
        Asinh = "asinh",
        /// Nothing, also under tuning.
        None = "none",
    }
}

choice! {
    /// The numbers that distances and gradients are computed in.
    Precision {
        /// Double precision.
        F64 = "f64",
        /// Single precision: about twice as fast.
        F32 = "f32",
    }
}

choice! {
    /// How a cell such as `<0.5` is read.
    BelowLimit {
        /// As half the limit.
        Half = "half",
        /// As 0.
        Zero = "zero",
        /// As missing.
        Missing = "missing",
    }
}

choice! {
    /// What happens to the metric in one draw, with probability p.
    DisturbanceKind {
        /// An entry of Ω becomes 0.
        DropConnect = "dropconnect",
        /// A column of Ω, and so an input, becomes 0.
        Dropout = "dropout",
        /// An entry ω gains Gaussian noise of standard deviation η·|ω|.
        Noise = "noise",
    }
}
