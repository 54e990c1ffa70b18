#!/usr/bin/env bash
# Unpacks an AArch64 Python with NumPy and ONNX Runtime into a cache folder, for QEMU to run.
# Needs Debian 12 on x86-64, as root, and pip. ONNX Runtime for x86-64 comes with the "peers" extra instead.
set -euo pipefail
root=${REAL_ONNXRUNTIME_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/acl-ref/real-onnxruntime}
if [[ -e $root/unpacked ]]; then
    echo "ready in $root"
    exit
fi
mkdir -p "$root/lists/partial" "$root/proc"
cd "$root"

command -v qemu-aarch64 >/dev/null || {
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends qemu-user >/dev/null
}

# Package lists of its own, for another architecture, keep the system's lists as they are.
apt=(apt-get -qq -oDir::State::Lists="$root/lists" -oDir::State::Status=/dev/null -oDir::Cache::pkgcache=
    -oDir::Cache::srcpkgcache= -oAPT::Architectures=arm64 -oAPT::Architecture=arm64 -oAPT::Sandbox::User=root)
"${apt[@]}" update
for package in python3.11-minimal libpython3.11-minimal libpython3.11-stdlib libc6 libstdc++6 libgcc-s1 zlib1g \
    libexpat1 libffi8 libbz2-1.0 liblzma5; do
    "${apt[@]}" download "$package:arm64"
    dpkg -x "${package}"_*.deb .
    rm "${package}"_*.deb
done

python3 -m pip install -q --no-deps --only-binary :all: --platform manylinux_2_28_aarch64 --python-version 3.11 \
    --upgrade --target site-packages onnxruntime==1.32.0 "numpy>=2,<2.4"

# ONNX Runtime chooses its kernels from this file, and crashes on the host's. It describes a Neoverse N1.
for ((processor = 0; processor < $(nproc --all); processor++)); do
    cat <<END
processor	: $processor
Features	: fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp
CPU implementer	: 0x41
CPU architecture: 8
CPU variant	: 0x4
CPU part	: 0xd0c
CPU revision	: 1

END
done >proc/cpuinfo

touch unpacked
echo "ready in $root"
