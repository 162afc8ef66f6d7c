"""A sport profile and its weights, compiled into lookup tables."""

from collections.abc import Sequence

import numpy as np

from sidecard.profiles.loader import CLOCK_KINDS, SportProfile
from sidecard.summarizers.arrays import FloatArray, IntArray
from sidecard.summarizers.timeline.plays.tokenizer import NUMBER, RESERVED_WORDS, split_phrase
from sidecard.summarizers.timeline.plays.trie import PhraseTrie
from sidecard.summarizers.timeline.plays.weights import ONSET_FEATURES, REPORT_FEATURES, PlayWeights
from sidecard.text.resources import load_words

PHRASE, HINT, NEED, UNLESS = ROLES = range(4)
"""The field of `PlayKind` that lists a phrase."""
BEFORE_TEAM, AFTER_TEAM, BEFORE_PLAYER, AFTER_PLAYER, IN_FAN_POST = CONTEXTS = range(5)
"""A word's relation to a side: adjacent to the name of its team or player, or in a post that names only that side."""

_PATTERN_WEIGHT = 1.5
"""The side log odds of a match of a `credit` or `blame` pattern."""
_SCORER_WEIGHT = 0.7
"""The side log odds of a team name directly after a scoring play's phrase, as in `Touchdown Jets`."""


class PlayModel:
    def __init__(self, profile: SportProfile, weights: PlayWeights | None, extra_words: Sequence[str] = ()) -> None:
        """Compile `profile` and add `weights`. Training passes `extra_words` to extend the lexicon."""
        self.profile, self.kinds = profile, profile.kinds
        self.is_scoring = np.array([kind.points > 0 for kind in self.kinds])
        max_points = max(kind.points for kind in self.kinds)
        self.is_major = np.array([kind.key and kind.points in (0, max_points) for kind in self.kinds])
        """For each kind, whether it is a key play other than a lesser score, such as a field goal."""
        self.is_clock = np.array([kind.name in CLOCK_KINDS for kind in self.kinds])
        self.is_key = np.array([kind.key for kind in self.kinds])
        self.has_needs = np.array([bool(kind.needs) for kind in self.kinds])
        cancellers = {kind.cancels: kind_id for kind_id, kind in enumerate(self.kinds)}
        self.cancelled_by = np.array([cancellers.get(kind.name, -1) for kind in self.kinds])
        """For each kind, the id of the kind that cancels it, or −1."""
        self._word_ids = {word: word_id for word_id, word in enumerate(RESERVED_WORDS)}

        entries = [
            (self._intern_phrase(phrase), kind_id, role)
            for kind_id, kind in enumerate(self.kinds)
            for role, phrases in enumerate((kind.phrases, kind.hints, kind.needs, kind.unless))
            for phrase in phrases
        ]
        phrase_ids = {phrase: index for index, phrase in enumerate(dict.fromkeys(phrase for phrase, _, _ in entries))}
        self.trie = PhraseTrie(list(phrase_ids))
        self.phrase_lengths = np.array([len(phrase) for phrase in phrase_ids])
        self.roles = np.zeros((len(phrase_ids), len(self.kinds), len(ROLES)), dtype=bool)
        for phrase, kind_id, role in entries:
            self.roles[phrase_ids[phrase], kind_id, role] = True

        hedges, leading, trailing, personal, non_score = (
            self._intern_words(load_words(name))
            for name in ("hedges", "leading_words", "trailing_words", "personal_words", "non_score_words")
        )
        self.leading_words, self.trailing_words = frozenset(leading), frozenset(trailing)
        self.non_score_words = frozenset(non_score)
        play_words = {phrase[0] for phrase, _, role in entries if len(phrase) == 1 and role == PHRASE}
        pattern_weights = self._compile_side_patterns()
        self._intern_words(extra_words)
        trained_words = self._intern_words(weights.words.tolist() if weights else [])
        self.lexicon = list(self._word_ids)
        word_count, kind_count = len(self.lexicon), len(self.kinds)
        hedges = [word for word in hedges if word not in play_words]  # In rugby, `try` is not a hedge.
        self.is_hedge, self.is_personal = (np.isin(np.arange(word_count), ids) for ids in (hedges, personal))
        profile_words = [word for phrase, _, role in entries if role != UNLESS for word in phrase]
        self.is_profile_word = np.isin(np.arange(word_count), profile_words + [word for *_, word in pattern_weights])

        self.by_report_feature, self.by_onset_feature = (
            np.array(list(table.values())).T[self.is_clock.astype(int)] for table in (REPORT_FEATURES, ONSET_FEATURES)
        )
        self.by_word = np.zeros((kind_count, word_count))
        self.by_context = np.zeros((kind_count, len(CONTEXTS), word_count))
        for index, weight in pattern_weights.items():
            self.by_context[index] = weight
        self.pair_keys: IntArray = np.array([word_count * word_count])
        """The sorted keys of the word pairs that have a weight, followed by a sentinel."""
        self.by_pair: FloatArray = np.zeros((kind_count, 1))
        if weights:
            self._add_weights(weights, np.array(trained_words, dtype=np.intp))

    def encode_pairs(self, first_words: IntArray, second_words: IntArray) -> IntArray:
        return first_words.astype(np.int64) * len(self.lexicon) + second_words

    def _add_weights(self, weights: PlayWeights, word_ids: IntArray) -> None:
        """Add `weights`, matching kinds by name so that a profile can gain or lose kinds after training."""
        keys = self.encode_pairs(word_ids[weights.pairs[:, 0]], word_ids[weights.pairs[:, 1]])
        order = keys.argsort()
        self.pair_keys = np.append(keys[order], self.pair_keys)
        self.by_pair = np.zeros((len(self.kinds), len(self.pair_keys)))
        trained_ids = {name: kind_id for kind_id, name in enumerate(weights.kinds.tolist())}
        for kind_id, kind in enumerate(self.kinds):
            if (trained_id := trained_ids.get(kind.name)) is not None:
                self.by_report_feature[kind_id] += weights.by_report_feature[trained_id]
                self.by_onset_feature[kind_id] += weights.by_onset_feature[trained_id]
                self.by_word[kind_id, word_ids] += weights.by_word[trained_id]
                self.by_pair[kind_id, :-1] = weights.by_pair[trained_id][order]
                self.by_context[kind_id][:, word_ids] += weights.by_context[trained_id]

    def _compile_side_patterns(self) -> dict[tuple[int, int, int], float]:
        """Return the side log odds that the profile implies, by (kind id, context, word id)."""
        weights: dict[tuple[int, int, int], float] = {}
        for kind_id, kind in enumerate(self.kinds):
            for phrase in kind.phrases if kind.points else ():
                weights[kind_id, BEFORE_TEAM, self._intern_phrase(phrase)[-1]] = _SCORER_WEIGHT
            for sign, patterns in ((1, kind.credit), (-1, kind.blame)):
                for pattern in patterns:
                    follows_name = pattern.split()[0] == "{who}"
                    for word in self._intern_phrase(pattern.replace("{who}", "")):
                        for context in (AFTER_TEAM, AFTER_PLAYER) if follows_name else (BEFORE_TEAM, BEFORE_PLAYER):
                            weights[kind_id, context, word] = sign * _PATTERN_WEIGHT
        return weights

    def _intern_phrase(self, phrase: str) -> tuple[int, ...]:
        words = [word for part in phrase.split() for word in ([part] if part in RESERVED_WORDS else split_phrase(part))]
        forms = [RESERVED_WORDS[NUMBER] if word.isdigit() and 1 < len(word) < 4 else word for word in words]
        return tuple(self._intern_words(forms))

    def _intern_words(self, words: Sequence[str]) -> list[int]:
        """Return the lexicon ids of `words`, adding those that are missing."""
        return [self._word_ids.setdefault(word, len(self._word_ids)) for word in words]
