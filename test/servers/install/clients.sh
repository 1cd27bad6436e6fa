# shellcheck shell=bash
debian curl curl
debian openssl openssl
debian logger bsdutils
debian rsyslogd rsyslog
debian '/usr/lib/*/rsyslog/lmnsd_gtls.so' rsyslog-gnutls
debian pip3 python3-pip
debian npm npm
debian javac default-jdk-headless
debian mvn maven

# client FOLDER COMMAND... runs the command that installs a fluent logger there, unless it has been run.
client() {
	local mark=$RUNNEL_SERVERS/loggers/$1/.installed
	shift
	[[ -f $mark && $(<"$mark") == "$*" ]] && return
	echo "installing: $*" >&2
	"$@"
	echo "$*" >"$mark"
}

loggers=$RUNNEL_SERVERS/loggers
client python pip3 install --quiet --upgrade --target "$loggers/python" fluent-logger==0.11.1
client node npm install --silent --ignore-scripts --prefix "$loggers/node" @fluent-org/logger@1.0.10
client java mvn --quiet --batch-mode --file test/servers/testdata/loggers/java dependency:copy-dependencies -DoutputDirectory="$loggers/java"
