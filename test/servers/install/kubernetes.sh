# shellcheck shell=bash
conda kubernetes kubernetes-server=1.34 etcd
debian journalctl systemd
debian '/lib/systemd/systemd-journal-remote' systemd-journal-remote
debian xz xz-utils
# The DaemonSets send to these.
for needs in test/servers/install/{opensearch,kafka}.sh; do
	# shellcheck source=/dev/null
	source "$needs"
done
