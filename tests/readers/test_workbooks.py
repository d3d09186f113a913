import openpyxl
import pandas as pd


def test_a_cell_merged_down_stands_in_each_of_its_rows(read, tmp_path):
    frame = pd.DataFrame({"land": list("AAABB"), "year": [1, 2, 3, 1, 2], "x": [5.5, 6, 2, 8, 9]})
    frame.set_index(["land", "year"]).to_excel(tmp_path / "book.xlsx", startrow=2, startcol=1)
    assert read(tmp_path / "book.xlsx").cells == frame.to_dict("list")


def test_merged_titles_and_groups_leave_the_names(read, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Rents"], ["town", "Flat"], [None, "area", "age"], ["Ely", 30, 5], ["Rye", 45, 9], ["Ely", 52, 1]]:
        book.active.append(row)
    for cells in ("A1:C1", "A2:A3", "B2:C2"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "book.xlsx")
    assert read(tmp_path / "book.xlsx").cells == {"town": ["Ely", "Rye", "Ely"], "area": [30, 45, 52], "age": [5, 9, 1]}
