//! Which columns and vocabularies a store gets, given the fields of its records.

use super::job::Job;
use crate::read::{Role, Schema};
use crate::store::ColumnKind;
use crate::tokenize::{Task, VocabRules};
use crate::{Error, Result, Unknown};

/// The name of the vocabulary that all texts share, unless a pair has two.
pub(super) const TEXT: &str = "text";

/// What a vocabulary numbers.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
pub(super) enum Content {
    Text,
    Tags,
    Labels,
}

/// The vocabularies of a store, as the fields of its first split decide them.
pub(super) struct Vocabs {
    /// Those of the texts come first.
    pub list: Vec<(String, Content)>,
    pub rules: VocabRules,
    /// The fields that every split must have.
    texts: Vec<(String, Role)>,
}

/// A column of one split.
pub(super) struct ColumnPlan {
    pub name: String,
    pub feed: Feed,
    /// Its place among the vocabularies. Spans have none.
    pub vocab: Option<usize>,
    /// The most ids in a record of train.
    pub max_len: Option<usize>,
}

/// The fields that a column is made from, by their places in the schema.
#[derive(Clone, Copy)]
pub(super) enum Feed {
    Text(usize),
    Words(usize),
    Tags(usize),
    Label(usize),
    Spans { context: usize, answers: usize, starts: usize },
}

impl Feed {
    pub fn kind(self) -> ColumnKind {
        match self {
            Self::Text(_) | Self::Words(_) => ColumnKind::Tokens,
            Self::Tags(_) => ColumnKind::Tags,
            Self::Label(_) => ColumnKind::Label,
            Self::Spans { .. } => ColumnKind::Spans,
        }
    }
}

impl Vocabs {
    pub fn new(schema: &Schema, job: &Job) -> Result<Self> {
        let named = |role| schema.with_role(role).map(move |index| (schema.fields[index].name.clone(), role));
        let mut texts = Vec::from_iter(named(Role::Tokens).chain(named(Role::Text)));
        // In the order of --field, or a pair's own, and not the file's.
        let usual = ["source", "target", "article", "abstract", "context", "question"].map(String::from);
        texts.sort_by_key(|(name, role)| {
            (*role == Role::Text, job.options.field.iter().chain(&usual).position(|known| known == name))
        });
        let names = Vec::from_iter(texts.iter().map(|(name, _)| name.as_str()));
        let task = match names[..] {
            ["source", "target"] | ["article", "abstract"] => Task::Pairs,
            [_] if schema.fields.len() == 1 => Task::Running,
            _ => Task::Annotated,
        };
        let are_separate = names == ["source", "target"] && job.has_two_vocabs();
        let mut list = Vec::from_iter(
            if are_separate { &names[..] } else { &[TEXT] }.iter().map(|&name| (name.into(), Content::Text)),
        );
        for (role, content) in [(Role::Tags, Content::Tags), (Role::Label, Content::Labels)] {
            list.extend(
                named(role).map(|(name, _)| (if name == TEXT { format!("{name}_") } else { name }, content)),
            );
        }
        if job.options.target_vocab.is_some() && !are_separate {
            return Err(Error::argument("--target-vocab is for pairs with a vocabulary for each side"));
        } else if job.options.vocab.is_some() && job.options.target_vocab.is_none() && are_separate {
            return Err(Error::argument("--vocab is the source's word list, and the target has none")
                .with_hint("name that with --target-vocab, or use one for both with --joint-vocab"));
        } else if job.spec.unknown == Unknown::Drop
            && named(Role::Tags).chain(named(Role::Answers)).next().is_some()
        {
            return Err(Error::argument("--unknown drop would shift tags and answers off their tokens"));
        }
        let (vocabs, options) =
            (Self { list, rules: VocabRules::new(&job.options, job.spec, task)?, texts }, &job.options);
        let tag_sets = if vocabs.count(Content::Labels) == 0 { vocabs.count(Content::Tags) } else { 0 };
        if tag_sets > 1 && options.classes.is_some() {
            return Err(Error::argument(format!(
                "--classes lists one set of tags, and there are {tag_sets}"
            ))
            .with_hint("choose one with --label"));
        } else if tag_sets > 0 && (options.class_names.is_some() || options.drop_other_labels) {
            return Err(Error::argument(
                "--class-names and --drop-other-labels are for a label, not for tags",
            ));
        }
        Ok(vocabs)
    }

    /// How many of the vocabularies number `content`.
    pub fn count(&self, content: Content) -> usize {
        self.list.iter().filter(|(_, own)| *own == content).count()
    }

    /// The columns of the split `split`, whose files are `files`. Texts come first.
    pub fn columns(&self, schema: &Schema, split: &str, files: &str, job: &Job) -> Result<Vec<ColumnPlan>> {
        let vocab_of = |name: &str, content| {
            self.list.iter().position(|(known, of)| {
                *of == content && known.trim_end_matches('_') == name.trim_end_matches('_')
            })
        };
        let unlike = |difference: String| {
            Error::input(format!("{split} ({files}) {difference}"))
                .with_hint("give every split the same fields, or choose among them with --field and --label")
        };
        let mut columns = Vec::new();
        for (name, role) in &self.texts {
            let field = schema.find(name).filter(|&field| schema.fields[field].role == *role);
            let field =
                field.ok_or_else(|| unlike(format!("has no field {name:?} like the first split's")))?;
            let of_target =
                job.options.drop_target_longer_than.filter(|_| matches!(&**name, "target" | "abstract"));
            columns.push(ColumnPlan {
                name: name.clone(),
                feed: if *role == Role::Text { Feed::Text(field) } else { Feed::Words(field) },
                vocab: vocab_of(name, Content::Text).or(Some(0)),
                max_len: of_target.or(job.options.drop_longer_than).filter(|_| split == "train"),
            });
        }
        for (role, content, feed) in [
            (Role::Tags, Content::Tags, Feed::Tags as fn(_) -> _),
            (Role::Label, Content::Labels, Feed::Label),
        ] {
            for field in schema.with_role(role) {
                let name = schema.fields[field].name.clone();
                let vocab = vocab_of(&name, content)
                    .ok_or_else(|| unlike(format!("has {name:?}, which the first split lacks")))?;
                columns.push(ColumnPlan { name, feed: feed(field), vocab: Some(vocab), max_len: None });
            }
        }
        let first = |role| schema.with_role(role).next();
        if let (Some(context), Some(answers), Some(starts)) =
            (schema.find("context"), first(Role::Answers), first(Role::AnswerStarts))
        {
            let feed = Feed::Spans { context, answers, starts };
            columns.push(ColumnPlan { name: "answers".into(), feed, vocab: None, max_len: None });
        }
        Ok(columns)
    }
}
