#!/usr/bin/env bash
# Installs the older TFLite runtimes that judge the targets litert-2.3 and tflite-micro-2026.09.
# Each goes into a folder of its own, without its dependencies: it borrows NumPy from the Python that runs the tests.
set -euo pipefail
folder=${ACL_REF_OLD_TFLITE:-$HOME/.cache/acl_ref/old_tflite}

install() {
    local target=$1 wheel=$2
    [[ -d $folder/$target ]] && return
    rm -rf "$folder/$target.partial"
    "${PYTHON:-python3}" -m pip install -q --no-deps --target "$folder/$target.partial" "$wheel"
    mv "$folder/$target.partial" "$folder/$target"
}

install litert-2.3 ai-edge-litert==2.3.0
install tflite-micro-2026.09 tflite-micro==0.dev20260919001438
