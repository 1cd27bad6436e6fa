//go:build servers && linux

package servers

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runnel-log/runnel/lib/hdfs"
)

// hdfsFluentConf follows in.log in dir, and gives every line to each store. A store is its parameters, with semicolons between them.
func hdfsFluentConf(dir string, stores ...string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "<source>\n@type tail\npath %s/in.log\npos_file %[1]s/in.pos\nread_from_head true\ntag web.access\nformat none\n</source>\n<match web.**>\n@type copy\n", dir)
	for i, store := range stores {
		fmt.Fprintf(&text, `<store>
@id s%d
%s
<format>
@type single_value
</format>
<buffer time,tag>
timekey 36500d
timekey_use_utc true
flush_mode immediate
retry_wait 0.1
retry_max_interval 0.5
</buffer>
</store>
`, i, strings.ReplaceAll(store, "; ", "\n"))
	}
	return text.String() + "</match>\n"
}

// outputs returns the start of the parameters for each of the two.
func (h *hdfsCluster) outputs() map[string]string {
	return map[string]string{
		"webhdfs": "@type webhdfs; username collector; namenode " + h.NameNodes[0].Web,
		"hdfs":    "@type hdfs; username collector; conf_dir " + h.Dir,
	}
}

// testClient writes and appends pieces of awkward sizes, across the ends of chunks, packets and blocks.
func (h *hdfsCluster) testClient(t *testing.T) {
	const file, blockSize = "/client/pieces", 1 << 20
	ctx, random := context.Background(), rand.New(rand.NewPCG(5, 0))
	client := hdfs.New(hdfs.Options{NameNodes: []string{h.NameNodes[0].RPC}, Timeout: patience})
	defer client.Close()
	source, size := []byte(hdfsLines(0, 30_000)), 0
	for session, sizes := range [][]int{{1, 510, 1, 1}, {3, 3, 505}, {512, 700_000}, {100, blockSize - 701_636}, {7}, {blockSize + 1, 9}} {
		open := client.Append
		if session == 0 {
			open = func(ctx context.Context, path string) (*hdfs.File, error) { return client.Create(ctx, path, false) }
		}
		f, err := open(ctx, file)
		must(t, err)
		for _, n := range sizes {
			must(t, f.Write(ctx, source[size:size+n]))
			size += n
			if random.IntN(2) == 0 {
				must(t, f.Sync(ctx))
			}
		}
		must(t, f.Close(ctx))
	}
	if got := h.do(t, "dfs", "-cat", file); got != string(source[:size]) {
		t.Fatalf("Hadoop reads %d bytes that are not the %d written", len(got), size)
	}
	for _, span := range [][2]int{{0, size}, {511, 514}, {blockSize - 3, 2*blockSize + 5}, {blockSize, blockSize + 1}} {
		var got bytes.Buffer
		must(t, client.Read(ctx, file, int64(span[0]), int64(span[1]-span[0]), &got))
		if !bytes.Equal(got.Bytes(), source[span[0]:span[1]]) {
			t.Errorf("the bytes %v are read wrongly", span)
		}
	}
}

// testOutputs has both outputs append two chunks in every compression that Hadoop can read.
func (h *hdfsCluster) testOutputs(t *testing.T) {
	const odd = "dt=a b+c;d&é"
	names := map[string]string{ // by the parameters
		"path ROOT/${tag}/%Y/" + odd:                                                 `/web\.access/1970/` + regexp.QuoteMeta(odd),
		"path ROOT/log; compress gzip":                                               `/log\.gz`,
		"path ROOT/log; compress bzip2":                                              `/log\.bz2`,
		"path ROOT/log; compress hadoop_snappy":                                      `/log\.snappy`,
		"path ROOT/log; compress hadoop_snappy; block_size 999; extension .x.snappy": `/log\.x\.snappy`,
		"path ROOT/${chunk_id}.log; append false":                                    `/[0-9a-f]{32}\.log`,
	}
	dir, roots := t.TempDir(), map[string]*regexp.Regexp{}
	var stores []string
	for kind, common := range h.outputs() {
		for params, name := range names {
			root := fmt.Sprint("/outputs/", kind, len(stores))
			stores, roots[root] = append(stores, common+"; "+strings.ReplaceAll(params, "ROOT", root)), regexp.MustCompile("^"+root+name+"$")
		}
		stores = append(stores, common+"; compress lzo_command; path /lzo/"+kind)
	}
	must(t, extendLog(dir, hdfsLines(0, 1)))
	runnel := startRunnel(t, hdfsFluentConf(dir, stores...))
	for root := range roots {
		h.awaitLines(t, root, 1, true)
	}
	must(t, extendLog(dir, hdfsLines(1, 4000)))
	for root, name := range roots {
		for _, f := range h.awaitLines(t, root, 4000, true) {
			if !name.MatchString(f.path) || f.owner != "collector" {
				t.Errorf("got %+v, want collector's %s", f, name)
			}
		}
	}
	runnel.stop(t)
	for kind := range h.outputs() {
		lzop := exec.Command("lzop", "-dc", "--ignore-warn")
		lzop.Stdin = strings.NewReader(h.do(t, "dfs", "-cat", "/lzo/"+kind+".lzo"))
		if output(t, lzop) != hdfsLines(0, 4000) {
			t.Errorf("lzop does not give back the lines of %s", kind)
		}
	}
}

// testTornAppend puts a gateway before the cluster that takes data as HttpFS does, and fails in the midst of appends.
func (h *hdfsCluster) testTornAppend(t *testing.T) {
	var share atomic.Int64 // of the next append, how many tenths reach HDFS before the gateway hangs up
	var stuck atomic.Bool  // whether it then fails for good
	var failures atomic.Int64
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		tenths := int64(0)
		if len(body) > 0 {
			tenths = share.Swap(0)
		}
		if tenths > 0 {
			body = body[:int64(len(body))*tenths/10]
		} else if stuck.Load() && share.Load() == 0 {
			panic(http.ErrAbortHandler)
		}
		onward, _ := http.NewRequest(r.Method, "http://"+h.NameNodes[0].Web+r.URL.RequestURI(), bytes.NewReader(body))
		answer, err := http.DefaultClient.Do(onward)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer answer.Body.Close()
		if tenths > 0 {
			failures.Add(1)
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(answer.StatusCode)
		_, _ = io.Copy(w, answer.Body)
	}))
	defer gateway.Close()

	dir, lines := t.TempDir(), 1
	must(t, extendLog(dir, hdfsLines(0, 1)))
	runnel := startRunnel(t, hdfsFluentConf(dir, "@type webhdfs; httpfs true; username collector; compress gzip; path /torn/log; namenode "+gateway.Listener.Addr().String()))
	h.awaitText(t, "/torn", hdfsLines(0, lines))
	for i, fault := range []struct {
		tenths int64
		crash  bool
	}{{5, false}, {10, false}, {5, true}} {
		share.Store(fault.tenths)
		stuck.Store(fault.crash)
		must(t, extendLog(dir, hdfsLines(lines, lines+100)))
		runnel.await(t, func() error {
			if failures.Load() <= int64(i) {
				return fmt.Errorf("the append has not met %+v", fault)
			}
			return nil
		})
		if fault.crash {
			runnel.kill()
			stuck.Store(false)
			runnel.start(t)
			runnel.awaitLog(t, "cut off")
			h.awaitLines(t, "/torn", lines+100, false)
			break
		}
		must(t, extendLog(dir, hdfsLines(lines+100, lines+101))) // it follows any second copy
		lines += 101
		h.awaitText(t, "/torn", hdfsLines(0, lines))
	}
}

// testHeldLease lets Hadoop's client hold the files open that the outputs want to append to.
func (h *hdfsCluster) testHeldLease(t *testing.T) {
	for kind, common := range h.outputs() {
		dir, root := t.TempDir(), "/leased/"+kind
		h.do(t, "dfs", "-mkdir", "-p", root)
		h.do(t, "dfs", "-put", writeFile(t, dir, "first", hdfsLines(0, 1)), root+"/log")
		h.do(t, "dfs", "-chmod", "666", root+"/log")
		h.do(t, "hold", root+"/log")
		must(t, extendLog(dir, hdfsLines(1, 100)))
		runnel := startRunnel(t, hdfsFluentConf(dir, common+"; path "+root+"/log"))
		runnel.awaitLog(t, "AlreadyBeingCreatedException")
		time.Sleep(500 * time.Millisecond) // for retries, which must leave the lease alone
		h.do(t, "release")
		h.awaitText(t, root, hdfsLines(0, 100))
		runnel.stop(t)
	}
}
