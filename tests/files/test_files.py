"""Dumps as people write them, and case files."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from shutil import which

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import dispatch
from acl_ref.call import OPERATORS
from acl_ref.files.dumps import read_dump, read_dump_with_notes
from acl_ref.files.needed import ANY_LENGTH
from acl_ref.files.outputs import output_paths, read_outputs
from acl_ref.support import support_rows
from acl_ref.targets import TARGETS
from tests.sizes import quick_and_full

CASES = Path(__file__).parent / "stored_cases"
INT8, VALUES = np.dtype("i1"), [[10, -2], [127, -128]]


def cases_of(operator, count):
    """Edge cases on the first target that has the operator."""
    target = next(target for target in TARGETS if dispatch.entries(target, operator))
    return islice(acl.edge_cases(operator, target=target), count)


def read(tmp_path, name, content, dtype=INT8, file_format=None):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dump(tmp_path / name, np.dtype(dtype), (2, 2), file_format).tolist()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("y.bin", b"\x0a\xfe\x7f\x80"),
        ("y.hex", "0a\nfe\n7f\n80\n"),
        ("y.HEX", "0A FE\r\n7F 80"),
        ("y.mem", "// 0x00000000\n0xa // first\n0XFE /* a\nb */ 7_f\n@3 80\n"),
        ("y.hex", "@0\na fffffffe 7f ffffff80"),
        ("y.hex", "a -2 7f -0x80"),
        ("y.hex", "Simulation output\n\n0a fe 7f 80"),
        ("y.txt", "0a fe 7f 80"),
        ("y.txt", "{0x0a, 0xFE, 0x7f, 0x80};"),
        ("y.txt", "10 -2\n127 -128\n"),
        ("y.csv", "\ufeff10,-2,\r\n\r\n,,\r\n127,-128\r\n"),
        ("y.csv", '"10";"-2"\r+127;\N{MINUS SIGN}128'),
        ("y.csv", "Layer 3 output\nleft,right\n10,-2\n127,-128"),
        ("y.tsv", "# comment\n10\t-2\n127\t-128"),
        ("y", "[[  10   -2]\n [ 127 -128]]"),
        ("y.txt", "1.000e+01 -2.0\n127.0 -1.28E2"),
        ("y.dec", "010 -02 127 -128"),
        ("y.csv", "acc\n10\n-2\n127\n-128\n"),
        ("y.csv", "c0,c1\n10,-2\n127,-128\n"),
        ("y.csv", "3x3 layer 2\nExported 2024-03-01 10:30:00,\n---\n\ncolumn 0,column 1\n10,-2\n127,-128\n"),
        ("y.txt", "acc\n0a fe 7f 80"),
        ("y.h", "#include <stdint.h>\nconst int8_t out[4] = {10, -2, 127, -128};\n"),
        ("y.c", "static const int8_t out[2][2] =\n{\n  {10, -2},\n  {127L, -128}\n};\n"),
        ("y.h", "unsigned char y_bin[] = {\n  0x0a, 0xfe, 0x7f, 0x80\n};\nunsigned int y_bin_len = 4;\n"),
        ("y.txt", "array([[  10,   -2],\n       [ 127, -128]], dtype=int8)"),
        ("y.txt", "tensor([10, -2, 127, -128], dtype=torch.int8)"),
        ("y.txt", "tf.Tensor(\n[[  10   -2]\n [ 127 -128]], shape=(2, 2), dtype=int8)"),
        ("y.cc", "alignas(16) const int8_t out[] = {10, -2, 127, -128};\n"),
        ("y.c", "const int8_t out[4] __attribute__((aligned(16))) = {10, -2, 127, -128};\n"),
        ("y.txt", "In [3]: y\nOut[3]: array([  10,   -2,  127, -128], dtype=int8)"),
        ("y.txt", "(gdb) p/d out\n$1 = {10, -2, 127, -128}\n"),
        ("y.json", '{"shape": "square", "output": [[10, -2], [127, -128]]}'),
    ],
)
def test_dumps(tmp_path, name, content):
    assert read(tmp_path, name, content) == VALUES


@pytest.mark.parametrize("name", ["y.txt", "y.dec", "y.hex"])
@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize(
    "content",
    [
        "actual: 9 9 9 9\nexpected:\n1 2 3 4",
        "9 9 nan 9\n1 2 3 4",
        "nan nan nan nan\n1 2 3 4",
        "xx xx xx xx\n1 2 3 4",
        "#N/A,#N/A\n1,2\n3,4",
        "1.5e-3f\n1\n2\n3\n4",
        "actual: 9\n1\n2\n3\n4",
        "the output that we got is 9 9\n1 2 3 4",
        "got 9\ngot 9\ngot 9\ngot 9\nwanted\n1 2 3 4",
        "y0=9 y1=9\n1 2 3 4",
        "actual = {9, 9, 9, 9}\nexpected = {1, 2, 3, 4}",
        "expected = {1, 2, 3, 4}\nactual = {9, 9, 9, 9}",
        "9 9 9 9\narray([1, 2, 3, 4])",
        "out[4] = {1, 2, 3, 4}, 5",
        "out[4] = {1, 2, 3, 4",
        "1 2 3 4\nactual: 9 9 9 9",
    ],
)
def test_values_are_never_skipped(tmp_path, name, dtype, content):
    with pytest.raises(acl.BadFileError, match=r"line \d+, column \d+"):
        read(tmp_path, name, content, dtype)


@pytest.mark.parametrize(
    ("content", "value"),
    [("uint8_t y[1] = {7};", 7), ("y[] = {7};\ny_len = 1;", 7), ("got 9\nwanted\n7", None), ("y = 9\nz = [7]", None)],
)
def test_a_single_value_is_told_from_a_size_and_from_a_title(tmp_path, content, value):
    (path := tmp_path / "y.txt").write_text(content, "utf-8")
    if value is None:
        with pytest.raises(acl.BadFileError):
            read_dump(path, INT8, (1,))
    else:
        assert read_dump(path, INT8, (1,)).tolist() == [value]


@pytest.mark.parametrize(
    ("content", "skipped"),
    [
        ("1 2 3 4", []),
        ("Layer 3\n\nc0,c1\n1,2\n3,4", ["line 1: 'Layer 3'", "line 3: 'c0,c1'"]),
        ("y[] = {\n1, 2, 3, 4\n};\ny_len = 4;", ["line 1: 'y[] ='", "line 4: 'y_len = 4;'"]),
        ("log\n" * 12 + "1 2 3 4", [*(f"line {n}: 'log'" for n in range(1, 11)), "2 more lines of text"]),
    ],
)
def test_skipped_lines_are_noted(tmp_path, content, skipped):
    (path := tmp_path / "y.txt").write_text(content, "utf-8")
    assert read_dump_with_notes(path, INT8, (4,))[1] == [f"{path}: skipped {line}" for line in skipped]


@pytest.mark.parametrize("style", ["{!s}", "{:.4e}", "{:.9g}", "{:.12f}", "{:.18e}"])
def test_every_printed_float16_reads_back(tmp_path, style):
    values = np.arange(0x7C01, dtype=np.uint16).view(np.float16)
    (path := tmp_path / "y.dec").write_text(" ".join(map(style.format, values)), "utf-8")
    assert read_dump(path, values.dtype, values.shape).tobytes() == values.tobytes()


def test_printed_float32_powers_of_two_and_their_neighbours_read_back(tmp_path):
    bits = (np.arange(1, 255, dtype=np.int32)[:, None] << 23) + np.int32([-1, 0, 1, 12345])
    values = np.append(bits, np.int32([1, 2, 3, 0x7F7FFFFF])).view(np.float32)
    (path := tmp_path / "y.dec").write_text(" ".join(map(str, values)), "utf-8")
    assert read_dump(path, values.dtype, values.shape).tobytes() == values.tobytes()


def test_numbers_that_the_type_cannot_hold_are_not_rounded_into_it(tmp_path):
    assert read(tmp_path, "y.txt", "1.0001 2049 1e5 0.1", "f2") == [[1.0001, 2049], [1e5, 1638 / 2**14]]


def test_npz(tmp_path):
    np.savez_compressed(path := tmp_path / "y.npz", y=np.int8(VALUES))
    assert read_dump(path, INT8, (2, 2)).tolist() == VALUES
    np.savez(path, actual=np.int8(VALUES), expected=np.int8(VALUES))
    with pytest.raises(acl.BadFileError, match=r"2 arrays \('actual', 'expected'\)"):
        read_dump(path, INT8, (2, 2))
    np.savez(path, y=np.array([{}] * 4))
    with pytest.raises(acl.BadFileError, match="Object arrays cannot be loaded"):
        read_dump(path, INT8, (2, 2))


def test_wide_and_float_dumps(tmp_path):
    assert read(tmp_path, "y.raw", b"\1\2\0\0\0\0\xff\xff", "i2") == [[513, 0], [0, -1]]
    assert read(tmp_path, "y.hex", "3f800000 bf000000 0 7f800000", "f4") == [[1, -0.5], [0, np.inf]]
    assert read(tmp_path, "y.txt", "1 -.5 0x1.8p1 INF", "f2") == [[1, -0.5], [3, np.inf]]
    assert read(tmp_path, "y.h", "float y[4] = {1.5f, 1e3F, 0x1.8p1f, -INFINITY};", "f4") == [[1.5, 1e3], [3, -np.inf]]
    assert read(tmp_path, "y.txt", "9007199254740993 -1LL 0xfu 7U", "i8") == [[2**53 + 1, -1], [15, 7]]
    assert read(tmp_path, "y.txt", "10 20 30 40", file_format="hex") == [[16, 32], [48, 64]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("y.txt", "1 2\n3", "line 2, column 1: '3' is the last value: the file has 3 values, but 4 are needed"),
        ("y.txt", "1 2\n3 4 5 6", "line 2, column 5: '5' is the first value too many"),
        ("y.txt", "", "has 0 values"),
        ("y.csv", "left,right\n1,2\n3,", "the file has 3 values, but 4 are needed (skipped line 1: 'left,right')"),
        ("y.csv", "0,1\n1,2\n3,4", "ambiguous: it could be values, or a header of column numbers"),
        ("y.csv", ",0,1\n0,1,2\n1,3,4", "ambiguous: it could be values, or a header of column numbers"),
        ("y.csv", "ab,cd\n10,20\n30,40", "ambiguous: it reads as hexadecimal values"),
        ("y.txt", "seed=3\n1 2 3 4", "Start a title like that with #"),
        ("y.csv", "1,(2),3,4", "column 3: '(2)' could be a spreadsheet's negative number"),
        ("y.csv", "1,0;2,0\n3,0;4,0", "A comma always separates values"),
        ("y.txt", "1 2 3 1f", "'1f' is not a decimal"),
        ("y.txt", "1 2 3 nan", "'nan' is not a decimal"),
        ("y.txt", "1 2\n3 4o", "line 2, column 3: '4o' is not a decimal int8 value (-128 to 127)"),
        ("y.txt", "1 x 3 4", "line 1, column 3: 'x'"),
        ("y.txt", "1 2 3 128", "'128' is not a decimal int8"),
        ("y.txt", "1 2 3 4.5", "'4.5'"),
        ("y.csv", "1,#DIV/0!\n3,4", "line 1, column 3: '#DIV/0!'"),
        ("y.txt", "10 05 20 31", "line 1, column 4: '05' could be hexadecimal or decimal"),
        ("y.hex", "/* a\n*/ 01 02 xx 04", "line 2, column 10: 'xx' is not a hexadecimal int8"),
        ("y.hex", "01 02 03 100", "'100'"),
        ("y.hex", "01 02 03 ffffff05", "'ffffff05'"),
        ("y.hex", "01 @2 02 03 04", "is an address"),
        ("y.txt", b"\1\2\0\0\0\0\0\0", "not text"),
        ("y.txt", "1 " * 10**6, "bytes of text is more than"),
        ("y.bin", b"12345", "has 5 bytes, but 4 int8 values take 4"),
        ("y.npy", b"\x93NUMPY", "not a whole .npy file"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_dumps_name_the_file_and_place(tmp_path, name, content, message):
    with pytest.raises(acl.BadFileError) as error:
        read(tmp_path, name, content)
    assert name in str(error.value) and message in str(error.value)


def test_npy_is_never_unpickled(tmp_path):
    np.save(tmp_path / "y.npy", np.array([{}] * 4), allow_pickle=True)
    with pytest.raises(acl.BadFileError, match="Object arrays"):
        read_dump(tmp_path / "y.npy", INT8, (2, 2))


def test_a_case_written_by_hand():
    assert acl.read_case(CASES / "by_hand").output().tolist() == [[-25]]


def test_a_case_as_another_program_saves_it(tmp_path):
    (tmp_path / "weights.hex").write_text("14\nfe\n", "utf-8")
    text = (CASES / "by_hand" / "case.json").read_text("utf-8").replace("offset", "Offset").replace("\n", "\r\n")
    (tmp_path / "case.json").write_text(re.sub(r"(?<=[ \[-])(\d+)(?=[],}])", r"\1.0", text), "utf-8-sig")
    assert acl.read_case(tmp_path).output().tolist() == [[-25]]


@pytest.mark.parametrize("name", ["format_1_hex", "format_1_npy"])
def test_stored_cases_of_every_format_version_still_open(name):
    output, expected = acl.read_case(CASES / name).output(), next((CASES / name).glob("expected.*"))
    assert np.array_equal(output, read_dump(expected, output.dtype, output.shape))


@pytest.mark.parametrize("file_format", ["npy", "hex"])
@pytest.mark.parametrize("operator", OPERATORS)
@quick_and_full("count", 5, 15)
def test_cases_read_back_as_written(tmp_path, operator, file_format, count):
    for call in cases_of(operator, count):
        acl.write_case(call, tmp_path / "case", file_format, force=True)
        stored = acl.read_case(tmp_path / "case")
        assert all(as_bytes(stored.tensors[name]) == as_bytes(tensor) for name, tensor in call.tensors.items())
        outputs = call.plan().outputs
        expected, _ = read_outputs(output_paths(tmp_path / "case" / f"expected.{file_format}", outputs), outputs)
        assert as_bytes(stored.outputs()) == as_bytes(tuple(expected)) == as_bytes(call.outputs())


def as_bytes(tensors):
    return [np.asarray(tensor).tobytes() for tensor in (tensors if isinstance(tensors, tuple) else [tensors])]


def layer(source_type, bias):
    """Two outputs, whose sums are 3 * 5 + 4 * -6 and 3 * 1 + 4 * 2, plus the bias."""
    x = acl.QTensor([[3, 4]], acl.Quant(source_type, 1))
    weights = acl.QTensor([[5, -6], [1, 2]], acl.Quant("QSYMM8", 2**-20))
    return acl.Call("fully_connected", x, weights, bias, target="litert")


@pytest.mark.parametrize("file_format", ["npy", "hex"])
@pytest.mark.parametrize(("source_type", "dtype", "bias"), [("QASYMM8_SIGNED", "i4", 100), ("QSYMM16", "i8", -(2**33))])
def test_a_layer_s_case_has_its_accumulators(tmp_path, file_format, source_type, dtype, bias):
    acl.write_case(layer(source_type, [bias, 0]), tmp_path / "case", file_format)
    described = json.loads((tmp_path / "case" / "case.json").read_text("utf-8"))["derived"]["accumulators"]
    assert acl.DataType(described["data_type"]).dtype == dtype
    sums = read_dump(tmp_path / "case" / described["file"], np.dtype(dtype), tuple(described["shape"]))
    assert sums.tolist() == [[bias - 9, 11]]
    assert acl.read_case(tmp_path / "case")["bias"].dtype == dtype


@pytest.mark.skipif(not which("cc"), reason="needs a C compiler")
def test_a_header_holds_int64_sums(tmp_path):
    acl.write_case(layer("QSYMM16", [-(2**33), 2**32]), tmp_path / "case", "c")
    body = "fwrite(ACL_CASE(accumulators), sizeof ACL_CASE(accumulators), 1, stdout);"
    assert (
        printed_by_c(tmp_path, (tmp_path / "case" / "case.h").read_text("utf-8"), body)
        == as_bytes(np.int64([-(2**33) - 9, 2**32 + 11]))[0]
    )


def declarations(call, folder):
    """The type, name and brackets of all that the call's header declares."""
    acl.write_case(call, folder / "k", "c", force=True)
    return set(re.findall(r"static const (.*?) =", (folder / "k" / "case.h").read_text("utf-8")))


@pytest.mark.parametrize("target", ["neon", "litert", "tflite-micro"])
@pytest.mark.parametrize("operator", ["conv2d", "fully_connected", "pool2d", "add", "activation"])
@pytest.mark.parametrize(("source_type", "bound"), [("QASYMM8_SIGNED", "int32_t"), ("F32", "float")])
def test_headers_of_one_operator_and_type_declare_the_same_names(tmp_path, target, operator, source_type, bound):
    calls = list(islice(acl.edge_cases(operator, source_type=source_type, target=target), 8))
    first, *others = (declarations(call, tmp_path) for call in calls)
    assert others == [first] * 7
    assert ("double k_scale[]" in first) == ((target, operator, bound) == ("litert", "fully_connected", "int32_t"))
    assert (f"{bound} k_min_bound" in first) == ("min_bound" in calls[0] or bound == "int32_t")


@pytest.mark.live
@pytest.mark.parametrize("operator", OPERATORS)
def test_no_kernel_has_a_parameter_that_the_other_headers_of_its_type_lack(tmp_path, operator):
    for target in {row["target"] for row in support_rows() if row["operator"] == operator}:
        by_types = {}
        for call in islice(acl.edge_cases(operator, target=target), 20):
            tensors = [tensor for name, tensor in call.tensors.items() if name != "bias"]
            quants = [getattr(tensor, "quant", None) for tensor in (*tensors, call.plan().output)]
            types = (call.source.dtype, call.plan().output.dtype, *(quant and quant.data_type for quant in quants))
            names = {re.search(r"k_\w+", line)[0] for line in declarations(call, tmp_path)}
            assert by_types.setdefault(types, names) == names, target


def test_a_header_says_which_parameters_its_kernel_has(tmp_path):
    x = acl.QTensor([1, 2], acl.Quant("int8", 0.5))
    for function, alpha in (("leaky_relu", 0.1), ("relu", None)):
        acl.write_case(acl.Call("activation", x, function, alpha=alpha, target="litert"), tmp_path / function, "c")
    headers = "".join((tmp_path / name / "case.h").read_text("utf-8") for name in ("leaky_relu", "relu"))
    body = 'printf("%d %d %d", leaky_relu_has_alpha_shift, relu_has_alpha_shift, relu_alpha_shift);'
    assert printed_by_c(tmp_path, headers, body) == b"1 0 0"


def test_a_header_counts_axes_from_0(tmp_path):
    x = np.ones((2, 3), np.float32)
    acl.write_case(acl.Call("mean", x, None), tmp_path / "a", "c")
    acl.write_case(acl.Call("concatenate", [x, x], -1), tmp_path / "b", "c")
    headers = "".join((tmp_path / name / "case.h").read_text("utf-8") for name in "ab")
    assert printed_by_c(tmp_path, headers, 'printf("%d %d %d", a_axis[0], a_axis[1], b_axis);') == b"0 1 1"


def printed_by_c(folder, headers, body):
    (folder / "main.c").write_text(f"#include <stdio.h>\n{headers}int main(void) {{ {body} return 0; }}\n", "utf-8")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wno-unused-const-variable", "-Werror"]
    subprocess.run(["cc", *flags, folder / "main.c", "-o", folder / "main"], check=True)
    return subprocess.check_output([folder / "main"])


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [("y.txt", "", 0), ("y.csv", "left,right\n1,2\n3,4\n5,6", 3), ("y.hex", "01 02", 1), ("y.bin", "1234", 2)],
)
def test_an_output_of_any_length(tmp_path, name, content, rows):
    (path := tmp_path / name).write_text(content, "utf-8")
    assert read_dump(path, INT8, (ANY_LENGTH, 2)).shape == (rows, 2)
    path.write_text(content + " 07", "utf-8")
    with pytest.raises(acl.BadFileError, match="a multiple of 2"):
        read_dump(path, INT8, (ANY_LENGTH, 2))


def test_default_types_are_stored_as_the_operator_reads_them(tmp_path):
    acl.write_case(acl.Call("fully_connected", [[1, 2]], [[0.1, 0.2]], [1.0]), tmp_path / "case")
    arguments = json.loads((tmp_path / "case" / "case.json").read_text("utf-8"))["arguments"]
    assert [tensor["data_type"] for tensor in arguments.values()] == ["F32"] * 3


@pytest.mark.skipif(not which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize("operator", OPERATORS)
def test_headers_are_c99_and_hold_the_same_bytes(tmp_path, operator):
    source, body, expected = "", "", b""
    for number, call in enumerate(cases_of(operator, 8)):
        folder = tmp_path / f"{number}*\n case"  # a name that is no identifier
        acl.write_case(call, folder, "c")
        source += (folder / "case.h").read_text("utf-8")
        names = [f"expected_{output.name}".rstrip("_") for output in call.plan().outputs]
        for tensor, value in (call.tensors | dict(zip(names, call.outputs(), strict=True))).items():
            body += f"fwrite(case_{number}___case_{tensor}, sizeof case_{number}___case_{tensor}, 1, stdout);\n"
            expected += np.asarray(value).tobytes()
    assert printed_by_c(tmp_path, source, body) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "a later one needs a later acl_ref"),
        ('"format": 1,', "", 'has no "format"'),
        ('"bias": [12],', '"bias": [12]', "line 9, column 5"),
        ('"bias"', '"bais"', "unexpected keyword argument 'bais'"),
        ('"offset": 3', '"zero_point": 3', "a key of x is 'zero_point'"),
        ('"offset": 3', '"offset": 3, "Offset": 4', "appears twice"),
        ('"shape": [1, 2], ', "", 'needs a "shape"'),
        ("[1, 2]", "[1, 3]", "weights.hex, line 2"),
        ("[[10, 4]]", "[[10, 400]]", "an element of x is 400"),
        ('"values"', '"shape": [3], "values"', "must be (3,), as stated"),
    ],
)
def test_bad_cases(tmp_path, old, new, message):
    (tmp_path / "weights.hex").write_text("14\nfe\n", "utf-8")
    (tmp_path / "case.json").write_text((CASES / "by_hand" / "case.json").read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(acl.BadFileError, match=r"case\.json") as error:
        acl.read_case(tmp_path)
    assert message in str(error.value)


@pytest.mark.parametrize("replacing", [False, True])
def test_an_interrupt_after_any_system_call_leaves_a_whole_case_or_none(tmp_path, replacing):
    old, new = (acl.Call("depth_convert", np.int32([value]), "U8") for value in (1, 2))
    acl.write_case(old, tmp_path / "first")  # which imports, and so makes more calls than later ones

    def interrupt(frame, event, function):
        if event == "c_return" and function.__module__ == os.mkdir.__module__ and next(calls) == moment:
            raise KeyboardInterrupt

    for moment in count():
        case, calls = tmp_path / str(moment) / "case", count()
        if replacing:
            acl.write_case(old, case)
        with suppress(KeyboardInterrupt, OSError):  # an interrupted `rmtree` can close a folder twice
            sys.setprofile(interrupt)
            acl.write_case(new, case, force=True)
        sys.setprofile(None)
        left = list(case.parent.glob("*"))
        assert left == [case] or not (left or replacing)
        assert not left or acl.read_case(case)["x"].tolist() in ([1], [2])
        if next(calls) <= moment:  # every call has had its turn
            break
    assert moment > 5 and acl.read_case(case)["x"].tolist() == [2]


def test_force_leaves_the_folder_and_the_users_files_where_they_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("simulator.pipe")  # which could not be copied
    with open("run.log", "w", encoding="utf-8") as log:
        acl.write_case(acl.Call("depth_convert", np.int32([7]), "U8"), ".", force=True)
        log.write("still running")
    assert (tmp_path / "run.log").read_text("utf-8") == "still running"
    assert sorted(os.listdir()) == ["case.json", "expected.npy", "run.log", "simulator.pipe", "x.npy"]


def test_numbered_columns_are_a_header_though_they_read_as_hexadecimal(tmp_path):
    assert read(tmp_path, "y.csv", "c0,c1\n12,34\n56,78\n") == [[12, 34], [56, 78]]
    with pytest.raises(acl.AclRefError, match="has 2 values, but 4 are needed"):
        read(tmp_path, "y.csv", "c0,c1\n12,34\n")
    assert read(tmp_path, "y.txt", "c0 c1\n0a 10\n") == [[-64, -63], [10, 16]]
