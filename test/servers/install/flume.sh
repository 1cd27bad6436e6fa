# shellcheck shell=bash
maven flume
maven hadoop # for its HDFS sink
