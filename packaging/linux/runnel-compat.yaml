# The optional package with other collectors' names, for nfpm. packaging/build fills in the variables.
name: runnel-compat
version: "${VERSION}"
release: "${REVISION}"
arch: all
section: admin
maintainer: The runnel maintainers <runnel@localhost>
homepage: https://github.com/runnel-log/runnel
description: |
  runnel under the names of Fluentd, td-agent and Flume
  Adds the commands fluentd, td-agent, fluent-cat, flume-ng, fluent-gem and
  td-agent-gem, and the service td-agent, so that existing scripts run.
conflicts: [td-agent, fluent-package]
overrides:
  deb:
    depends: ["runnel (= ${VERSION}-${REVISION})"]
    provides: [td-agent]
    replaces: [td-agent, fluent-package]
  rpm:
    depends: ["runnel = ${VERSION}-${REVISION}"]
scripts:
  postinstall: "${STAGE}/td-agent.postinstall"
  preremove: "${STAGE}/td-agent.preremove"
  postremove: "${STAGE}/td-agent.postremove"
contents:
  - {dst: /usr/sbin/fluentd, src: ../bin/runnel, type: symlink}
  - {dst: /usr/sbin/fluent-gem, src: ../bin/runnel, type: symlink}
  - {dst: /usr/sbin/td-agent, src: ../bin/runnel, type: symlink}
  - {dst: /usr/sbin/td-agent-gem, src: ../bin/runnel, type: symlink}
  - {dst: /usr/bin/fluent-cat, src: ./runnel, type: symlink}
  - {dst: /usr/bin/flume-ng, src: ./runnel, type: symlink}
  - {dst: /etc/init.d/td-agent, src: "${STAGE}/td-agent.init", file_info: {mode: 0755}}
  - {dst: /usr/lib/systemd/system/td-agent.service, src: "${LINUX}/td-agent.service", file_info: {mode: 0644}}
  # It is copied to /etc/td-agent only if td-agent has left no configuration there.
  - {dst: /usr/share/td-agent/td-agent.conf, src: "${LINUX}/fluent.conf", file_info: {mode: 0644}}
