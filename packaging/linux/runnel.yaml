# The runnel package, for nfpm. packaging/build fills in the variables.
name: runnel
version: "${VERSION}"
release: "${REVISION}"
arch: "${ARCH}"
section: admin
maintainer: The runnel maintainers <runnel@localhost>
homepage: https://github.com/runnel-log/runnel
description: |
  log collector that runs Fluentd and Flume configurations
  runnel is one static binary. It runs the configurations of Fluentd and
  td-agent, and the agent files of Apache Flume, unchanged.
recommends: [ca-certificates]
overrides:
  deb:
    depends: [passwd, util-linux]
  rpm:
    depends: [shadow-utils, util-linux]
scripts:
  postinstall: "${STAGE}/runnel.postinstall"
  preremove: "${STAGE}/runnel.preremove"
  postremove: "${STAGE}/runnel.postremove"
contents:
  - {dst: /usr/bin/runnel, src: "${BINARY}", file_info: {mode: 0755}}
  - {dst: /etc/runnel, type: dir}
  - {dst: /etc/runnel/conf.d, type: dir}
  - {dst: /etc/runnel/fluent.conf, src: "${LINUX}/fluent.conf", type: config|noreplace, file_info: {mode: 0644}}
  - {dst: /etc/init.d/runnel, src: "${STAGE}/runnel.init", file_info: {mode: 0755}}
  - {dst: /usr/lib/systemd/system/runnel.service, src: "${LINUX}/runnel.service", file_info: {mode: 0644}}
  - {dst: /usr/share/man/man1/runnel.1.gz, src: "${STAGE}/runnel.1.gz", file_info: {mode: 0644}}
