"""Dumps that come from shells, simulators, serial ports and spreadsheets."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.files.dumps import read_dump, read_dump_with_notes


def read(tmp_path, name, text, shape=(2, 3), dtype="i1", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_dump(tmp_path / name, np.dtype(dtype), shape).ravel().tolist()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-8-sig"])
def test_encodings(tmp_path, encoding):
    assert read(tmp_path, "y.txt", "1 2 3\r\n4 5 6\r\n", encoding=encoding) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("name", ["y.txt", "y.hex"])
@pytest.mark.parametrize(
    "ending",
    [
        "Done.",
        "$finish",
        "PASS\n\nDone in 12 ms",
        "bench.v:12: $finish called at 340 (1s)",
        "- bench.v:12: Verilog $finish",
        "** Note: $finish    : bench.v(12)\n   Time: 340 ns  Iteration: 0  Instance: /bench",
        '$finish called from file "bench.v", line 12.\n$finish at simulation time   340',
    ],
)
def test_closing_lines_are_skipped_and_noted(tmp_path, name, ending):
    (path := tmp_path / name).write_text(f"1 2 3\n4 5 6\n{ending}\n", "utf-8")
    array, notes = read_dump_with_notes(path, np.dtype("i1"), (6,))
    assert array.tolist() == [1, 2, 3, 4, 5, 6] and "skipped line 3" in notes[0]


@pytest.mark.parametrize("ending", ["7", "7 $finish", "Done.\n7", "retry: 9 9 9", "xx", "nan"])
def test_a_closing_line_never_hides_values(tmp_path, ending):
    with pytest.raises(acl.BadFileError, match=r"line [34]"):
        read(tmp_path, "y.txt", f"1 2 3\n4 5 6\n{ending}\n")


@pytest.mark.parametrize(
    "stamp",
    [
        "[00:00:01.25{}] ",
        "12:00:01.12{} -> ",
        "[2024-03-01 10:30:0{}.123] ",
        "2024-03-01T10:30:0{}Z\t",
        "10:30:0{},",
        "[    1.23456{}] ",
        "[00:00:01.234,56{}] <inf> main: ",
        "\x1b[0;32mI (123{}) main: ",
    ],
)
def test_timestamps_are_skipped(tmp_path, stamp):
    lines = ["Booting", "1 2 3", "4 5 6", "Done."]
    text = "".join(f"{stamp.format(number)}{line}\r\n" for number, line in enumerate(lines))
    assert read(tmp_path, "uart.log", text) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("text", ["100 1 2 3\n120 4 5 6", "[9990] 1 2 3\n[10010] 4 5 6", "0.5s 1 2 3\n0.7s 4 5 6"])
def test_a_timestamp_that_could_be_a_value_is_named(tmp_path, text):
    with pytest.raises(acl.BadFileError, match="start with a timestamp or an index"):
        read(tmp_path, "uart.log", text)


@pytest.mark.parametrize(
    ("dtype", "text"),
    [("f4", "40000000 40400000"), ("f4", "0 40400000"), ("f2", "4000 4200"), ("i1", "00000010 00000020")],
)
def test_digits_that_may_be_hexadecimal_are_refused(tmp_path, dtype, text):
    with pytest.raises(acl.BadFileError, match="could be hexadecimal or decimal"):
        read(tmp_path, "y.txt", text, (2,), dtype)


def test_float_bits_read_if_a_name_or_a_letter_says_so(tmp_path):
    assert read(tmp_path, "y.hex", "40000000 40400000", (2,), "f4") == [2, 3]
    assert read(tmp_path, "y.txt", "0 3e800000", (2,), "f4") == [0, 0.25]
    assert read(tmp_path, "y.dec", "40000000 40400000", (2,), "f4") == [4e7, 4.04e7]
    assert read(tmp_path, "y.txt", "0 0", (2,), "f4") == [0, 0]


@pytest.mark.parametrize("name", ["y.txt", "y.hex"])
def test_a_lone_x_is_a_title_or_an_unknown_value_as_the_count_demands(tmp_path, name):
    assert read(tmp_path, name, "x\n1\n2\n3", (3,)) == [1, 2, 3]
    assert read_dump_with_notes(tmp_path / name, np.dtype("i1"), (4,))[0].tolist() == [None, 1, 2, 3]


def test_an_unknown_digit_is_told_from_the_prefix_0x(tmp_path):
    for text, values in (("0x12 0034", [None, 0x34]), ("0x12 0x34", [0x12, 0x34])):
        (path := tmp_path / "y.hex").write_text(text, "utf-8")
        assert read_dump_with_notes(path, np.dtype("i2"), (2,))[0].tolist() == values
    with pytest.raises(acl.BadFileError, match="'0x123' is not"):
        path.write_text("0x1 0x123", "utf-8")
        read_dump_with_notes(path, np.dtype("i1"), (2,))


def test_an_empty_cell_is_named(tmp_path):
    with pytest.raises(acl.BadFileError, match="has an empty cell"):
        read(tmp_path, "y.csv", "1,,3\n4,5,6")


def table(count, columns, separator=","):
    numbers = list(map(str, range(count)))
    return "\n".join(separator.join(numbers[start : start + columns]) for start in range(0, count, columns))


@pytest.mark.parametrize(
    ("name", "text", "shape"),
    [
        ("w.csv", table(6, 2), (2, 3)),
        ("w.csv", "left,right\n" + table(6, 2), (1, 2, 3)),
        ("w.txt", table(8, 4, " "), (4, 2)),
        ("w.csv", table(12, 4), (2, 6)),
        ("w.txt", table(24, 2, " "), (2, 2, 2, 3)),
        ("w.json", "[[0, 1], [2, 3], [4, 5]]", (2, 3)),
    ],
)
def test_a_table_whose_rows_contradict_the_shape_is_refused(tmp_path, name, text, shape):
    with pytest.raises(acl.BadFileError, match=r"is a table of \d+ rows of \d values, but the shape"):
        read(tmp_path, name, text, shape)


@pytest.mark.parametrize(
    ("name", "text", "shape"),
    [
        *[("w.csv", table(6, columns), (2, 3)) for columns in (1, 3, 4, 6)],
        ("w.csv", table(16, 4), (2, 8)),
        ("w.csv", table(24, 6), (4, 2, 3)),
        ("w.txt", table(80, 16, " "), (8, 10)),
        ("w.h", "int8_t w[] = {\n0, 1,\n2, 3,\n4, 5\n};", (2, 3)),
    ],
)
def test_flat_lists_and_wrapped_lines_still_read(tmp_path, name, text, shape):
    assert read(tmp_path, name, text, shape) == list(range(np.prod(shape)))
