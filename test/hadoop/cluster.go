// Package hadoop lays out a real HDFS cluster on loopback, for the server tests and the benchmark.
// It writes the files and returns the commands; the caller runs them, and so can kill each.
package hadoop

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Service is the name of a cluster with several NameNodes.
const Service = "pair"

// A Cluster is a folder with site files, and the ports of its servers.
type Cluster struct {
	Dir       string
	Site      map[string]string // what [Cluster.Format] writes into the site files
	NameNodes []NameNode
	// JavaOptions go to every command.
	JavaOptions []string

	jars      string
	dataNodes [][3]string
}

// A NameNode is where one listens, as host:port.
type NameNode struct{ RPC, Web string }

// New plans a cluster in dir, from the jars in the folder that test/servers/run installs into.
func New(servers, dir string, nameNodes, dataNodes int) (*Cluster, error) {
	addresses, err := freeAddresses(2*nameNodes + 3*dataNodes)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, jars: filepath.Join(servers, "hadoop", "*"), Site: map[string]string{
		"dfs.replication":       strconv.Itoa(dataNodes),
		"dfs.datanode.hostname": "localhost",
		"dfs.namenode.datanode.registration.ip-hostname-check": "false",
		// These make restarts and recoveries quick.
		"dfs.heartbeat.interval":                                       "200ms",
		"dfs.namenode.safemode.extension":                              "0",
		"dfs.datanode.xceiver.stop.timeout.millis":                     "1000",
		"ipc.client.connect.retry.interval":                            "100",
		"dfs.client.block.write.locateFollowingBlock.initial.delay.ms": "20",
		// A busy machine must not make a node look unfit.
		"dfs.namenode.redundancy.considerLoad": "false",
	}}
	for pair := range slices.Chunk(addresses[:2*nameNodes], 2) {
		c.NameNodes = append(c.NameNodes, NameNode{pair[0], pair[1]})
	}
	for three := range slices.Chunk(addresses[2*nameNodes:], 3) {
		c.dataNodes = append(c.dataNodes, [3]string(three))
	}
	c.nameTheNameNodes()
	return c, nil
}

func (c *Cluster) nameTheNameNodes() {
	suffix := func(int) string { return "" }
	c.Site["fs.defaultFS"] = "hdfs://" + c.NameNodes[0].RPC
	if len(c.NameNodes) > 1 {
		suffix = func(i int) string { return fmt.Sprintf(".%s.nn%d", Service, i) }
		maps.Copy(c.Site, map[string]string{
			"fs.defaultFS":                                  "hdfs://" + Service,
			"dfs.nameservices":                              Service,
			"dfs.ha.namenodes." + Service:                   "nn0,nn1",
			"dfs.namenode.shared.edits.dir":                 "file://" + filepath.Join(c.Dir, "edits"),
			"dfs.client.failover.proxy.provider." + Service: "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
		})
	}
	for i, n := range c.NameNodes {
		c.Site["dfs.namenode.rpc-address"+suffix(i)] = n.RPC
		c.Site["dfs.namenode.http-address"+suffix(i)] = n.Web
		c.Site["dfs.namenode.https-address"+suffix(i)] = n.Web // a cluster serves one of the two
	}
}

func freeAddresses(n int) (addresses []string, err error) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close() // not before all are chosen
		addresses = append(addresses, fmt.Sprint("localhost:", l.Addr().(*net.TCPAddr).Port))
	}
	return addresses, nil
}

// WriteSite writes properties into core-site.xml and hdfs-site.xml in dir, each where it belongs.
func WriteSite(dir string, properties map[string]string) (err error) {
	for file, isHDFS := range map[string]bool{"core-site.xml": false, "hdfs-site.xml": true} {
		var text strings.Builder
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			if strings.HasPrefix(name, "dfs.") == isHDFS {
				fmt.Fprintf(&text, "  <property><name>%s</name><value>%s</value></property>\n", name, properties[name])
			}
		}
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, file), []byte("<configuration>\n"+text.String()+"</configuration>\n"), 0o644))
	}
	return err
}

const logging = `log4j.rootLogger=WARN,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.target=System.err
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d{ABSOLUTE} %p %c{1}: %m%n
`

// Format writes the site files and makes an empty file system.
func (c *Cluster) Format() error {
	err := errors.Join(WriteSite(c.Dir, c.Site), os.WriteFile(filepath.Join(c.Dir, "log4j.properties"), []byte(logging), 0o644))
	for _, dir := range []string{"edits", "webapps/hdfs", "webapps/datanode", "webapps/static"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(c.Dir, dir), 0o755))
	}
	if err != nil {
		return err
	}
	if text, err := c.NameNode(0, "-format", "-force").CombinedOutput(); err != nil {
		return fmt.Errorf("formatting HDFS: %w\n%s", err, text)
	}
	for i := 1; i < len(c.NameNodes); i++ {
		err = errors.Join(err, os.CopyFS(c.home("nn", i), os.DirFS(c.home("nn", 0))))
	}
	return err
}

func (c *Cluster) home(kind string, i int) string {
	return filepath.Join(c.Dir, kind+strconv.Itoa(i))
}

// NameNode returns the command for one.
func (c *Cluster) NameNode(i int, args ...string) *exec.Cmd {
	settings := []string{"-Ddfs.namenode.name.dir=file://" + c.home("nn", i)}
	if len(c.NameNodes) > 1 {
		settings = append(settings, fmt.Sprint("-Ddfs.ha.namenode.id=nn", i))
	}
	return c.Java(slices.Concat([]string{"org.apache.hadoop.hdfs.server.namenode.NameNode"}, settings, args)...)
}

// DataNode returns the command for one.
func (c *Cluster) DataNode(i int) *exec.Cmd {
	at := c.dataNodes[i]
	return c.Java("org.apache.hadoop.hdfs.server.datanode.DataNode", "-Ddfs.datanode.data.dir=file://"+c.home("dn", i),
		"-Ddfs.datanode.address="+at[0], "-Ddfs.datanode.ipc.address="+at[1], "-Ddfs.datanode.http.address="+at[2], "-Ddfs.datanode.https.address="+at[2])
}

// ClassPath returns Hadoop's jars and the site files.
func (c *Cluster) ClassPath() string { return c.Dir + ":" + c.jars }

// Java returns a command for a small JVM that has those.
func (c *Cluster) Java(args ...string) *exec.Cmd {
	return exec.Command("java", slices.Concat([]string{
		"-Xmx300m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xshare:auto", "-Dfile.encoding=UTF-8", "-Djava.net.preferIPv4Stack=true",
		"-Djava.io.tmpdir=" + c.Dir, "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", c.ClassPath(),
	}, c.JavaOptions, args)...)
}
