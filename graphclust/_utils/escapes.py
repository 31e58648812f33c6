"""How text that a file format would misread is written, and read back exactly."""

import polars as pl

_FORMULA = r"^'*[=+\-@\t\r]"
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"

# XML 1.0 cannot hold these at all. They are spelled as Office Open XML spells them.
_UNSPELLABLE = [chr(code) for code in (*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF)]
_CODES = {char: f"_x{ord(char):04X}_" for char in _UNSPELLABLE}
_LOOKALIKES = {code[:-1]: "_x005F" + code[:-1] for code in (*_CODES.values(), "_x005F_")}
_ENTITIES = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "\t": "&#9;",
    "\n": "&#10;",
    "\r": "&#13;",
}


def to_cell(text: pl.Expr) -> pl.Expr:
    """Text for a CSV cell: an apostrophe goes before whatever a spreadsheet would run."""
    return pl.when(_is_formula(text)).then(text.str.replace("^", "'")).otherwise(text)


def from_cell(text: pl.Expr) -> pl.Expr:
    """The inverse of `to_cell`."""
    bare = text.str.strip_prefix("'")
    return pl.when(_is_formula(bare)).then(bare).otherwise(text)


def to_xml(text: pl.Expr) -> pl.Expr:
    """Text for an XML attribute or element."""
    return text.str.replace_many(_LOOKALIKES | _CODES | _ENTITIES)


def from_xml(text: pl.Expr) -> pl.Expr:
    """The inverse of `to_xml`, after an XML parser has resolved the entities."""
    return text.str.replace_many({code: char for char, code in _CODES.items()} | {"_x005F_": "_"})


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
