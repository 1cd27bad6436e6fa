# shellcheck shell=bash
maven flume
