//go:build servers && linux

package servers

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// TestHDFS runs all that needs a plain cluster. The last tests kill its servers.
func TestHDFS(t *testing.T) {
	h := planHDFS(t, 1, 2)
	h.Site["dfs.blocksize"] = "1m"
	h.Site["hadoop.proxyuser.collector.hosts"], h.Site["hadoop.proxyuser.collector.users"] = "*", "alice"
	h.start(t)
	h.do(t, "dfs", "-chmod", "777", "/")
	t.Run("FirstAgent", h.testFirstAgent)
	t.Run("FilesAsFlumeWritesThem", h.testFilesAsFlumeWritesThem)
	t.Run("SiteFiles", h.testSiteFiles)
	t.Run("Client", h.testClient)
	t.Run("Outputs", h.testOutputs)
	t.Run("TornAppend", h.testTornAppend)
	t.Run("HeldLease", h.testHeldLease)
	t.Run("OwnFilesAreRecovered", h.testOwnFilesAreRecovered)
	t.Run("Kills", h.testKills)
}

// agentDir returns a folder for an agent, whose conf/ has the cluster's site files.
func (h *hdfsCluster) agentDir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.Symlink(h.Dir, filepath.Join(dir, "conf")))
	return dir
}

// hdfsAgent returns an agent that follows in.log in dir and gives every line to each sink. A sink is its keys, with blanks between them.
func hdfsAgent(dir string, sinks ...string) string {
	var text strings.Builder
	var channels, names string
	for i, keys := range sinks {
		channels, names = fmt.Sprint(channels, " c", i), fmt.Sprint(names, " k", i)
		fmt.Fprintf(&text, "a1.channels.c%d.type = memory\na1.channels.c%[1]d.capacity = 10000\na1.channels.c%[1]d.keep-alive = 1\n", i)
		for key := range strings.FieldsSeq(fmt.Sprintf("type=hdfs channel=c%d hdfs.rollInterval=0 hdfs.rollSize=0 hdfs.rollCount=0 %s", i, keys)) {
			fmt.Fprintf(&text, "a1.sinks.k%d.%s\n", i, key)
		}
	}
	return text.String() + fmt.Sprintf(`a1.sources = r1
a1.channels =%s
a1.sinks =%s
a1.sources.r1.type = TAILDIR
a1.sources.r1.channels =%[1]s
a1.sources.r1.filegroups = f1
a1.sources.r1.filegroups.f1 = %[3]s/in.log
a1.sources.r1.positionFile = %[3]s/positions.json
`, channels, names, dir)
}

// hdfsLines returns numbered lines of many lengths.
func hdfsLines(from, to int) string {
	var text strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&text, "line %07d 订单 %s.\n", n, strings.Repeat("x", n*n%199))
	}
	return text.String()
}

func extendLog(dir, text string) error {
	f, err := os.OpenFile(filepath.Join(dir, "in.log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

// testFirstAgent runs the agent that most users of Flume begin with, misspelt key and all.
func (h *hdfsCluster) testFirstAgent(t *testing.T) {
	host, err := os.Hostname()
	must(t, err)
	addresses, err := net.LookupHost(host)
	must(t, err)
	for _, channel := range []string{"memory", "file"} {
		t.Run(channel, func(t *testing.T) {
			dir, root := t.TempDir(), "/"+channel
			must(t, extendLog(dir, hdfsLines(0, 1)))
			began := time.Now()
			agent := startRunnelAsFlume(t, dir, fmt.Sprintf(`# 访问日志
a1.sources = r1
a1.sinks = k1
a1.channels = c1
a1.sources.r1.type = exec
a1.sources.r1.command = tail -F %s/in.log
a1.sources.r1.channels = c1
a1.sources.r1.interceptors = i1 i2
a1.sources.r1.interceptors.i1.type = host
a1.sources.r1.interceptors.i1.hostHeader = hostname
a1.sources.r1.interceptors.i1.userIP = true
a1.sources.r1.interceptors.i2.type = timestamp
a1.channels.c1.type = %s
a1.channels.c1.capacity = 5000
a1.channels.c1.transactionCapacity = 500
a1.channels.c1.keep-alive = 120
a1.sinks.k1.type = hdfs
a1.sinks.k1.channel = c1
a1.sinks.k1.hdfs.path = hdfs://%s%s/%%{hostname}/%%y-%%m-%%d/%%H-%%M
a1.sinks.k1.hdfs.filePrefix = access_log
a1.sinks.k1.hdfs.fileType = DataStream
a1.sinks.k1.hdfs.writeFormat = Text
a1.sinks.k1.hdfs.rollSize = 10240
a1.sinks.k1.hdfs.rollCount = 1000
a1.sinks.k1.hdfs.rollInterval = 1
a1.sinks.k1.hdfs.round = true
a1.sinks.k1.hdfs.roundValue = 10
a1.sinks.k1.hdfs.roundUnit = minute
`, dir, channel, h.NameNodes[0].RPC, root))
			h.awaitText(t, root, hdfsLines(0, 1)) // the timer has closed it, and tail is following
			must(t, extendLog(dir, hdfsLines(1, 500)))
			files := h.awaitText(t, root, hdfsLines(0, 500))
			if len(files) < 6 {
				t.Errorf("60 KB lie in %d files, though they roll at 10 KB", len(files))
			}
			for _, f := range files {
				m := regexp.MustCompile(`^` + root + `/([^/]+)/(\d\d-\d\d-\d\d/\d\d-\d0)/access_log\.(\d{13})$`).FindStringSubmatch(f.path)
				if m == nil || !slices.Contains(addresses, m[1]) {
					t.Fatalf("%s is not a name that Flume would give on %v", f.path, addresses)
				}
				slot, _ := time.Parse("06-01-02/15-04", m[2])
				number, _ := strconv.ParseInt(m[3], 10, 64)
				if slot.Before(began.Truncate(10*time.Minute)) || slot.After(time.Now()) || number < began.UnixMilli() || number > time.Now().UnixMilli()+10 {
					t.Errorf("%s does not bear the time since %v", f.path, began)
				}
			}
			agent.stop(t)
			if !strings.Contains(agent.log(), "useIP") {
				t.Error("the misspelt key has no warning that names the right one")
			}
		})
	}
}

// testFilesAsFlumeWritesThem gives the same lines to runnel and to Flume, and compares names and contents.
func (h *hdfsCluster) testFilesAsFlumeWritesThem(t *testing.T) {
	sinks := []string{
		"hdfs.fileType=DataStream hdfs.rollSize=9000 hdfs.fileSuffix=.log hdfs.inUsePrefix=_",
		"hdfs.fileType=datastream hdfs.rollCount=70 serializer=header_and_text hdfs.filePrefix=%y%n%e-%k%l%p-%a%b-%j%z-%s%F hdfs.timeZone=Asia/Kolkata hdfs.round=true hdfs.roundUnit=hour hdfs.roundValue=5",
		"hdfs.fileType=DataStream serializer=avro_event serializer.compressionCodec=deflate hdfs.fileSuffix=.avro",
		"hdfs.rollCount=150",
		"hdfs.writeFormat=Text",
	}
	for _, codec := range []string{"gzip", "bzip2", "default", "snappy", "lz4"} {
		sinks = append(sinks, "hdfs.fileType=CompressedStream hdfs.codeC="+codec, "hdfs.writeFormat=Text hdfs.codeC="+codec)
	}
	// A line's first words are its headers. With one file open at a time, the last line closes the others.
	const headers = `a1.sources.r1.interceptors = i1
a1.sources.r1.interceptors.i1.type = regex_extractor
a1.sources.r1.interceptors.i1.regex = ^(\\w+) (\\d+)
a1.sources.r1.interceptors.i1.serializers = s1 s2
a1.sources.r1.interceptors.i1.serializers.s1.name = part
a1.sources.r1.interceptors.i1.serializers.s2.name = timestamp
`
	var input strings.Builder
	for n := range 200 {
		fmt.Fprintf(&input, "lines %d %s", 1709993000000+n*100_000, hdfsLines(n, n+1))
	}
	fmt.Fprintf(&input, "lines 1710013000000 %s\nend 1710013000000\n", strings.Repeat("a long line ", 30_000)) // more than one block of any codec

	config := func(dir, who string) string {
		must(t, extendLog(dir, input.String()))
		var keys []string
		for i, sink := range sinks {
			keys = append(keys, fmt.Sprintf("%s hdfs.maxOpenFiles=1 hdfs.path=hdfs://%s/%s/%%{part}/%d/%%Y-%%m-%%d", sink, h.NameNodes[0].RPC, who, i))
		}
		return hdfsAgent(dir, keys...) + headers
	}
	ours, theirs := t.TempDir(), t.TempDir()
	startRunnelAsFlume(t, ours, config(ours, "runnel"))
	startFlume(t, theirs, config(theirs, "flume"), "FLUME_CLASSPATH="+h.ClassPath())

	read := func(who string) (names, texts []string) {
		var files []hdfsFile
		eventually(t, func() (err error) {
			if ends, err := h.list("/" + who + "/end"); len(ends) < len(sinks) {
				return errors.Join(err, fmt.Errorf("%d sinks of %s have come to the end", len(ends), who))
			}
			files, texts, err = h.settled("/" + who + "/lines")
			return err
		})
		return renumbered(files, "/"+who), texts
	}
	names, texts := read("runnel")
	wantNames, wantTexts := read("flume")
	if !slices.Equal(names, wantNames) || len(names) <= len(sinks) {
		t.Fatalf("the files are\n%s\nand Flume's\n%s", strings.Join(names, "\n"), strings.Join(wantNames, "\n"))
	}
	for i, name := range names {
		if texts[i] != wantTexts[i] || texts[i] == "" {
			t.Errorf("%s holds %d bytes, %.200q, and Flume's %d, %.200q", name, len(texts[i]), texts[i], len(wantTexts[i]), wantTexts[i])
		}
	}
}

// renumbered returns the paths below root, with each file's number counted from the first of its series.
func renumbered(files []hdfsFile, root string) (names []string) {
	first := map[string]int{}
	for _, f := range files {
		m := regexp.MustCompile(`^` + root + `(.*\.)(\d{13})(.*)$`).FindStringSubmatch(f.path)
		if m == nil {
			names = append(names, f.path)
			continue
		}
		n, _ := strconv.Atoi(m[2])
		if first[m[1]] == 0 {
			first[m[1]] = n
		}
		names = append(names, fmt.Sprint(m[1], n-first[m[1]], m[3]))
	}
	return names
}

// testSiteFiles writes files of several blocks, to paths that depend on the site files and the user.
func (h *hdfsCluster) testSiteFiles(t *testing.T) {
	dir, lines := h.agentDir(t), hdfsLines(0, 30_000)
	must(t, extendLog(dir, lines))
	const stream = " hdfs.fileType=DataStream hdfs.idleTimeout=1"
	h.do(t, "dfs", "-mkdir", "/user")
	h.do(t, "dfs", "-chmod", "777", "/user")
	startRunnelAsFlume(t, dir, hdfsAgent(dir, "hdfs.path=/bare"+stream, "hdfs.path=hdfs:///hostless"+stream, "hdfs.path=relative hdfs.proxyUser=alice"+stream,
		"hdfs.path=file://"+dir+"/local hdfs.writeFormat=Text hdfs.codeC=snappy hdfs.useLocalTimeStamp=true hdfs.rollCount=29999"), "HADOOP_USER_NAME=collector")
	for root, owner := range map[string]string{"/bare": "collector", "/hostless": "collector", "/user/alice/relative": "alice"} {
		if f := h.awaitText(t, root, lines)[0]; f.owner != owner || path.Dir(f.path) != root {
			t.Errorf("got %+v, want a file of %s in %s", f, owner, root)
		}
	}
	eventually(t, func() error {
		text, err := h.try("dfs", "-text", "file://"+dir+"/local/*.snappy")
		if regexp.MustCompile(`(?m)^\d{13}\t`).ReplaceAllString(text, "") != hdfsLines(0, 29_999) {
			return errors.Join(err, fmt.Errorf("the local SequenceFile holds %.200q", text))
		}
		return nil
	})
}

// testOwnFilesAreRecovered leaves half a line at the end of a killed agent's file, beside the open file of another.
func (h *hdfsCluster) testOwnFilesAreRecovered(t *testing.T) {
	const root, foreign = "/recovered", "/recovered/FlumeData.1.tmp"
	h.do(t, "dfs", "-mkdir", root)
	h.do(t, "dfs", "-touchz", foreign)
	h.do(t, "hold", foreign)
	dir := h.agentDir(t)
	config := hdfsAgent(dir, "hdfs.fileType=DataStream hdfs.path="+root)
	must(t, extendLog(dir, hdfsLines(0, 100)))
	agent := startRunnelAsFlume(t, dir, config)
	eventually(t, func() error {
		if text, _ := os.ReadFile(filepath.Join(dir, "positions.json")); !strings.Contains(string(text), fmt.Sprint(`"pos":`, len(hdfsLines(0, 100)))) {
			return fmt.Errorf("the positions are %s", text)
		}
		return nil
	})
	agent.kill()

	files, err := h.list(root)
	must(t, err)
	own := files[len(files)-1].path
	h.do(t, "recover", own)
	torn := writeFile(t, dir, "torn", "half a li")
	eventually(t, func() error {
		_, err := h.try("dfs", "-appendToFile", torn, own)
		return err
	})

	agent = startRunnelAsFlume(t, dir, config)
	(&collector{process: agent}).awaitLog(t, "recovered a file")
	if files, err = h.list(root); err != nil || files[0].path != foreign || !files[0].open {
		t.Errorf("the other writer's file has been touched: %+v %v", files, err)
	}
	h.do(t, "release")
	h.do(t, "dfs", "-rm", foreign)
	if files := h.awaitText(t, root, hdfsLines(0, 100)); files[0].path+".tmp" != own {
		t.Errorf("%s has become %+v", own, files)
	}
}
