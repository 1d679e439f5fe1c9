//! A penalty that the user writes as a formula over the parameters.

use lvqkit_diff::graph::{Adjoints, Graph, Program};

use super::definition::Network;
use crate::metric::kernels::add_to_gradient;
use crate::parameters::{Operands, PROTOTYPE_SYMBOL};
use crate::support::error::{Error, ErrorKind, Result};

/// The formula is written for one prototype, as a distance is. Where that makes a difference, the mean over them is taken.
pub(crate) struct Penalty(pub(super) Program);

impl Penalty {
    /// That of the network, if it has one.
    pub fn of(network: &Network) -> Result<Option<Self>> {
        let Some(formula) = network.penalty() else { return Ok(None) };
        let mut graph = Graph::default();
        let n = graph.constant(network.layout.prototype_width() as f64);
        let operands = Operands::of_all_prototypes(&mut graph, &network.layout, n);
        let mut names = vec![(PROTOTYPE_SYMBOL, operands.w), ("n", n)];
        names.extend(operands.names_for_prototype(&mut graph));
        let output = formula.lower(&mut graph, &names)?;
        if !graph[output].varies {
            return Err(Error::from(formula.fault("this reads nothing that is learned"))
                .with_help("`penalty` takes a number, or a formula in w, Omega or a `param`"));
        }
        Ok(Some(Self(Program::new(graph, output, &[], &[]))))
    }

    /// Returns its value, and adds its gradient if there is a place for that.
    pub fn evaluate(&self, parameters: &[f64], gradient: Option<&mut [f64]>) -> Result<f64> {
        let (program, hoisted) = (&self.0, self.0.hoist(parameters));
        let scope = program.without_rows(&hoisted);
        let values = scope.get(program.output);
        let (share, help) =
            (1.0 / values.len() as f64, "`constrain` can keep a parameter where the formula has a value");
        let fault = |what: String| Error::new(ErrorKind::Diverged, what).with_help(help);
        if let Some(place) = scope.blame(program.output, 0) {
            return Err(fault(format!("`penalty` is not finite: {place}")));
        }
        if let Some(gradient) = gradient {
            let mut adjoints = Adjoints::default();
            program.pull_back(scope, &mut adjoints);
            program
                .finish(&hoisted, &mut adjoints, |offset, part| add_to_gradient(&mut gradient[offset..], share, part));
            if !gradient.iter().all(|slope| slope.is_finite()) {
                return Err(fault("the gradient of `penalty` is not finite".to_owned()));
            }
        }
        Ok(share * values.iter().sum::<f64>())
    }
}
