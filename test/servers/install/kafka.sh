# shellcheck shell=bash
debian keytool default-jre-headless
debian krb5kdc krb5-kdc
debian kadmin.local krb5-admin-server
maven flume
maven kafka
cp test/servers/testdata/kafka/broker "$RUNNEL_SERVERS/kafka/"
