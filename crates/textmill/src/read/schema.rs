//! A split's fields: what they are called, how they are typed, and what `prepare` does with each.

use super::Reading;
use crate::{Error, LabelType, Result};

/// Each column of a store has a vocabulary and files of its own.
const MAX_COLUMNS: usize = 1000;

/// The fields of a split's records.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schema {
    /// The fields, in the file's order.
    pub fields: Vec<Field>,
    /// What the files call each field.
    pub(super) origins: Vec<String>,
    /// Where there are answers, the places of their context and of their starts.
    pub(super) answered: Option<(usize, usize)>,
}

/// One field of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// How its values are typed.
    pub kind: Kind,
    /// What `prepare` does with it.
    pub role: Role,
}

/// How a field's values are typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A string.
    Text,
    /// A list of strings.
    TextList,
    /// A list of whole numbers.
    IntegerList,
    /// A whole number.
    Integer,
    /// Any number.
    Float,
    /// `true` or `false`.
    Bool,
    /// Any JSON value, as its text.
    Json,
}

/// What `prepare` does with a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Text to tokenize.
    Text,
    /// A list of ready-made words.
    Tokens,
    /// A list as long as that of the tokens.
    Tags,
    /// A class or a score. It alone may be null.
    Label,
    /// Stretches of the field `context`.
    Answers,
    /// Where each answer starts in `context`, in code points.
    AnswerStarts,
    /// Nothing.
    Other,
}

impl Kind {
    /// Whether a value is a list of items.
    pub fn is_list(self) -> bool {
        matches!(self, Self::TextList | Self::IntegerList)
    }

    /// Whether a value, or each item of a list, is a string.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::TextList)
    }
}

impl Field {
    /// A field as a file has it. Where the format gives it a role, that holds unless the options choose.
    pub(super) fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), kind, role: Role::Other }
    }

    pub(super) fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }
}

/// The sets of fields that are taken as the text, in order of preference.
const USUAL_TEXTS: [&[&str]; 5] =
    [&["text"], &["source", "target"], &["tokens"], &["article", "abstract"], &["context", "question"]];

/// The place of `name` among `names`. Letter case counts only where it tells two of them apart.
pub(super) fn position<'a>(mut names: impl Iterator<Item = &'a String> + Clone, name: &str) -> Option<usize> {
    names
        .clone()
        .position(|known| known == name)
        .or_else(|| names.position(|known| known.eq_ignore_ascii_case(name)))
}

impl Schema {
    /// The places of the fields that have `role`.
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.fields.len()).filter(move |&index| self.fields[index].role == role)
    }

    /// The place of the field `name`.
    pub fn find(&self, name: &str) -> Option<usize> {
        position(self.fields.iter().map(|field| &field.name), name)
    }

    /// Gives roles to the fields that were `found` in `file`.
    pub(super) fn choose(found: Vec<Field>, file: &str, is_train: bool, reading: &Reading) -> Result<Self> {
        let origins = Vec::from_iter(found.iter().map(|field| field.name.clone()));
        let mut schema = Self { fields: found, origins, answered: None };
        let lacks = |schema: &Self, what: String, hint| {
            Error::input(format!(
                "{file} has no {what}; it has: {}",
                crate::shortened(&schema.origins.join(", "), 500)
            ))
            .with_hint(hint)
        };
        let has_sides = schema.rename_pair(reading);
        schema.rename(&["answers.text", "answers.answer_start"], ["answers", "answer_start"]);

        let options = &reading.options;
        let mut texts = options.field.clone();
        if texts.is_empty() {
            let mut usual = USUAL_TEXTS.iter().skip(has_sides.into());
            let usual = usual.find(|names| names.iter().all(|name| schema.find(name).is_some()));
            // A treebank's `text` is its tokens over again, without their tags.
            let tagged = schema.find("tokens").filter(|_| schema.has(Role::Tags));
            texts = match schema.with_role(Role::Tokens).next().or(tagged) {
                Some(tokens) => vec![schema.fields[tokens].name.clone()],
                None => usual.into_iter().copied().flatten().map(|&name| name.into()).collect(),
            };
        }
        if texts.is_empty() && reading.roles_only {
            return Err(lacks(&schema, "field \"text\"".into(), "name the text's field with --field"));
        }
        let usual_tags = Vec::from_iter(schema.with_role(Role::Tags));
        schema.fields.iter_mut().for_each(|field| field.role = Role::Other);
        for name in &texts {
            let Some(index) = schema.find(name) else {
                let hint = "name one of those with --field, or another layout with --format";
                return Err(lacks(&schema, format!("field {name:?}"), hint));
            };
            let role = match schema.fields[index].kind {
                kind if kind.is_list() && schema.has(Role::Tokens) => Role::Tags,
                Kind::TextList => Role::Tokens,
                _ => Role::Text,
            };
            schema.give(index, name, role, reading);
        }

        let label = options.label.as_deref().unwrap_or("label");
        match schema.find(label).filter(|&index| schema.fields[index].role == Role::Other) {
            Some(index) if !schema.fields[index].kind.is_list() => {
                schema.give(index, label, Role::Label, reading)
            }
            Some(index) if options.label.is_some() && schema.has(Role::Tokens) => {
                schema.give(index, label, Role::Tags, reading)
            }
            Some(_) if options.label.is_some() => {
                return Err(Error::input(format!("{file}: the label {label:?} is a list"))
                    .with_hint("a list is read as tags, beside a list of tokens that --field names"));
            }
            // Test sets are often published without their labels.
            None if options.label.is_some() && is_train => {
                return Err(lacks(&schema, format!("label {label:?}"), "name one of those with --label"));
            }
            _ => {}
        }
        if schema.has(Role::Tokens) && !schema.has(Role::Tags) {
            let usual = usual_tags.into_iter().filter(|&index| schema.fields[index].role == Role::Other);
            Vec::from_iter(usual).into_iter().for_each(|index| schema.fields[index].role = Role::Tags);
        }
        if let [Some(context), Some(answers), Some(starts)] =
            ["context", "answers", "answer_start"].map(|name| schema.find(name))
            && schema.fields[context].role == Role::Text
            && [answers, starts].map(|index| schema.fields[index].kind) == [Kind::TextList, Kind::IntegerList]
        {
            (schema.fields[answers].role, schema.fields[starts].role) = (Role::Answers, Role::AnswerStarts);
        }
        if reading.roles_only {
            let with_origins = schema.fields.into_iter().zip(schema.origins);
            (schema.fields, schema.origins) =
                with_origins.filter(|(field, _)| field.role != Role::Other).unzip();
            if schema.fields.len() > MAX_COLUMNS {
                return Err(Error::input(format!("{file} would give a store over {MAX_COLUMNS} columns"))
                    .with_hint("check --format, or choose some with --field and --label"));
            }
        }
        let starts = schema.with_role(Role::AnswerStarts).next();
        schema.answered = schema.find("context").zip(starts);
        Ok(schema)
    }

    fn has(&self, role: Role) -> bool {
        self.with_role(role).next().is_some()
    }

    fn give(&mut self, index: usize, name: &str, role: Role, reading: &Reading) {
        let field = &mut self.fields[index];
        field.role = role;
        field.kind = match (role, reading.options.label_type) {
            (Role::Text, _) | (Role::Label, Some(LabelType::Text)) => Kind::Text,
            (Role::Label, Some(LabelType::Integer)) => Kind::Integer,
            (Role::Label, Some(LabelType::Float)) => Kind::Float,
            _ => field.kind,
        };
        // All splits of a store then spell the name alike.
        if reading.roles_only {
            field.name = name.into();
        }
    }

    /// Calls the fields of `--pair` source and target, and says whether there are such.
    fn rename_pair(&mut self, reading: &Reading) -> bool {
        let Some([source, target]) = &reading.pair else { return false };
        ["", "translation."].iter().any(|prefix| {
            self.rename(&[&format!("{prefix}{source}"), &format!("{prefix}{target}")], ["source", "target"])
        })
    }

    fn rename(&mut self, old: &[&str; 2], new: [&str; 2]) -> bool {
        let [Some(first), Some(second)] = old.map(|name| self.find(name)) else { return false };
        if first > second {
            self.fields.swap(first, second);
            self.origins.swap(first, second);
        }
        for (index, name) in [first.min(second), first.max(second)].into_iter().zip(new) {
            if let Some(other) = self.find(name).filter(|other| ![first, second].contains(other)) {
                self.fields[other].name.push('_');
            }
            self.fields[index].name = name.into();
        }
        true
    }

    /// For each of the fields `found` in one of the split's files, its place in this schema.
    pub(super) fn places(
        &self,
        found: &[Field],
        file: &str,
        reading: &Reading,
    ) -> Result<Vec<Option<usize>>> {
        let names = || found.iter().map(|field| &field.name);
        let mut places = vec![None; found.len()];
        let mut fits = reading.roles_only || found.len() == self.fields.len();
        for (place, origin) in self.origins.iter().enumerate() {
            let in_place = found.get(place).filter(|field| field.name == *origin).map(|_| place);
            let at = in_place.or_else(|| position(names(), origin));
            match at.filter(|&at| found[at].kind.is_list() == self.fields[place].kind.is_list()) {
                Some(at) => places[at] = Some(place),
                None => fits = false,
            }
        }
        if !fits {
            let (has, needs) =
                (Vec::from_iter(names().map(String::as_str)).join(", "), self.origins.join(", "));
            return Err(Error::input(format!(
                "{file} has the fields {has}, but the files before it have {needs}"
            ))
            .with_hint("the files of a split must be alike: name only those that are"));
        }
        Ok(places)
    }
}

/// A list field of JSON or Parquet, which holds tags if its name says so.
pub(super) fn with_usual_role(field: Field) -> Field {
    let name = field.name.to_ascii_lowercase();
    let is_tags = ["tag", "label"].iter().any(|word| name.contains(word))
        || ["pos", "upos", "xpos", "deprel", "ner", "chunk"].contains(&name.as_str());
    if is_tags && field.kind.is_list() { field.with_role(Role::Tags) } else { field }
}
