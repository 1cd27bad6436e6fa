package hdfs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func siteOf(t testing.TB, files map[string]string) (Site, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return LoadSite(dir)
}

const coreSite = "\ufeff<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?>\r\n<?xml-stylesheet href=\"c.xsl\"?>\r\n" + `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
	<!-- a comment -->
	<property><name> fs.defaultFS </name><value>
		hdfs://${service}
	</value><final>true</final></property>
	<xi:include href="more.xml"/>
	<xi:include href="absent.xml"><xi:fallback/></xi:include>
</configuration>`

func TestLocations(t *testing.T) {
	t.Setenv("SECOND", "b.example")
	site, err := siteOf(t, map[string]string{
		"core-site.xml": coreSite,
		"more.xml":      `<configuration><property name="service" value="pair"/></configuration>`,
		"hdfs-site.xml": `<configuration>
			<property><name>dfs.ha.namenodes.pair</name><value>one, two</value></property>
			<property><name>dfs.namenode.rpc-address.pair.one</name><value>${env.UNSET_HERE:-a.example}:9000</value></property>
			<property><name>dfs.namenode.rpc-address.pair.two</name><value>${env.SECOND}</value></property>
			<property><name>dfs.namenode.rpc-address.lone</name><value>c.example:1</value></property>
		</configuration>`,
	})
	if err != nil {
		t.Fatal(err)
	}
	for uri, want := range map[string]string{
		"/logs/%Y":             "a.example:9000 b.example:8020 /logs/%Y",
		"logs/%H:%M":           "a.example:9000 b.example:8020 logs/%H:%M",
		"hdfs:///logs":         "a.example:9000 b.example:8020 /logs",
		"HDFS://pair":          "a.example:9000 b.example:8020 /",
		"hdfs://lone/logs":     "c.example:1 /logs",
		"hdfs://[::1]/logs":    "[::1]:8020 /logs",
		"hdfs://host:9000/a/b": "host:9000 /a/b",
		"hdfs://%{host}/logs":  "the server must be the same",
		"s3a://bucket/logs":    "cannot write to s3a://",
	} {
		at := site.Locate(uri)
		addresses, err := site.NameNodes(at)
		if got := strings.Join(append(addresses, at.Path), " "); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v; want %q", uri, got, err, want)
		}
	}
	if at := (Site{"fs.default.name": "old:9000"}).Locate("/logs"); at != (Location{"hdfs", "old:9000", "/logs"}) {
		t.Errorf("a default without a scheme gives %+v", at)
	}
}

func TestBadSiteFilesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"<configuration>\n<property>":                                    "core-site.xml: XML syntax error on line 2",
		`<configuration><include href="core-site.xml"/></configuration>`: "nested more than",
		`<configuration><include href="absent.xml"/></configuration>`:    "absent.xml",
	} {
		if _, err := siteOf(t, map[string]string{"core-site.xml": text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestCheckPath(t *testing.T) {
	for path, good := range map[string]bool{
		"/a//b c/dt=1/é..x": true, "/a/../b": false, "/a/.": false, "/.reserved/raw/a": false, "/a/12:00": false,
		"/a\nb": false, "/a\xff": false, "/" + strings.Repeat("n", 256): false, strings.Repeat("/a", 1001): false,
	} {
		if err := CheckPath(path); good != (err == nil) || !good && !errors.Is(err, ErrBadName) {
			t.Errorf("%.40q: %v", path, err)
		}
	}
}

func FuzzSite(f *testing.F) {
	f.Add("${a}${a}", "hdfs://${b}/x", "128m")
	f.Add("${env.:-${", "://", "mk")
	f.Fuzz(func(t *testing.T, a, uri, size string) {
		site := Site{"a": a, "b": "${a}", "fs.defaultFS": uri, "size": size}
		if addresses, err := site.NameNodes(site.Locate(uri)); err == nil && len(addresses) == 0 || site.size("size") < 0 {
			t.Fatal("there is no address and no error, or a size is negative")
		}
	})
}
