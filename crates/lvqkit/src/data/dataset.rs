//! Rows with their labels, weights and groups.

use std::fmt::Display;

use foldhash::HashMap;

use super::columns::Columns;
use super::identity::places_among;
use super::rows::Rows;
use crate::support::error::{Error, Result, listing};

/// Rows with their labels and, if wanted, feature names, weights and groups.
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    pub(crate) rows: Rows<'a>,
    pub(crate) labels: Vec<u32>,
    pub(crate) classes: Vec<String>,
    pub(crate) features: Option<Vec<String>>,
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) groups: Option<Vec<u32>>,
    pub(crate) centres: Option<Vec<u32>>,
    pub(crate) columns: Columns,
    /// The bytes of memory that the work on these rows should keep within.
    pub(crate) memory: usize,
    /// Whether samples may be made smaller for its sake, which unlike a copy on disk changes the results.
    pub(crate) limits_samples: bool,
}

/// The distinct items in the order of [`sort_classes`], and each item's place among them.
fn encode(items: impl IntoIterator<Item = impl Display>) -> (Vec<String>, Vec<u32>) {
    use std::fmt::Write;
    let (mut seen, mut text) = (HashMap::<String, u32>::default(), String::new());
    let mut code = |item| {
        text.clear();
        write!(text, "{item}").ok();
        seen.get(&text).copied().unwrap_or_else(|| {
            seen.insert(text.clone(), seen.len() as u32);
            seen.len() as u32 - 1
        })
    };
    let mut codes: Vec<u32> = items.into_iter().map(&mut code).collect();
    let mut names: Vec<String> = seen.keys().cloned().collect();
    sort_classes(&mut names);
    let mut places = vec![0; names.len()];
    names.iter().enumerate().for_each(|(place, name)| places[seen[name] as usize] = place as u32);
    codes.iter_mut().for_each(|code| *code = places[*code as usize]);
    (names, codes)
}

/// Sorts by value if all the names are numbers, and otherwise by their characters.
pub fn sort_classes(names: &mut [String]) {
    names.sort();
    if names.iter().all(|name| name.parse::<f64>().is_ok()) {
        names.sort_by(|a, b| a.parse::<f64>().unwrap_or(0.0).total_cmp(&b.parse().unwrap_or(0.0)));
    }
}

fn check_length(what: &str, length: usize, wanted: usize, of: &str) -> Result<()> {
    if length == wanted { Ok(()) } else { Err(Error::data(format!("there are {length} {what} for {wanted} {of}"))) }
}

impl<'a> Dataset<'a> {
    /// One label for each row. A label counts as the text that it displays as.
    pub fn new(rows: impl Into<Rows<'a>>, labels: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        let (rows, (classes, labels)) = (rows.into(), encode(labels));
        check_length("labels", labels.len(), rows.count(), "rows")?;
        if rows.count() == 0 || rows.width() == 0 || rows.count() > i32::MAX as usize {
            let message = format!("there are {} rows of {} features", rows.count(), rows.width());
            return Err(Error::data(message).with_help("give at least one feature, and from 1 to 2³¹ labelled rows"));
        }
        Ok(Self {
            rows,
            labels,
            classes,
            features: None,
            weights: None,
            groups: None,
            centres: None,
            columns: Columns::default(),
            memory: usize::MAX,
            limits_samples: false,
        })
    }

    /// Names the features, which are otherwise x1, x2, ….
    pub fn feature_names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        check_length("feature names", names.len(), self.rows.width(), "features")?;
        if let Some(name) = first_repeat(&names) {
            return Err(Error::data(format!("two features are named {name:?}")).with_help("rename one of them"));
        }
        self.features = Some(names);
        Ok(self)
    }

    /// Weighs the rows: a weight of 2 counts as the row given twice, and 0 leaves it out.
    pub fn row_weights(mut self, weights: Vec<f64>) -> Result<Self> {
        check_length("weights", weights.len(), self.rows.count(), "rows")?;
        if let Some(row) = weights.iter().position(|weight| !(0.0..1e100).contains(weight)) {
            return Err(Error::data(format!("the weight is {}, but must be a finite number, 0 or more", weights[row]))
                .at_row(row));
        }
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::data("every weight is zero").with_help("give some rows a weight above 0"));
        }
        self.weights = Some(weights);
        Ok(self)
    }

    /// Says which rows belong together, such as one patient's. No split parts a group.
    pub fn groups(mut self, groups: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        let (_, groups) = encode(groups);
        check_length("groups", groups.len(), self.rows.count(), "rows")?;
        self.groups = Some(groups);
        Ok(self)
    }

    /// Says at which centre, or in which batch, each row was measured. A fit learns the directions in which the centres
    /// differ within a class, and keeps them out of the metric. New rows need no centre.
    pub fn centres(mut self, centres: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        let (_, centres) = encode(centres);
        check_length("centres", centres.len(), self.rows.count(), "rows")?;
        self.centres = Some(centres);
        Ok(self)
    }

    /// The same for a part of a table, whose centres keep the numbers that they have in the whole.
    #[doc(hidden)]
    pub fn numbered_centres(mut self, centres: Vec<u32>) -> Result<Self> {
        check_length("centres", centres.len(), self.rows.count(), "rows")?;
        self.centres = Some(centres);
        Ok(self)
    }

    /// Records how the table was read, for the model to keep.
    pub fn columns(mut self, columns: Columns) -> Self {
        self.columns = columns;
        self
    }

    /// Asks that the work on these rows keep within this many bytes. Large copies of the rows then go to disk. With
    /// `limits_samples`, the inner folds and the scores of a validation take fewer rows if they must.
    #[doc(hidden)]
    pub fn memory(mut self, bytes: usize, limits_samples: bool) -> Self {
        (self.memory, self.limits_samples) = (bytes, limits_samples);
        self
    }

    /// The distinct labels: by value if all are numbers, else by their characters.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// How many rows have the same features as an earlier one.
    pub fn repeated_rows(&self) -> usize {
        let mut hashes: Vec<u64> = self.rows.hashes(0..self.rows.count()).collect();
        hashes.sort_unstable();
        hashes.windows(2).filter(|pair| pair[0] == pair[1]).count()
    }

    /// The number of columns that the features come from.
    pub(crate) fn column_count(&self) -> usize {
        self.rows.width() + self.columns.categories.len() - self.columns.indicator_features().count()
    }

    pub(crate) fn with_rows<'b>(&self, rows: Rows<'b>) -> Dataset<'b> {
        let Self { labels, classes, features, weights, groups, centres, columns, memory, limits_samples, .. } =
            self.clone();
        Dataset { rows, labels, classes, features, weights, groups, centres, columns, memory, limits_samples }
    }

    /// Where each of these features is. They must be all the features, or the selected ones of a model of these rows.
    pub(crate) fn positions_of(&self, features: &[String]) -> Vec<usize> {
        if features.len() == self.rows.width() {
            return (0..self.rows.width()).collect();
        }
        let places: HashMap<String, usize> = self.names().into_iter().zip(0..).collect();
        features.iter().filter_map(|name| places.get(name).copied()).collect()
    }

    /// The names of the features.
    pub(crate) fn names(&self) -> Vec<String> {
        self.features.clone().unwrap_or_else(|| numbered_features(self.rows.width()))
    }

    /// The total weight of each class's rows.
    pub(crate) fn class_totals(&self) -> Vec<f64> {
        let mut totals = vec![0.0; self.classes.len()];
        self.labels.iter().enumerate().for_each(|(row, &label)| totals[label as usize] += self.weight(row));
        totals
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The same data with each label spelled as the one of these classes that it stands for.
    pub(crate) fn spelled_as(&self, classes: &[String]) -> Self {
        let places = places_among(&self.classes, classes);
        let spelled = self.classes.iter().zip(places).map(|(own, place)| place.map_or(own, |place| &classes[place]));
        let (classes, codes) = encode(spelled);
        Dataset { labels: self.labels.iter().map(|&label| codes[label as usize]).collect(), classes, ..self.clone() }
    }

    /// For each row, its class as a position in `classes`, or the error that it is none of them.
    fn places_of_labels(&self, classes: &[String]) -> impl Iterator<Item = Result<u32>> {
        let places: HashMap<&String, u32> = classes.iter().zip(0..).collect();
        let places: Vec<Option<u32>> = self.classes.iter().map(|name| places.get(name).copied()).collect();
        self.labels.iter().enumerate().map(move |(row, &label)| {
            places[label as usize].ok_or_else(|| {
                let message = format!("the model has no class {:?}", self.classes[label as usize]);
                Error::data(message).at_row(row).with_help(format!("its classes are {}", listing(classes)))
            })
        })
    }

    /// Each row's class as a position in `classes`, which must hold them all.
    pub(crate) fn labels_among(&self, classes: &[String]) -> Result<Vec<u32>> {
        self.places_of_labels(classes).collect()
    }

    /// An error unless `classes` holds the class of every row that has a weight.
    pub(crate) fn check_weighted_labels(&self, classes: &[String]) -> Result<()> {
        let mut weighted = self.places_of_labels(classes).enumerate().filter(|&(row, _)| self.weight(row) > 0.0);
        weighted.try_for_each(|(_, place)| place.map(drop))
    }
}

/// The names x1, x2, … of features that have no others.
pub(crate) fn numbered_features(count: usize) -> Vec<String> {
    (1..=count).map(|j| format!("x{j}")).collect()
}

/// The first name that comes a second time.
pub(crate) fn first_repeat(names: &[String]) -> Option<&String> {
    let mut seen = std::collections::HashSet::new();
    names.iter().find(|&name| !seen.insert(name))
}
