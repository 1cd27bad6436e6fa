# shellcheck shell=bash
debian xz xz-utils
debian lzop lzop
debian zstd zstd
conda seaweedfs seaweedfs=4.18
