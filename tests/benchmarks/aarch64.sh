#!/usr/bin/env bash
# Installs the wheel for aarch64, replays conversations with it under qemu-user, and compares the replies with this
# machine's. Needs Debian 12 or later with qemu-user, micromamba, and rowtalk installed. It needs no root, and downloads
# Debian's arm64 C library, conda-forge's aarch64 Python and the aarch64 wheels.
#
#     tests/benchmarks/aarch64.sh [DIRECTORY with CSV files and conversations.jsonl] [replay options]
set -euo pipefail
project=$(realpath "$(dirname "$0")/../..")
conversations=${1:-$project/tests/conversations/dev}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

mkdir -p "$work"/apt/{lists,archives}/partial "$root/proc"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$work/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$work/apt")
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends libstdc++6
for package in "$work"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
[[ -e $root/lib ]] || ln -s usr/lib "$root/lib"
# onnxruntime reads this at import, and crashes on an x86 one.
printf 'processor\t: 0\nFeatures\t: fp asimd crc32\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd08\n\n' \
    >"$root/proc/cpuinfo"
version=$(<"$project/.python-version")
micromamba create --quiet --yes --no-pyc --platform linux-aarch64 --channel conda-forge --prefix "$work/python" \
    "python=$version"
arm_python=(qemu-aarch64 -cpu cortex-a72 -L "$root" "$work/python/bin/python$version")

mkdir "$work/source"
cp -r "$project"/{cli_chat,export,kb_store,runtime,pyproject.toml,README.md} "$work/source"
pip wheel --quiet --no-deps --wheel-dir "$work" "$work/source"
pip install --quiet --no-warn-conflicts --target "$work/site" --only-binary :all: \
    --python-version "$version" \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 "$work"/rowtalk-*.whl

for table in "$conversations"/*.csv; do rowtalk kb import "$work/kb.db" "$table" >/dev/null; done
replay=(replay "$conversations/conversations.jsonl" --kb "$work/kb.db" --now 2027-03-01T07:00 --min passed=0 --jobs 1
    --show 0 "${@:2}")
rowtalk "${replay[@]}" --out "$work/host.jsonl" >/dev/null
PYTHONPATH=$work/site "${arm_python[@]}" "$work/site/bin/rowtalk" "${replay[@]}" --out "$work/arm.jsonl" >/dev/null
differing=$(diff "$work/host.jsonl" "$work/arm.jsonl" | grep -c '^<' || true)
echo "$differing of $(wc -l <"$work/host.jsonl") replies differ between $(uname -m) and aarch64"
((differing == 0))
