# shellcheck shell=bash
conda ruby ruby=3.4
PATH=$RUNNEL_SERVERS/ruby/bin:$PATH
