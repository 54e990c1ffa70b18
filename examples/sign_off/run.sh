#!/bin/sh
# Builds the library, and signs it off. Needs a C compiler, and acl_ref with the hypothesis extra.
set -eu
here=$(dirname "$0")
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
cc -std=c99 -O2 -Wall -shared -fPIC "$here/nn.c" -o "$build/nn.so"
python3 "$here/sign_off.py" "$build/nn.so"
