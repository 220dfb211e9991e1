"""Makes the data frames of pandas, which only this file needs."""
from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._errors import Error

if TYPE_CHECKING:
    from pandas import DataFrame


def data_frame(rows: Sequence[Mapping[str, Any]], index: Sequence[str] = ()) -> DataFrame:
    """A column of counts keeps integers even where some are missing, since a float holds only 53 bits."""
    try:
        import pandas
    except ImportError as error:
        raise Error("to_pandas() needs pandas", "install it, as with pip install pandas") from error

    def column(name: str) -> Any:
        values = [row.get(name) for row in rows]
        types = {type(value) for value in values}
        if types == {int, type(None)}:
            return pandas.array(values, dtype="UInt64" if any(v and v >= 2**63 for v in values) else "Int64")
        return pandas.Series(values, dtype=float if types == {type(None)} else None)

    names = dict.fromkeys([*index, *(name for row in rows for name in row)])
    frame = pandas.DataFrame({name: column(name) for name in names})
    return frame.set_index(list(index)) if index else frame
