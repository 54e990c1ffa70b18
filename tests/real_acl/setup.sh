#!/usr/bin/env bash
# Unpacks Debian 13's build of Arm Compute Library 24.11 into a cache folder and links the runner against it twice:
# for AArch64 Neon (run by QEMU) and for OpenCL (run by PoCL). Needs Debian 12 on x86-64, as root.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=${REAL_ACL_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/acl-ref/real-acl}
suite=trixie

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    qemu-user g++ g++-aarch64-linux-gnu pocl-opencl-icd ocl-icd-opencl-dev >/dev/null

# A package list of its own, on the mirror already configured, keeps the system's lists as they are.
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | sed -n 1p)
mkdir -p "$cache/lists/partial"
cd "$cache"
echo "deb $mirror $suite main" >sources.list
apt=(apt-get -qq -oDir::Etc::SourceList="$cache/sources.list" -oDir::Etc::SourceParts=/dev/null
    -oDir::State::Lists="$cache/lists" -oDir::State::Status=/dev/null -oDir::Cache::pkgcache=
    -oDir::Cache::srcpkgcache= "-oAPT::Architectures=amd64,arm64" -oAPT::Sandbox::User=root)
"${apt[@]}" update

build() { # target, Debian architecture, GNU triplet, compiler flags...
    local target=$1 arch=$2 triplet=$3
    shift 3
    mkdir -p "$target"
    if [[ ! -e $target/unpacked ]]; then
        for package in libarm-compute43 libarm-compute-dev libc6 libstdc++6 libgcc-s1; do
            "${apt[@]}" download "$package:$arch"
            dpkg -x "${package}"_*_"$arch".deb "$target"
            rm "${package}"_*_"$arch".deb
        done
        touch "$target/unpacked"
    fi
    "$triplet-g++" -std=c++17 -O1 -w "$@" "$here/runner.cpp" -o "$target/runner" -I"$target/usr/include/$triplet" \
        "$target/usr/lib/$triplet/libarm_compute.so" -Wl,--allow-shlib-undefined
}
build neon arm64 aarch64-linux-gnu
build opencl amd64 x86_64-linux-gnu -DOPENCL -DARM_COMPUTE_CL -DCL_TARGET_OPENCL_VERSION=300
echo "ready in $cache"
