# shellcheck shell=bash
debian chromium chromium
debian prometheus prometheus
