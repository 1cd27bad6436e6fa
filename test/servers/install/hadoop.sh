# shellcheck shell=bash
debian javac default-jdk-headless
debian krb5kdc krb5-kdc
debian kadmin.local krb5-admin-server
debian kinit krb5-user
debian openssl openssl
debian lzop lzop
maven hadoop
maven flume
