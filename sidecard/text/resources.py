"""Loaders for the package's data files."""

import tomllib
from importlib.resources import files
from typing import Any


def load_toml(package: str, relative_path: str) -> dict[str, Any]:
    """Return the TOML file at `relative_path` in `package`."""
    return tomllib.loads((files(package) / relative_path).read_text(encoding="utf-8"))


def load_data_table(name: str) -> dict[str, Any]:
    """Return the contents of the TOML file `name` in `sidecard/data`."""
    return load_toml("sidecard", f"data/{name}.toml")


def load_word_list(name: str) -> list[str]:
    """Return the lines of the text file `name` in `sidecard/data`, without blank lines and `#` comments."""
    lines = (files("sidecard") / "data" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def load_words(name: str) -> list[str]:
    """Return the words of the list `name`, whose lines may each have several."""
    return [word for line in load_word_list(name) for word in line.split()]
