"""Sport profiles: TOML files that define a sport's kinds of play and, optionally, a league's teams."""

import re
import tomllib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from sidecard.errors import BadInput
from sidecard.text import words

GAME_START, HALF_TIME, GAME_END = SINGLE_CLOCK_KINDS = ("game_start", "half_time", "game_end")
"""The clock markers that occur once each, in this order."""
PERIOD_END, OVERTIME = "period_end", "overtime"
CLOCK_KINDS = (*SINGLE_CLOCK_KINDS, PERIOD_END, OVERTIME)
"""The kinds that mark the game clock."""

_Phrases = tuple[str, ...]
_Points = Annotated[int, Meta(ge=0, le=100)]


class PlayKind(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    phrases: Annotated[_Phrases, Meta(min_length=1)]
    """A post that contains one of these reports the play. Only such a post is displayed."""
    points: _Points = 0
    key: bool = False
    """Whether every play of this kind belongs on the card."""
    hints: _Phrases = ()
    """Weaker evidence than `phrases`."""
    needs: _Phrases = ()
    """If not empty, a report must also contain one of these."""
    unless: _Phrases = ()
    """A post that contains one of these is probably not a report."""
    extra_points: tuple[_Points, ...] = ()
    """The possible points of a conversion directly after the play, the most likely first."""
    cancels: str | None = None
    """The name of the kind that this kind nullifies."""
    converts: str | None = None
    """The name of the scoring kind whose conversion has this outcome."""
    conversion_points: Annotated[int, Meta(ge=-100, le=100)] = 0
    """With `converts`: one of that kind's `extra_points`, or the negated points that the opposing side scores."""
    needs_team: bool = False
    """Whether the play counts only if its side is known, as a fumble does only if the ball changes sides."""
    shootout_after_s: Annotated[int, Meta(gt=0)] | None = None
    """If set, this kind starts a shoot-out, at least this long after the game's start. No later play scores."""
    shown_as: str | None = None
    """The `kind` of its timeline items, if different from `name`."""
    credit: _Phrases = ()
    """Two-word patterns in which `{who}` is a team or player of the side that made the play."""
    blame: _Phrases = ()
    """The same for the opposing side."""


class ProfileTeam(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    """The display name."""
    places: tuple[str, ...] = ()
    """Cities and regions, which other teams may share."""
    codes: tuple[str, ...] = ()
    """Abbreviations, which may also be common words."""
    nicknames: tuple[str, ...] = ()


class SportProfile(Struct, frozen=True, forbid_unknown_fields=True):
    sport: str
    kinds: tuple[PlayKind, ...] = ()
    teams: tuple[ProfileTeam, ...] = ()
    restart_s: Annotated[int, Meta(ge=0)] = 45
    """The minimum time from a score to the next play."""
    extra_support: Annotated[float, Meta(ge=0, le=10)] = 0.3
    """The accounts that must report or react to a major play beyond the reporters that any play needs, as a ratio."""
    moment_threshold: Annotated[float, Meta(ge=0, le=1)] = 0.0
    """The minimum probability of a general moment beside the plays; 1 shows plays only."""
    min_points: _Points = 0
    """A pair of numbers that are both lower than this is not a score."""
    innings_totals: bool = False
    """Whether posts give the score as one side's runs and wickets, as in `India 183/3`."""


def get_directory_fingerprint(directory: Path | None) -> tuple[object, ...]:
    """Return a value that changes when a profile in `directory` is added, edited or removed."""
    fingerprint = []
    for path in _list_files(directory):
        with suppress(OSError):  # An editor is replacing the file.
            status = path.stat()
            fingerprint.append((path.name, status.st_ino, status.st_size, status.st_ctime_ns))
    return tuple(fingerprint)


def load_profiles(directory: Path | None = None) -> tuple[SportProfile, ...]:
    """Return one profile per sport, from the packaged files and then those in `directory`.

    Of the files for one sport, the last that has kinds defines it, and the teams of all are concatenated.
    """
    return _read_profiles(directory, get_directory_fingerprint(directory))


def _list_files(directory: Path | None) -> list[Path]:
    return sorted(directory.glob("[!.]*.toml", case_sensitive=False)) if directory else []


@lru_cache(maxsize=8)
def _read_profiles(directory: Path | None, fingerprint: tuple[object, ...]) -> tuple[SportProfile, ...]:
    by_sport: dict[str, SportProfile] = {}
    for root in (Path(__file__).parent, directory):
        for path in _list_files(root):
            try:
                new = msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), SportProfile)
                _validate_kinds(new.kinds)
            except (ValueError, OSError) as error:
                raise BadInput(f"{path} is not a valid sport profile: {error}.") from error
            old = by_sport.get(new.sport, SportProfile(new.sport))
            by_sport[new.sport] = msgspec.structs.replace(new if new.kinds else old, teams=old.teams + new.teams)
    return tuple(by_sport.values())


def _validate_kinds(kinds: tuple[PlayKind, ...]) -> None:
    names = [kind.name for kind in kinds]
    for kind in kinds:
        if not re.fullmatch(r"\w+", kind.name):
            raise ValueError(f"kind name {kind.name!r} may contain only letters, digits and _")
        if names.count(kind.name) > 1:
            raise ValueError(f"two kinds are named {kind.name}")
        if kind.cancels not in (None, *names):
            raise ValueError(f"{kind.name} cancels {kind.cancels}, which is not a kind in this file")
        if kind.converts and not any(other.name == kind.converts and other.extra_points for other in kinds):
            raise ValueError(f"{kind.name} converts {kind.converts}, which is not a kind with extra_points")
        if kind.extra_points and not kind.points:
            raise ValueError(f"{kind.name} has extra_points but no points")
        for phrase in (*kind.phrases, *kind.hints, *kind.needs, *kind.unless):
            if not words(phrase):
                raise ValueError(f"phrase {phrase!r} of {kind.name} has no word")
            if {part for part in phrase.split() if "{" in part} - {"{team}", "{number}"}:
                raise ValueError(f"phrase {phrase!r} of {kind.name}: the only placeholders are {{team}} and {{number}}")
        for pattern in (*kind.credit, *kind.blame):
            if pattern.split().count("{who}") != 1 or len(words(pattern)) != 2:
                raise ValueError(f"pattern {pattern!r} of {kind.name} must be {{who}} and one word, as in 'by {{who}}'")
