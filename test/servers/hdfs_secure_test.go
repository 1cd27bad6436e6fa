//go:build servers && linux

package servers

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/runnel-log/runnel/test/hadoop"
)

// startKDC runs MIT's KDC for the realm RUNNEL.TEST, and leaves in dir a krb5.conf and a keytab for each list of principals.
func startKDC(t testing.TB, dir string, keytabs map[string][]string) {
	t.Helper()
	port := freePort(t)
	conf := writeFile(t, dir, "krb5.conf", fmt.Sprintf(`[libdefaults]
default_realm = RUNNEL.TEST
dns_lookup_kdc = false
dns_lookup_realm = false
udp_preference_limit = 1
[realms]
RUNNEL.TEST = {
  kdc = 127.0.0.1:%d
  database_name = %s/principals
  key_stash_file = %[2]s/stash
}
[kdcdefaults]
kdc_listen = 127.0.0.1:%[1]d
kdc_tcp_listen = 127.0.0.1:%[1]d
`, port, dir))
	t.Setenv("KRB5_CONFIG", conf)
	t.Setenv("KRB5_KDC_PROFILE", conf)
	output(t, exec.Command("kdb5_util", "create", "-s", "-P", "for tests only"))
	for name, principals := range keytabs {
		for _, principal := range principals {
			output(t, exec.Command("kadmin.local", "addprinc", "-randkey", "+requires_preauth", principal))
			output(t, exec.Command("kadmin.local", "ktadd", "-k", filepath.Join(dir, name), principal))
		}
	}
	start(t, exec.Command("krb5kdc", "-n")).awaitPort(t, port)
}

// startSecureHDFS runs two NameNodes that admit only Kerberos and HTTPS, and offer every protection of the wire.
func startSecureHDFS(t *testing.T) (h *hdfsCluster, file func(name string) string) {
	h = planHDFS(t, 2, 1)
	file = func(name string) string { return filepath.Join(h.Dir, name) }
	startKDC(t, h.Dir, map[string][]string{"hdfs.keytab": {"hdfs/localhost", "HTTP/localhost"}, "collector.keytab": {"collector"}})
	output(t, exec.Command("kinit", "-c", file("hdfs.tickets"), "-kt", file("hdfs.keytab"), "hdfs/localhost"))
	output(t, exec.Command("kinit", "-c", file("collector.tickets"), "-kt", file("collector.keytab"), "collector"))
	output(t, exec.Command("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost", "-keyout", file("key.pem"), "-out", file("cert.pem")))
	output(t, exec.Command("openssl", "pkcs12", "-export", "-inkey", file("key.pem"), "-in", file("cert.pem"), "-passout", "pass:testing", "-out", file("keys.p12")))
	writeFile(t, h.Dir, "ssl-server.xml", `<configuration>
<property name="ssl.server.keystore.location" value="`+file("keys.p12")+`"/>
<property name="ssl.server.keystore.type" value="pkcs12"/>
<property name="ssl.server.keystore.password" value="testing"/>
<property name="ssl.server.keystore.keypassword" value="testing"/>
</configuration>`)
	maps.Copy(h.Site, map[string]string{
		"hadoop.security.authentication":                "kerberos",
		"hadoop.rpc.protection":                         "privacy,integrity,authentication",
		"hadoop.proxyuser.collector.hosts":              "*",
		"hadoop.proxyuser.collector.users":              "alice",
		"hadoop.http.filter.initializers":               "org.apache.hadoop.security.AuthenticationFilterInitializer",
		"hadoop.http.authentication.type":               "kerberos",
		"hadoop.http.authentication.kerberos.keytab":    file("hdfs.keytab"),
		"hadoop.http.authentication.kerberos.principal": "HTTP/localhost@RUNNEL.TEST",
		"dfs.block.access.token.enable":                 "true",
		"dfs.data.transfer.protection":                  "privacy,integrity,authentication",
		"dfs.encrypt.data.transfer.cipher.suites":       "AES/CTR/NoPadding",
		"dfs.http.policy":                               "HTTPS_ONLY",
		"dfs.permissions.superusergroup":                "none",
		"dfs.ha.tail-edits.period":                      "1",
		"dfs.web.authentication.kerberos.principal":     "HTTP/localhost@RUNNEL.TEST",
		"dfs.web.authentication.kerberos.keytab":        file("hdfs.keytab"),
	})
	for _, server := range []string{"namenode", "datanode"} {
		h.Site["dfs."+server+".kerberos.principal"], h.Site["dfs."+server+".keytab.file"] = "hdfs/_HOST@RUNNEL.TEST", file("hdfs.keytab")
	}
	h.JavaOptions, h.env = []string{"-Djava.security.krb5.conf=" + file("krb5.conf")}, []string{"KRB5CCNAME=" + file("hdfs.tickets")}
	h.start(t)
	h.do(t, "dfs", "-chmod", "777", "/")
	return h, file
}

// TestSecureHDFS writes to a name service with Kerberos in every way, and kills the active NameNode meanwhile.
func TestSecureHDFS(t *testing.T) {
	h, file := startSecureHDFS(t)
	t.Setenv("KRB5CCNAME", file("collector.tickets"))
	owners := map[string]string{} // by folder
	root := func(name, owner string) string {
		owners["/"+name] = owner
		return "/" + name
	}

	keytab := " hdfs.kerberosPrincipal=collector@RUNNEL.TEST hdfs.kerberosKeytab=" + file("collector.keytab")
	sink := "hdfs.fileType=DataStream hdfs.idleTimeout=1 hdfs.path=hdfs://" + hadoop.Service
	sinks := []string{sink + root("tickets", "collector"), sink + root("proxied", "alice") + keytab + " hdfs.proxyUser=alice"}
	for _, protection := range []string{"authentication", "integrity", "privacy"} {
		conf, site := t.TempDir(), maps.Clone(h.Site)
		site["hadoop.rpc.protection"], site["dfs.data.transfer.protection"] = protection, protection
		must(t, hadoop.WriteSite(conf, site))
		sinks = append(sinks, sink+root(protection, "collector")+keytab+" hdfs.confDir="+conf)
	}
	web := fmt.Sprintf("@type webhdfs; namenode %s; standby_namenode %s; ssl true; ssl_verify_mode peer; ssl_ca_file %s; kerberos true", h.NameNodes[1].Web, h.NameNodes[0].Web, file("cert.pem"))
	stores := []string{
		"@type hdfs; conf_dir " + h.Dir + "; kerberos_keytab " + file("collector.keytab") + "; path " + root("output", "collector") + "/log",
		web + "; path " + root("web", "collector") + "/log",
		web + "; kerberos_keytab " + file("collector.keytab") + "; renew_kerberos_delegation_token true; username collector; path " + root("token", "collector") + "/log",
	}

	dir := h.agentDir(t)
	must(t, extendLog(dir, hdfsLines(0, 5000)))
	startRunnelAsFlume(t, dir, hdfsAgent(dir, sinks...))
	runnel := startRunnel(t, hdfsFluentConf(dir, stores...))
	for root := range owners {
		h.awaitLines(t, root, 5000, true)
	}

	// The sinks have files open when the NameNode dies, and none is active when more lines come.
	must(t, extendLog(dir, hdfsLines(5000, 5001)))
	for _, root := range []string{"/output", "/web", "/token"} {
		h.awaitLines(t, root, 5001, true)
	}
	h.nameNodes[0].kill()
	must(t, extendLog(dir, hdfsLines(5001, 6000)))
	runnel.awaitLog(t, "StandbyException")
	h.activate(t, 1)
	for root, owner := range owners {
		for _, f := range h.awaitLines(t, root, 6000, true) {
			if f.owner != owner {
				t.Errorf("got %+v, want a file of %s", f, owner)
			}
		}
	}

	t.Run("without a login", func(t *testing.T) {
		dir := t.TempDir()
		must(t, extendLog(dir, "line\n"))
		agent := startRunnelAsFlume(t, dir, hdfsAgent(dir, "hdfs.path=hdfs://"+h.NameNodes[1].RPC+"/refused"))
		(&collector{process: agent}).awaitLog(t, "SIMPLE authentication is not enabled")
	})
}
