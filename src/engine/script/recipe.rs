//! The comments by which a tool says what its image holds.

use rex::engine::EngineError;
use rex_image::Recipe;
use rex_lang::did_you_mean;
use toml::de::DeTable;

use super::{Language, Script};

const PACKAGES: &str = "rex-packages";
const PIP: &str = "rex-pip";
const CONDA: &str = "rex-conda";
const IMAGE: &str = "rex-image";
const KEYS: [&str; 4] = [PACKAGES, PIP, CONDA, IMAGE];

impl Script {
    /// What comments such as `// rex-packages: samtools` ask for, with the versions in its project's lock.
    /// `None` if they ask for nothing.
    pub fn recipe(&self) -> Result<Option<Recipe>, EngineError> {
        let mut recipe = Recipe::default();
        self.refuse_near_misses()?;
        for (line, key, value) in self.comments() {
            let refuse = |fault: &str| self.fault(line, fault);
            // A comma may end a word, and within one it joins the ends of a range.
            let words =
                value.split_whitespace().map(|word| word.trim_matches(',')).filter(|word| !word.is_empty());
            let hint = match key {
                PACKAGES => {
                    recipe.packages.extend(words.flat_map(|word| word.split(',')).map(Into::into));
                    "write NAME or NAME=VERSION, in lower case"
                }
                PIP => {
                    recipe.pip.extend(words.map(Into::into));
                    "write such as numpy, numpy==2.3.1 or numpy>=2,<3, with no spaces within"
                }
                CONDA => {
                    recipe.conda.extend(words.map(Into::into));
                    "write such as conda-forge::seqkit or conda-forge::seqkit=2.10, with no spaces within"
                }
                IMAGE if value.is_empty() => return Err(refuse("`rex-image` names no image")),
                IMAGE if recipe.image.replace(value.into()).is_some() => {
                    return Err(refuse("a tool has only one `rex-image`"));
                }
                IMAGE => continue,
                _ => match did_you_mean(key, KEYS) {
                    Some(hint) => return Err(refuse(&format!("there is no comment `{key}`")).hint(hint)),
                    None => continue,
                },
            };
            recipe.validate().map_err(|failure| refuse(&failure.message).hint(hint))?;
        }
        self.read_script_block(&mut recipe)?;
        if !recipe.conda.is_empty() && !recipe.conda.iter().any(|package| package.contains("::")) {
            let line = self.comments().find(|(_, key, _)| *key == CONDA).map_or(1, |(line, ..)| line);
            let hint = format!("write such as conda-forge::{}", recipe.conda[0]);
            return Err(self.fault(line, "no conda channel is named").hint(hint));
        }
        self.complete(&mut recipe);
        if recipe == self.language.shared_recipe() {
            return Ok(None);
        }
        if let Some(project) = &self.project {
            recipe.locked = project.lock()?.get(&recipe).cloned();
        }
        Ok(Some(recipe))
    }

    /// Adds what follows from the tool's language and place.
    fn complete(&self, recipe: &mut Recipe) {
        if recipe.image.is_none() && recipe.conda.is_empty() {
            recipe.packages.extend(self.language.shared_recipe().packages);
        } else if self.language == Language::Python {
            // Debian's would not see the packages of conda or of the base.
            recipe.python.get_or_insert_default();
        }
        if recipe.image.as_deref().is_some_and(Recipe::is_path) {
            recipe.folder = self.path.parent().map(Into::into);
        }
        // The order in which they are written does not make another image.
        for list in [&mut recipe.packages, &mut recipe.conda, &mut recipe.pip] {
            list.sort();
            list.dedup();
        }
    }

    fn fault(&self, line: usize, fault: &str) -> EngineError {
        EngineError::new(format!("{}:{line}: {fault}", self.file))
    }

    fn numbered_lines(&self) -> impl Iterator<Item = (&str, usize)> {
        self.source.split('\n').map(str::trim_end).zip(self.skipped + 1..)
    }

    fn comment_mark(&self) -> &'static str {
        if self.language == Language::Python { "#" } else { "//" }
    }

    /// A comment that was meant as one of these, and is passed over, would leave the tool with other software.
    fn refuse_near_misses(&self) -> Result<(), EngineError> {
        let (mark, read) = (self.comment_mark(), Vec::from_iter(self.comments().map(|(line, ..)| line)));
        for (text, line) in self.numbered_lines().filter(|(_, line)| !read.contains(line)) {
            let Some(comment) = text.trim_start().strip_prefix(mark) else { continue };
            let word = comment.trim_start_matches(['/', '#', ' ', '\t']).split([':', ' ', '=']).next();
            let word = word.unwrap_or_default().to_lowercase().replace('_', "-");
            if KEYS.contains(&&*word) {
                let hint = format!("write `{mark} {word}: ...` at the start of the line");
                return Err(self.fault(line, &format!("this comment is not read as `{word}`")).hint(hint));
            }
        }
        Ok(())
    }

    /// The line, key and value of each comment `rex-KEY: VALUE` that begins a line.
    fn comments(&self) -> impl Iterator<Item = (usize, &str, &str)> {
        let mark = self.comment_mark();
        self.numbered_lines().filter_map(move |(text, line)| {
            let (key, value) = text.strip_prefix(mark)?.split_once(':')?;
            key.trim().starts_with("rex-").then_some((line, key.trim(), value.trim()))
        })
    }

    /// Takes `dependencies` and `requires-python` from the block of PEP 723, which is TOML in comments.
    fn read_script_block(&self, recipe: &mut Recipe) -> Result<(), EngineError> {
        let mut lines = self.numbered_lines().skip_while(|(text, _)| *text != "# /// script");
        let Some((_, start)) = lines.next().filter(|_| self.language == Language::Python) else {
            return Ok(());
        };
        let refuse = |fault: &str| self.fault(start, &format!("in the `script` block: {fault}"));
        let block: Vec<_> =
            lines.map_while(|(text, _)| text.strip_prefix("# ").or((text == "#").then_some(""))).collect();
        let end =
            block.iter().rposition(|text| *text == "///").ok_or_else(|| refuse("no `# ///` ends it"))?;
        let text = block[..end].join("\n");
        let table = DeTable::parse(&text).map_err(|error| refuse(error.message()))?;
        let is_known = |key: &&str| ["dependencies", "requires-python", "tool"].contains(key);
        if let Some(key) = table.get_ref().keys().map(|key| &**key.get_ref()).find(|key| !is_known(key)) {
            return Err(refuse(&format!(
                "there is no key `{key}`, only `dependencies`, `requires-python` and `tool`"
            )));
        }
        if let Some(dependencies) = table.get_ref().get("dependencies") {
            let list =
                dependencies.get_ref().as_array().map(|list| list.iter().map(|it| it.get_ref().as_str()));
            let list: Option<Vec<_>> = list.and_then(Iterator::collect);
            let list = list.ok_or_else(|| refuse("`dependencies` is not a list of strings"))?;
            recipe.pip.extend(list.into_iter().map(Into::into));
        }
        if let Some(versions) = table.get_ref().get("requires-python") {
            let versions =
                versions.get_ref().as_str().ok_or_else(|| refuse("`requires-python` is not a string"))?;
            recipe.python = Some(versions.into());
        }
        recipe.validate().map_err(|failure| refuse(&failure.message))
    }
}
