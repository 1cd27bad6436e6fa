# shellcheck shell=bash
# VictoriaLogs is in neither Debian nor conda-forge, so it is built from its Go module.
victorialogs=github.com/VictoriaMetrics/VictoriaLogs/app/victoria-logs@v1.52.5
mark=$RUNNEL_SERVERS/victorialogs/.installed
if [[ ! -f $mark || $(<"$mark") != "$victorialogs" ]]; then
	echo "installing $victorialogs" >&2
	CGO_ENABLED=0 GOBIN=$RUNNEL_SERVERS/victorialogs go install -ldflags='-s -w' "$victorialogs"
	echo "$victorialogs" >"$mark"
fi
