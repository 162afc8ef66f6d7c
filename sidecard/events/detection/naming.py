"""An event's title, tags and searchable names, from its posts."""

import re
from functools import cache

import numpy as np

from sidecard.events.detection.corpus import Indices, PostCorpus
from sidecard.events.detection.lexicon import COMMON_WORD_FREQUENCY, MIN_TERM_COUNT, CorpusLexicon
from sidecard.events.detection.phrases import grow_name, spell_phrase
from sidecard.moderation.content_filter import is_displayable_text
from sidecard.text.resources import load_toml

MAX_WORDS, MAX_PHRASES, MAX_TAGS = 300, 60, 12
MIN_NAME_RATIO, MIN_TAG_RATIO = 0.001, 0.005
TITLE_TERM_COUNT = 30
MIN_SUBJECT_RATIO, MIN_NOUN_RATIO = 0.25, 0.08
"""The parts of a title need these ratios of the posts of the most used name."""
MIN_MODIFIER_RATIO = 0.3
ADJACENCY_WEIGHT = 5
"""A noun beside the subject, or in a tag, counts as this many uses."""
ID_POST_COUNT = 300

_TAG_WORD = re.compile(r"[A-Z]+(?=vs?[A-Z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+[a-z]*")


class EventNamer:
    """Describes the event whose posts are the sorted `rows`."""

    def __init__(self, corpus: PostCorpus, lexicon: CorpusLexicon, rows: Indices) -> None:
        self._corpus, self._lexicon, self._rows = corpus, lexicon, rows
        self._row_range = range(rows[0], rows[-1] + 1)
        terms, counts = lexicon.find_key_terms(rows, MAX_WORDS)
        self._counts: dict[int, int] = dict(zip(terms.tolist(), counts.tolist(), strict=True))

    def list_tags(self) -> tuple[str, ...]:
        """Return the event's hashtags, the most used first."""
        min_count = MIN_TAG_RATIO * len(self._rows)
        tags = [term for term, count in self._counts.items() if self._lexicon.is_tag[term] and count >= min_count]
        return tuple(self._corpus.terms[term] for term in sorted(tags, key=lambda t: -self._counts[t])[:MAX_TAGS])

    def list_names(self) -> dict[str, float]:
        """Return the key words, the pairs of them and the words of the tags, each with its ratio of the posts."""
        corpus = self._corpus
        counts = {corpus.terms[term]: count for term, count in self._counts.items()}
        firsts = corpus.get_positions(self._rows)
        firsts = firsts[self._lexicon.is_content[corpus.token_terms[firsts]]]
        is_plain, seconds = ~(corpus.is_tag_form | corpus.is_mention_form), corpus.token_terms[firsts + 1]
        is_pair = is_plain[corpus.token_forms[firsts]] & is_plain[corpus.token_forms[firsts + 1]]
        firsts = firsts[is_pair & (self._lexicon.is_content[seconds] | self._lexicon.is_number[seconds])]
        keys = (corpus.token_terms[firsts].astype(np.int64) << 32) + corpus.token_terms[firsts + 1]
        pairs, pair_counts = np.unique(keys, return_counts=True)
        for index in np.argsort(-pair_counts, kind="stable")[:MAX_PHRASES].tolist():
            pair = divmod(int(pairs[index]), 1 << 32)
            if pair_counts[index] >= MIN_TERM_COUNT and not self._counts.keys().isdisjoint(pair):
                counts[" ".join(corpus.terms[term] for term in pair)] = int(pair_counts[index])
        for tag in self.list_tags():
            if " " in (phrase := self._split_tag(tag).lower()):
                counts[phrase] = counts.get(phrase, 0) + counts[tag]
        ratios = {name.replace("_", " "): min(1.0, round(count / len(self._rows), 4)) for name, count in counts.items()}
        return {name: ratio for name, ratio in ratios.items() if ratio >= MIN_NAME_RATIO}

    def select_id_term(self) -> str:
        """Return the name that the first posts use most, so that later posts do not change the event's id."""
        terms, _ = self._lexicon.find_key_terms(self._rows[:ID_POST_COUNT], TITLE_TERM_COUNT)
        return next(
            (self._corpus.terms[term].replace("_", " ") for term in terms.tolist() if self._is_subject(term)), "event"
        )

    def build_title(self, *, is_game: bool) -> str | None:
        """Return the main name and the kind of event, as in `Costa Rica earthquake`, or else the main tag or names."""
        corpus, lexicon, counts = self._corpus, self._lexicon, self._counts
        names = [term for term in list(counts)[:TITLE_TERM_COUNT] if self._is_subject(term)]
        if not names:
            return None
        min_count = MIN_SUBJECT_RATIO * counts[names[0]]
        subjects: dict[int, str] = {}
        for term in [term for term in names if not lexicon.is_tag[term] and counts[term] >= min_count] or names[:1]:
            if len(subjects) < 3 and corpus.terms[term] not in " ".join(subjects.values()).lower().split():
                subjects[term] = self._spell_name(term)
        main_subject, title = next(iter(subjects.items()))
        nouns = [term for term in counts if corpus.terms[term] in _load_event_nouns() and not is_game]
        scores = {(term, noun): self._score_title(subjects[term], term, noun) for term in subjects for noun in nouns}
        best = max(scores, key=scores.__getitem__, default=None)
        if best and scores[best] >= MIN_NOUN_RATIO * counts[main_subject] ** 2:
            subject, noun = best[0], corpus.terms[best[1]]
            separator = " " if _load_event_nouns()[noun] == "en" else ": "
            title = subjects[subject]
            if separator == " ":
                noun = self._extend_noun(best[1], title)
            if noun == "debate":  # A debate is named by both of its sides.
                title = "–".join(list(subjects.values())[:2])
            title = title if noun in title.lower() else title + separator + noun
        elif lexicon.is_tag[names[0]] and " " in (tag_words := self._spell_name(names[0])):
            title = tag_words
        elif " " not in title:
            longer = [name for name in subjects.values() if title in name.split()[1:]]  # A surname with its first name.
            title = longer[0] if longer else ", ".join(subjects.values())
        title = title[0].upper() + title[1:] if title.split()[0].islower() else title
        return title if is_displayable_text(title) else None

    def _is_subject(self, term: int) -> bool:
        word = self._corpus.terms[term]
        is_name = self._lexicon.is_name[term] and self._lexicon.frequencies[term] < COMMON_WORD_FREQUENCY
        return bool(is_name) and word not in _load_event_nouns() and is_displayable_text(word)

    def _spell_name(self, term: int) -> str:
        corpus = self._corpus
        if self._lexicon.is_tag[term]:
            return self._split_tag(corpus.terms[term])
        name = grow_name(corpus, self._lexicon, term, self._row_range, min_ratio=0.3)
        spellings = zip(name.split(), spell_phrase(corpus, name, self._row_range).split(), strict=True)
        return " ".join(form if self._lexicon.is_name[corpus.term_ids[word]] else word for word, form in spellings)

    def _split_tag(self, tag: str) -> str:
        """Return the words of `tag`, as its capitals show them."""
        return " ".join(_TAG_WORD.findall(spell_phrase(self._corpus, tag, self._row_range)))

    def _extend_noun(self, noun: int, name: str) -> str:
        """Return `noun`, after the word that often precedes it if `name` lacks that word: `train crash`."""
        corpus = self._corpus
        positions = corpus.find_positions(corpus.terms[noun], self._row_range)
        counts = np.bincount(corpus.token_terms[positions - 1])
        term = int(counts.argmax())
        is_modifier = (
            term in self._counts and not self._lexicon.is_name[term] and corpus.terms[term] not in name.lower()
        )
        if is_modifier and counts[term] >= MIN_MODIFIER_RATIO * len(positions):
            return f"{corpus.terms[term]} {corpus.terms[noun]}"
        return corpus.terms[noun]

    def _score_title(self, name: str, subject: int, noun: int) -> int:
        """Return the uses of `subject` times those of `noun`, where a use beside `name` or in its tag counts more."""
        corpus, words, noun_word = self._corpus, name.lower().split(), self._corpus.terms[noun]
        # "Ottawa shooting", #OttawaShooting, and "terremoto en Chile".
        adjacent_count = sum(
            len(corpus.find_positions(words[-1] + gap + noun_word, self._row_range)) for gap in (" ", "")
        )
        adjacent_count += int((corpus.token_terms[corpus.find_positions(words[0], self._row_range) - 2] == noun).sum())
        return self._counts[subject] * (self._counts[noun] + ADJACENCY_WEIGHT * adjacent_count)


@cache
def _load_event_nouns() -> dict[str, str]:
    """Return the list, "en" or "other", that has each noun."""
    lists = load_toml("sidecard.events.detection", "event_nouns.toml")
    return {noun: language for language, text in lists.items() for noun in text.split()}
