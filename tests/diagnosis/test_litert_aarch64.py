"""The outputs here are those of LiteRT 2.5.1's wheel for AArch64, under QEMU."""

import numpy as np

import acl_ref as acl


def test_a_fused_concatenation_is_named():
    x = acl.QTensor([103, 100], acl.Quant("uint8", 0.1, 100))
    call = acl.Call("concatenate", [x], 0, quant=acl.Quant("uint8", 0.6, 128), target="litert")
    assert call.output().tolist() == [129, 128]
    diagnosis = acl.diagnose(np.uint8([128, 128]), call)
    assert diagnosis.causes[0] == "aarch64-fused-multiply-add" and "LiteRT on AArch64" in str(diagnosis)
    assert "aarch64-fused-multiply-add" not in acl.diagnose(np.uint8([127, 128]), call).causes
