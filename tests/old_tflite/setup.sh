#!/usr/bin/env bash
# Installs the older TFLite runtimes that judge the targets litert-2.3 and tflite-micro-2026.09.
# They get a Python environment of their own, because they have the same package names as the current runtimes.
# Needs micromamba: TFLite Micro's wheels of that time load only in Python 3.13, whatever their tags say.
set -euo pipefail
folder=${OLD_TFLITE_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/acl-ref/old-tflite}
[[ -e $folder/ready ]] && exit

rm -rf "${folder:?}/python"
micromamba create -q -y -p "$folder/python" -c conda-forge python=3.13 pip
# Without their dependencies, among which is the whole of TensorFlow. The interpreters need only those named here.
"$folder/python/bin/python" -m pip install -q --no-deps \
    ai-edge-litert==2.3.0 tflite-micro==0.dev20260919001438 absl-py bitarray flatbuffers numpy pyyaml tflite
touch "$folder/ready"
