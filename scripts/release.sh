#!/usr/bin/env bash
# Builds release archives and SHA256SUMS from the commit that is checked out.
#
#   scripts/release.sh [-o FOLDER] [OS/ARCH...]
#
# The same commit, tags and version of Go give the same bytes on any machine.
set -euo pipefail

out=dist
if [ "${1:-}" = -o ]; then
  out=${2:?-o needs a folder}
  shift 2
fi
[ $# -gt 0 ] || set -- {linux,darwin,windows}/{amd64,arm64}
mkdir -p "$out"
out=$(cd "$out" && pwd)

# A clone holds the commit and nothing else: no edit, stray file or converted line end.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git -c advice.detachedHead=false clone -q -c core.autocrlf=false "$(git -C "$(dirname "$0")" rev-parse --show-toplevel)" "$work/source"
cd "$work/source"
version=$(git describe --tags --match 'v*' --always --abbrev=12)
committed=$(git log -1 --format=%ct)

export CGO_ENABLED=0 GOFLAGS=-mod=readonly GOWORK=off GOEXPERIMENT='' GOAMD64=v1 GOARM64=v8.0
go build -o "$work/pack" ./scripts/pack

archives=()
for target in "$@"; do
  os=${target%/*} arch=${target#*/}
  name=weir_${version#v}_${os}_$arch
  mkdir -p "$work/$name"
  GOOS=$os GOARCH=$arch go build -trimpath -o "$work/$name/" \
    -ldflags "-s -w -X $(go list -m)/internal/version.release=$version" ./cmd/weir
  cp -R LICENSE README.md CHANGELOG.md deploy docs examples "$work/$name/"
  [ "$os" = windows ] && archive=$name.zip || archive=$name.tar.gz
  archives+=("$archive")
  "$work/pack" -time "$committed" "$work/$name" "$out/$archive" >>"$work/SHA256SUMS"
done
cp "$work/SHA256SUMS" "$out/"
printf '%s\n' "${archives[@]/#/$out/}" "$out/SHA256SUMS"
