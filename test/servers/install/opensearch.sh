# shellcheck shell=bash
debian nginx nginx-light
debian logrotate logrotate
conda opensearch-2 opensearch=2.19 openjdk=21
conda opensearch-3 opensearch=3.5 openjdk=21
