#!/bin/sh
# Exports vectors, runs stage.c on each and diagnoses its output. Arguments go to the compiler: try -DFIXED.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

acl-ref vectors output_stage --out "$work" --format c --count 12 \
    --set stage=quantize_down_fixedpoint --set shift=3 --set per_channel=false >/dev/null
for case in "$work"/case_*; do
    cc -std=c99 -pedantic -Wall -Werror "$@" -include "$case/case.h" "$(dirname "$0")/stage.c" -o "$work/stage"
    "$work/stage" >"$case/actual.dec"
done
acl-ref check "$work" "$work"
