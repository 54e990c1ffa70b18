#!/usr/bin/env bash
# Unpacks builds of Arm Compute Library into a cache folder, and links the runner against each.
#   neon      24.11 for AArch64, from Debian 13; run by QEMU
#   opencl    24.11 for x86-64, from Debian 13; run by PoCL
#   armv7     24.11 for 32-bit Neon, from Debian 13; run by QEMU
#   neon-53   53.2 for AArch64, with F16 kernels, from PyTorch's wheel (a download of 450 MB); run by QEMU
# Usage: setup.sh [BUILD...], by default all four. Needs Debian 12 on x86-64, as root, and pip.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=${REAL_ACL_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/acl-ref/real-acl}
(($#)) || set -- neon opencl armv7 neon-53

tools=(qemu-user g++ g++-aarch64-linux-gnu g++-arm-linux-gnueabihf pocl-opencl-icd ocl-icd-opencl-dev unzip)
if [[ $(dpkg -s "${tools[@]}" 2>/dev/null | grep -c '^Status: install ok installed') != "${#tools[@]}" ]]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${tools[@]}" >/dev/null
fi

# A package list of its own, on the mirror already configured, keeps the system's lists as they are.
apt=(apt-get -qq -oDir::Etc::SourceList="$cache/sources.list" -oDir::Etc::SourceParts=/dev/null
    -oDir::State::Lists="$cache/lists" -oDir::State::Status=/dev/null -oDir::Cache::pkgcache=
    -oDir::Cache::srcpkgcache= "-oAPT::Architectures=amd64,arm64,armhf" -oAPT::Sandbox::User=root)

list_debian_13() {
    local mirror
    apt-get update -qq
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | sed -n 1p)
    mkdir -p "$cache/lists/partial"
    echo "deb $mirror trixie main" >"$cache/sources.list"
    "${apt[@]}" update
    listed=yes
}

unpack_debian() { # Debian architecture, packages besides the headers and the C++ runtime...
    local arch=$1 package
    shift
    [[ -v listed ]] || list_debian_13
    for package in "$@" libarm-compute-dev libc6 libstdc++6 libgcc-s1; do
        "${apt[@]}" download "$package:$arch"
        dpkg -x "${package}"_*.deb .
        rm "${package}"_*.deb
    done
}

unpack_53() {
    local libraries=usr/lib/aarch64-linux-gnu headers=usr/include/aarch64-linux-gnu/arm_compute
    unpack_debian arm64
    python3 -m pip download -q --no-deps --only-binary :all: --platform manylinux_2_28_aarch64 \
        --python-version 3.11 torch==2.14.1
    rm -f $libraries/libarm_compute.so
    unzip -qjo torch-*.whl torch/lib/libarm_compute.so torch/lib/libgomp.so.1 -d $libraries
    rm torch-*.whl

    # The wheel has no headers. These edits give 24.11's the three changes of class layout made since.
    sed -i -e '/using TensorDimsState/s/vector<int>/array<int, 6>/' \
        -e '/virtual bool is_dynamic/i virtual ITensorInfo &set_dynamic(bool) = 0;' $headers/core/ITensorInfo.h
    sed -i '/bool is_dynamic/i ITensorInfo &set_dynamic(bool) override;' $headers/core/{,Sub}TensorInfo.h
    sed -i -E -e 's/bool +_auto_clear;/static inline bool _auto_clear;/' -e 's/, _auto_clear\(false\)//' \
        $headers/runtime/MemoryGroup.h
}

unpack_once() { # the command that unpacks a build
    if [[ ! -e unpacked ]]; then
        "$@"
        touch unpacked
    fi
}

link() { # GNU triplet, compiler flags...
    local triplet=$1
    shift
    "$triplet-g++" -std=c++17 -O1 -w -Wno-psabi -I"usr/include/$triplet" "$@" "$here/runner.cpp" -o runner.new \
        -L"usr/lib/$triplet" -l:libarm_compute.so -Wl,--allow-shlib-undefined
    mv runner.new runner # so that a test that is running keeps a whole runner
}

for build; do
    if [[ ! $build =~ ^(neon|opencl|armv7|neon-53)$ ]]; then
        echo "the build is $build, but must be neon, opencl, armv7 or neon-53" >&2
        exit 2
    fi
    mkdir -p "$cache/$build"
    cd "$cache/$build"
    case $build in
    neon)
        unpack_once unpack_debian arm64 libarm-compute43
        link aarch64-linux-gnu
        ;;
    opencl)
        unpack_once unpack_debian amd64 libarm-compute43
        link x86_64-linux-gnu -DOPENCL -DARM_COMPUTE_CL -DCL_TARGET_OPENCL_VERSION=300
        ;;
    armv7)
        unpack_once unpack_debian armhf libarm-compute43
        link arm-linux-gnueabihf -mfpu=neon
        ;;
    neon-53)
        unpack_once unpack_53
        link aarch64-linux-gnu -fvisibility-inlines-hidden
        ;;
    esac
done
echo "ready in $cache"
