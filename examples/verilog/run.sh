#!/bin/sh
# Loads hex vectors in Icarus Verilog, and checks what the simulation dumps.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

acl-ref vectors depth_convert --out "$work" --format hex --count 5 --shape 2,17 \
    --set source_type=S32 --set data_type=S8 --set policy=saturate --set shift=0 >/dev/null
iverilog -o "$work/bench" "$(dirname "$0")/saturate.v"
for case in "$work"/case_*; do
    (cd "$case" && vvp "$work/bench")
done
acl-ref check "$work" "$work"
