import tomllib

import pytest

from sidecard.cards.schema import TimelineItem
from sidecard.errors import BadInput
from sidecard.plugin.server.labels import BUILT_IN_PATH, load_labels, select_labels


def test_built_in_languages_translate_every_label():
    tables = tomllib.loads(BUILT_IN_PATH.read_text("utf-8"))
    expected_names = tables.pop("en").keys() - {"direction"} | {"terms"}
    assert {language: set(table) for language, table in tables.items()} == dict.fromkeys(tables, expected_names)


@pytest.mark.parametrize(
    ("tag", "expected"), [("de", "de"), ("pt_BR", "pt"), ("FR-ca", "fr"), ("xx", "en"), ("", "en")]
)
def test_select_labels_falls_back_to_prefix_then_english(tag, expected):
    assert select_labels(load_labels(), tag).language == expected


@pytest.mark.parametrize(
    ("kind", "headline", "expected"),
    [
        ("goal", "Goal: Vantrell", "Tor: Vantrell"),
        ("two_point", "Conversion return: Vantrell", "Conversion return: Vantrell"),
        ("correction", "Bridge is open", "Korrektur: Bridge is open"),
        ("moment", "Goal", "Goal"),
    ],
)
def test_format_headline_has_one_translated_label(kind, headline, expected):
    item = TimelineItem(None, kind, None, None, None, headline)
    assert load_labels()["de"].format_headline(item) == expected


def test_load_labels_merges_file_over_built_in_labels(tmp_path):
    path = tmp_path / "labels.toml"
    path.write_text('[de-AT]\nfinal = "Schluss"\nterms.goal = "Türl"\n', "utf-8-sig", newline="\r\n")
    labels = select_labels(load_labels(path), "de-at")
    assert (labels.final, labels.ended) == ("Schluss", "Beendet")
    assert [labels.format_term(name) for name in ("goal", "half_time", "home_run")] == ["Türl", "Halbzeit", "Home run"]


@pytest.mark.parametrize(
    ("content", "expected_cause"),
    [
        (b'[de]\nfinale = "x"', "finale"),
        (b"[de]\nfinal = 1", "final"),
        (b'[german]\nfinal = "x"', "not a language tag"),
        (b'[de]\nfinal = "\xfc"', "utf-8"),
        (b"[de]\nfinal =", "line 2|end of document"),
        (b"", "no table"),
    ],
)
def test_load_labels_names_cause_of_invalid_file(tmp_path, content, expected_cause):
    (tmp_path / "labels.toml").write_bytes(content)
    with pytest.raises(BadInput, match=expected_cause):
        load_labels(tmp_path / "labels.toml")
