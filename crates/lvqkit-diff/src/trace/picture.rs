//! The computational graph as DOT and as SVG.

use super::{Step, Trace};

const CHARACTER: f64 = 7.3;
const BOX_HEIGHT: f64 = 58.0;
const LAYER_HEIGHT: f64 = 96.0;
const GAP: f64 = 22.0;

impl Step {
    fn lines(&self) -> [String; 3] {
        let title =
            if self.expression.is_empty() { self.name.clone() } else { format!("{} = {}", self.name, self.expression) };
        [title, format!("value {}", self.value), format!("adjoint {}", self.adjoint)]
    }

    fn fill(&self) -> &'static str {
        if self.expression.is_empty() { "#dcebf7" } else { "#f6f6f6" }
    }
}

/// A step's box, or a gap in a layer that an edge passes through.
struct Place {
    step: Option<usize>,
    layer: usize,
    sources: Vec<usize>,
    width: f64,
    centre: f64,
}

impl Trace {
    /// The graph in Graphviz's language.
    pub fn to_dot(&self) -> String {
        let mut dot =
            String::from("digraph trace {\n  node [shape=box, style=\"rounded,filled\", fontname=monospace];\n");
        for (position, step) in self.steps.iter().enumerate() {
            let label = step
                .lines()
                .map(|line| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
                .join("\\n");
            dot += &format!("  n{position} [label=\"{label}\", fillcolor=\"{}\"];\n", step.fill());
            dot.extend(step.operands.iter().map(|operand| format!("  n{operand} -> n{position};\n")));
        }
        dot + "}\n"
    }

    /// Puts each step as late as its uses allow, and gives a long edge a place in each layer that it crosses.
    fn places(&self) -> Vec<Place> {
        let mut heights = vec![0; self.steps.len()];
        for (position, step) in self.steps.iter().enumerate().rev() {
            step.operands.iter().for_each(|&operand| heights[operand] = heights[operand].max(heights[position] + 1));
        }
        let top = heights.iter().copied().max().unwrap_or(0);
        let boxes = self.steps.iter().enumerate().map(|(position, step)| {
            let width =
                step.lines().iter().map(|line| line.chars().count()).max().unwrap_or(0) as f64 * CHARACTER + 20.0;
            Place { step: Some(position), layer: top - heights[position], sources: Vec::new(), width, centre: 0.0 }
        });
        let mut places: Vec<Place> = boxes.collect();
        // The places that carry each step's value down, one for each layer from its own on.
        let mut carriers: Vec<Vec<usize>> = (0..places.len()).map(|position| vec![position]).collect();
        for (position, step) in self.steps.iter().enumerate() {
            for &operand in &step.operands {
                let (carriers, first) = (&mut carriers[operand], places[operand].layer);
                for layer in first + carriers.len()..places[position].layer {
                    places.push(Place {
                        step: None,
                        layer,
                        sources: vec![carriers[carriers.len() - 1]],
                        width: 4.0,
                        centre: 0.0,
                    });
                    carriers.push(places.len() - 1);
                }
                let source = carriers[places[position].layer - first - 1];
                places[position].sources.push(source);
            }
        }
        // From the output upwards, each layer is ordered by where its values are used.
        for layer in (0..=top).rev() {
            let pull = |place: usize| {
                let users: Vec<f64> =
                    places.iter().filter(|user| user.sources.contains(&place)).map(|user| user.centre).collect();
                users.iter().sum::<f64>() / users.len().max(1) as f64
            };
            let mut members: Vec<(f64, usize)> = (0..places.len())
                .filter(|&place| places[place].layer == layer)
                .map(|place| (pull(place), place))
                .collect();
            members.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut left = -members.iter().map(|&(_, place)| places[place].width + GAP).sum::<f64>() / 2.0;
            for (_, place) in members {
                places[place].centre = left + (places[place].width + GAP) / 2.0;
                left += places[place].width + GAP;
            }
        }
        places
    }

    /// The graph as a picture, with each step's value and adjoint.
    pub fn to_svg(&self) -> String {
        let places = self.places();
        let half = places.iter().map(|place| place.centre.abs() + place.width / 2.0).fold(0.0, f64::max) + GAP;
        let top = |place: &Place| GAP + place.layer as f64 * LAYER_HEIGHT;
        let (width, height) = (2.0 * half, places.iter().map(top).fold(0.0, f64::max) + BOX_HEIGHT + GAP);
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\" \
             font-family=\"monospace\" font-size=\"12\" text-anchor=\"middle\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n\
             <marker id=\"tip\" markerWidth=\"8\" markerHeight=\"8\" refX=\"7\" refY=\"4\" orient=\"auto\"><path d=\"M0 1L7 4L0 7z\" fill=\"#555\"/></marker>\n"
        );
        for place in &places {
            let (x, y) = (half + place.centre, top(place));
            for source in place.sources.iter().map(|&source| &places[source]) {
                let (from_x, from_y) = (half + source.centre, top(source) + BOX_HEIGHT);
                let (end, tip) =
                    if place.step.is_some() { (y, " marker-end=\"url(#tip)\"") } else { (y + BOX_HEIGHT, "") };
                let (to_x, bend) = (
                    x + (from_x - x).clamp(-place.width, place.width) / 4.0 * f64::from(place.step.is_some()),
                    (from_y + y) / 2.0 - 4.0,
                );
                svg += &format!(
                    "<path d=\"M{from_x:.1} {from_y}C{from_x:.1} {bend} {to_x:.1} {bend} {to_x:.1} {}V{end}\" fill=\"none\" stroke=\"#555\"{tip}/>\n",
                    y - 7.0
                );
            }
            let Some(step) = place.step.map(|position| &self.steps[position]) else { continue };
            svg += &format!(
                "<rect x=\"{:.1}\" y=\"{y}\" width=\"{:.1}\" height=\"{BOX_HEIGHT}\" rx=\"6\" fill=\"{}\" stroke=\"#555\"/>\n",
                x - place.width / 2.0,
                place.width,
                step.fill()
            );
            let styles = ["font-weight=\"bold\"", "fill=\"#222\"", "fill=\"#a34400\""];
            for ((line, style), offset) in step.lines().iter().zip(styles).zip([18.0, 34.0, 50.0]) {
                let text = line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                svg += &format!("<text x=\"{x:.1}\" y=\"{}\" {style}>{text}</text>\n", y + offset);
            }
        }
        svg + "</svg>\n"
    }
}
