"""Writes the workbooks in this folder. It needs openpyxl, pandas and XlsxWriter."""

import datetime as dt
import pathlib

import openpyxl  # type: ignore
import pandas  # type: ignore
from openpyxl.utils.datetime import CALENDAR_MAC_1904  # type: ignore

here = pathlib.Path(__file__).parent
header = ["ID", "Price", "Sold On", "At", "Gift", "Note"]
rows = [
    [1, 10001000.12345, dt.date(2024, 3, 5), dt.datetime(2024, 3, 5, 10, 15, 30, 250000), True, " a & b\n"],
    ["007", 0.1, dt.date(1999, 12, 31), None, False, None],
]

book = openpyxl.Workbook()
book.epoch = CALENDAR_MAC_1904
book.active.title, book.active.sheet_state = "Lookup", "hidden"
sales = book.create_sheet("Sales")
for row in [["March sales"], [], header, *rows]:
    sales.append(row)
sales["B4"].number_format = "#,##0"
formulas = book.create_sheet("Formulas")
formulas.append(header)
formulas.append([1, "=1+1"])
book.save(here / "openpyxl-1904.xlsx")

with pandas.ExcelWriter(here / "pandas-xlsxwriter.xlsx", engine="xlsxwriter") as book:
    pandas.DataFrame(rows, columns=header).to_excel(book, sheet_name="Sales", startrow=2)
    pandas.DataFrame([[1, "=1+1", None, None, None, None]], columns=header).to_excel(book, sheet_name="Formulas", index=False)
