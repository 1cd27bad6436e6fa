# shellcheck shell=bash
debian systemd-analyze systemd
debian useradd passwd
debian man man-db
go -C packaging/release tool -n release >/dev/null # builds it, with nfpm
