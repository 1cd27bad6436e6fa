# shellcheck shell=bash
conda kubernetes kubernetes-server=1.34 etcd
debian journalctl systemd
debian '/lib/systemd/systemd-journal-remote' systemd-journal-remote
