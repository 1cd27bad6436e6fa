package kubernetesmetadata

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

var (
	firstID  = strings.Repeat("1", 64)
	secondID = strings.Repeat("2", 64)
)

func tagOf(pod, id string) string {
	return "k8s.var.log.containers." + pod + "_shop_app-" + id + ".log"
}

// A cluster is a collector and its API server, which has the pod web-0 in the namespace shop.
type cluster struct {
	*plugintest.Collector
	t   *testing.T
	api *mockServer
}

func newCluster(t *testing.T) *cluster {
	api := newMockServer(t)
	api.change("ADDED", namespaceJSON("shop"))
	api.change("ADDED", podJSON("web-0", "uid-1", "v1", firstID))
	return &cluster{plugintest.New(t), t, api}
}

func (c *cluster) start(params string) *cluster {
	if c.api.URL == "" {
		c.api.Start()
	}
	c.Start(config("kubernetes_url " + c.api.URL + "\n" + params))
	return c
}

func config(params string) string {
	return "<source>\n@type feed\n</source>\n<filter **>\n@type kubernetes_metadata\nsecret_dir @DIR@\nwatch_retry_interval 0\n" +
		params + "\n</filter>\n<match **>\n@type capture\n</match>\n"
}

// filtered returns what becomes of one record.
func (c *cluster) filtered(tag string, at time.Time, record string) string {
	c.t.Helper()
	before := len(c.Captured())
	if err := c.Send(tag, event.TimeOf(at), record); err != nil {
		c.t.Fatal(err)
	}
	return strings.ReplaceAll(c.Await(before + 1)[before].Record, c.api.URL+`"`, `URL"`)
}

func (c *cluster) stamp(tag string) string { return c.filtered(tag, time.Now(), "{}") }

func (c *cluster) expect(tag, part string) {
	c.t.Helper()
	if got := c.stamp(tag); !strings.Contains(got, part) {
		c.t.Errorf("%s\nlacks %s", got, part)
	}
}

func (c *cluster) expectSoon(tag, part string) {
	c.t.Helper()
	c.Until(part, func() bool { return strings.Contains(c.stamp(tag), part) })
}

// awaitWatch returns once the watch has reported all earlier changes to pods.
func (c *cluster) awaitWatch() {
	c.expect(tagOf("web-0", firstID), "uid-1")
	mark := fmt.Sprint(time.Now().UnixNano())
	c.api.change("MODIFIED", podJSON("web-0", "uid-1", mark, firstID))
	c.expectSoon(tagOf("web-0", firstID), mark)
}

func TestFields(t *testing.T) {
	const (
		names  = `"container_name":"app","namespace_name":"shop","pod_name":"web-0",`
		images = `"container_image":"web:1","container_image_id":"sha256:1",`
		pod    = `"pod_id":"uid-1","pod_ip":"10.1.2.3","host":"node-1",`
		labels = `"labels":{"release":"v1"},`
		rest   = `"master_url":"URL","namespace_id":"ns-uid"`
		team   = `,"namespace_labels":{"team":"sales"}`
	)
	for params, want := range map[string]string{
		"":                                      names + images + pod + labels + rest + team,
		"de_dot\nde_slash\nannotation_match ^a": names + images + pod + labels + `"annotations":{"a_io__b":"say \"hi\""},` + rest + team,
		"watch false":                           names + images + pod + labels + rest + team,
		"skip_labels":                           names + images + pod + rest,
		"skip_pod_labels":                       names + images + pod + rest + team,
		"skip_namespace_labels":                 names + images + pod + labels + rest,
		"skip_container_metadata":               names + pod + labels + rest + team,
		"skip_master_url":                       names + images + pod + labels + `"namespace_id":"ns-uid"` + team,
		"skip_namespace_metadata":               names + images + pod + labels + `"master_url":"URL"`,
		"include_ownerrefs_metadata":            names + images + pod + `"ownerrefs":[{"kind":"ReplicaSet","name":"web"}],` + labels + rest + team,
		`annotation_match ["^log","/"]`:         names + images + pod + labels + `"annotations":{"log/format":"json","a.io/b":"say \"hi\""},` + rest + team + `,"namespace_annotations":{"log/keep":"7d"}`,
	} {
		c := newCluster(t).start(params)
		want = `{"log":"x","docker":{"container_id":"` + firstID + `"},"kubernetes":{` + want + `}}`
		for _, tag := range []string{tagOf("web-0", firstID), "k8s.var.log.pods.shop_web-0_uid-1.app.0.log"} {
			if params == "skip_container_metadata" && !strings.Contains(tag, firstID) {
				want = strings.Replace(want, `"docker":{"container_id":"`+firstID+`"},`, "", 1) // only the pod could tell the ID
			}
			if got := c.filtered(tag, time.Now(), `{"log":"x"}`); got != want {
				t.Errorf("with %q:\n got %s\nwant %s", params, got, want)
			}
		}
		if asked := c.api.asked("/namespaces"); params == "skip_namespace_metadata" && slices.ContainsFunc(asked, func(r string) bool { return !strings.Contains(r, "/pods/") }) {
			t.Errorf("it asked for namespaces: %q", asked)
		}
		c.Stop()
	}
}

func TestWithoutAServerTheTagIsAll(t *testing.T) {
	c := newCluster(t)
	c.Start(config(""))
	c.api.Start()
	c.expect(tagOf("web-0", firstID), `{"docker":{"container_id":"`+firstID+`"},"kubernetes":{"container_name":"app","namespace_name":"shop","pod_name":"web-0"}}`)
	c.expect("k8s.var.log.pods.shop_a.b_uid-1.app.0.log", `{"kubernetes":{"container_name":"app","namespace_name":"shop","pod_name":"a.b"}}`)
	c.expect("kubelet", `{}`)
}

func TestContainerNamedByFieldsOrByAnotherPattern(t *testing.T) {
	const named = `{"kubernetes":{"namespace_name":"shop","pod_name":"web-0","container_name":"app"},"docker":{"container_id":"x"}}`
	c := newCluster(t).start(`tag_to_kubernetes_name_regexp ^(?<namespace>\w+)\.(?<pod_name>.+)\.(?<container_name>\w+)$`)
	c.expect("shop.web-0.proxy", `"container_image":"proxy:2","pod_id":"uid-1"`)
	if got := c.filtered("other.pod.c", time.Now(), named); !strings.Contains(got, `"container_image":"web:1"`) {
		t.Error(got)
	}
	c.Stop()
	if got := c.start("lookup_from_k8s_field false").filtered("app", time.Now(), named); got != named {
		t.Error(got)
	}
}

func TestNamesFromEventsCannotChooseThePath(t *testing.T) {
	c := newCluster(t).start("watch false")
	for _, pod := range []string{"..", "../secrets/key", "a?watch=true", "a%2fb", ""} {
		record := `{"kubernetes":{"namespace_name":"shop","pod_name":"` + pod + `","container_name":"app"},"docker":{"container_id":"x"}}`
		if got := c.filtered("app", time.Now(), record); !strings.Contains(got, ".orphaned") {
			t.Error(got)
		}
	}
	if asked := c.api.asked(""); len(asked) > 0 {
		t.Errorf("it asked for %q", asked)
	}
}

func TestPodsThatDoNotExist(t *testing.T) {
	c := newCluster(t).start("")
	for range 3 {
		c.expect(tagOf("lost", secondID), `"pod_name":"lost","pod_id":"`+secondID+`","namespace_id":"ns-uid"`)
	}
	if asked := c.api.asked("/pods/lost"); len(asked) != 1 {
		t.Errorf("it asked %q", asked)
	}
	if got := c.filtered(tagOf("lost", secondID), time.Unix(1, 0), "{}"); strings.Contains(got, "pod_id") {
		t.Errorf("an event older than its namespace became %s", got)
	}
	stray := "k8s.var.log.containers.lost_nowhere_app-" + secondID + ".log"
	c.expect(stray, `"namespace_name":".orphaned","pod_name":"lost","orphaned_namespace":"nowhere","namespace_id":"orphaned"}`)
	c.Stop()
	c.start("allow_orphans false").expect(stray, `"namespace_name":"nowhere","pod_name":"lost"}`)
}

func TestWatchIsLimitedToTheNode(t *testing.T) {
	c := newCluster(t).start("")
	c.awaitWatch()
	if all := c.api.asked("/v1/pods"); len(all) < 2 || !slices.Equal(all, c.api.asked("fieldSelector=spec.nodeName%3Dnode-1")) {
		t.Errorf("it asked %q", c.api.asked(""))
	}
}

func TestDeletedPodKeepsItsMetadataBesideItsNamesake(t *testing.T) {
	for _, node := range []string{"node-1", ""} {
		c := newCluster(t)
		t.Setenv("K8S_NODE_NAME", node)
		c.start("").awaitWatch()
		c.api.change("ADDED", podJSON("db-0", "old-uid", "v1", firstID))
		c.api.change("MODIFIED", podJSON("db-0", "old-uid", "v1", "restarted"))
		c.api.change("DELETED", podJSON("db-0", "old-uid", "v1", "restarted"))
		c.api.change("ADDED", podJSON("db-0", "new-uid", "v2", secondID))
		c.awaitWatch()
		c.expect(tagOf("db-0", firstID), "old-uid")
		c.expect(tagOf("db-0", secondID), "new-uid")
		c.expect("k8s.var.log.pods.shop_db-0_old-uid.app.0.log", `"release":"v1"`)
		c.Stop()
	}
}

func TestNamesakeIsNoticedWithoutAWatch(t *testing.T) {
	c := newCluster(t).start("watch false")
	c.expect(tagOf("web-0", firstID), "uid-1")
	c.api.change("ADDED", podJSON("web-0", "uid-2", "v2", secondID))
	c.expect(tagOf("web-0", secondID), "uid-2")
}

func TestCacheTTL(t *testing.T) {
	c := newCluster(t).start("watch false\ncache_ttl 1")
	c.expect(tagOf("web-0", firstID), `"v1"`)
	c.api.change("MODIFIED", podJSON("web-0", "uid-1", "v2", firstID))
	c.expectSoon(tagOf("web-0", firstID), `"v2"`)
}

func TestWatchResumesAfterAnOutage(t *testing.T) {
	c := newCluster(t).start("")
	c.awaitWatch()
	c.api.fail(unavailable)
	c.api.change("ADDED", podJSON("job", "job-uid", "v1", secondID))
	c.api.change("DELETED", podJSON("job", "job-uid", "v1", secondID))
	c.expect(tagOf("web-0", firstID), `"namespace_labels":{"team":"sales"}`)
	c.expect(tagOf("job", secondID), `"namespace_name":"shop","pod_name":"job","namespace_id":"ns-uid"`)
	c.Until("the trouble is reported", func() bool { return len(c.Status("kubernetes_metadata").Troubles) == 2 })
	c.api.fail(nil)
	c.expectSoon(tagOf("job", secondID), "job-uid")
	c.Until("the trouble is over", func() bool { return len(c.Status("kubernetes_metadata").Troubles) == 0 })

	c.api.fail(unavailable)
	c.api.change("MODIFIED", podJSON("web-0", "uid-1", "missed", firstID))
	c.api.compact()
	c.api.fail(nil)
	c.expectSoon(tagOf("web-0", firstID), "missed")
}

func TestServerInTroubleAtTheStart(t *testing.T) {
	answer := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
	}
	for name, fault := range map[string]http.HandlerFunc{
		"hangs": hang, "refuses": unavailable, "is no API server": answer("<html>"), "answers nothing": answer("{}"),
		"answers without end": answer(`{"items":[{"a":"` + strings.Repeat("x", 2*maxObject)),
	} {
		c := newCluster(t)
		c.api.fail(fault)
		c.start("read_timeout 1\nskip_namespace_metadata")
		began := time.Now()
		for i := range 30 {
			c.expect(tagOf(fmt.Sprint("pod-", i), firstID), `"namespace_name":"shop"`)
		}
		if asked := c.api.asked("/pods/"); len(asked) > 1+int(time.Since(began)/probePeriod) {
			t.Errorf("a server that %s was asked %d times in %v", name, len(asked), time.Since(began))
		}
		if !strings.Contains(c.Log(), "the API server") {
			t.Errorf("no warning about a server that %s", name)
		}
		c.api.fail(nil)
		c.expectSoon(tagOf("web-0", firstID), "uid-1")
		c.Stop()
	}
}

func TestMetadataOutlivesARestart(t *testing.T) {
	c := newCluster(t).start("")
	c.expect(tagOf("web-0", firstID), "uid-1")
	c.Stop()
	c.api.change("DELETED", podJSON("web-0", "uid-1", "v1", firstID))
	c.start("").expect(tagOf("web-0", firstID), "uid-1")
	c.Stop()
	c.api.fail(unavailable)
	c.start("").expect(tagOf("web-0", firstID), `"labels":{"release":"v1"},"master_url":"URL","namespace_id":"ns-uid"`)
}

func TestServiceAccount(t *testing.T) {
	c := newCluster(t)
	c.api.Config.ErrorLog = log.New(io.Discard, "", 0)
	c.api.StartTLS()
	host, port, _ := strings.Cut(c.api.Listener.Addr().String(), ":")
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	t.Setenv("KUBERNETES_SERVICE_PORT", port)
	write := func(name string, content []byte) {
		if err := os.WriteFile(filepath.Join(c.Dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("token", []byte("\ufefffirst\r\n"))
	c.Start(config("watch false"))
	if got := c.stamp(tagOf("web-0", firstID)); strings.Contains(got, "uid-1") || len(c.api.asked("")) > 0 {
		t.Errorf("a server of unknown authority was trusted: %s", got)
	}
	c.Stop()

	write("ca.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.api.Certificate().Raw}))
	c.Start(config("watch false"))
	c.expect(tagOf("web-0", firstID), `"master_url":"`+c.api.URL+`/api"`)
	write("token", []byte("second"))
	c.stamp(tagOf("other", secondID))
	if len(c.api.asked("web-0 Bearer first")) != 1 || len(c.api.asked("other Bearer second")) != 1 {
		t.Errorf("it asked %q", c.api.asked(""))
	}
}

func TestPasswordStaysOutOfEvents(t *testing.T) {
	c := newCluster(t)
	c.api.Start()
	c.Start(config("kubernetes_url " + strings.Replace(c.api.URL, "//", "//me:hunter2@", 1)))
	c.expect(tagOf("web-0", firstID), `"master_url":"URL"`)
	if strings.Contains(c.Log(), "hunter2") || len(c.api.asked("Basic ")) == 0 {
		t.Errorf("it asked %q and logged %s", c.api.asked(""), c.Log())
	}
}

func TestMistakesAreRefused(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for params, want := range map[string]string{
		"kubernetes_url api:443":                        "must be a URL",
		`annotation_match ["("]`:                        "annotation_match",
		"cache_size 0":                                  "at least 1",
		"tag_to_kubernetes_name_regexp (?<namespace>.)": "needs a group named pod_name",
	} {
		if err := plugintest.New(t).Check(config(params)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", params, err)
		}
	}
}

func TestCachesAreBounded(t *testing.T) {
	c := Config{CacheSize: 10}
	if err := c.Prepare(nil); err != nil {
		t.Fatal(err)
	}
	pods, tags, arena := newCache(&c), newContainers(&c), new(event.Arena)
	offer := func(name string, n int, expected bool) {
		o := new(object)
		o.Metadata.Name, o.Metadata.UID = name, fmt.Sprint(n)
		pods.offer(o, time.Unix(int64(n), 0), expected)
	}
	for n := range 5000 {
		offer("busy", n, true)
		offer(fmt.Sprint("here-", n), n, true)
		offer(fmt.Sprint("elsewhere-", n), n, false)
		tags.ofTag(arena, fmt.Sprint("tag-", n))
	}
	busy := pods.entries[objectName{namespace: "busy"}]
	if pods.len() != 10 || len(busy.objects) != maxNamesakes || pods.entries[objectName{namespace: "here-4991"}] == nil || len(tags.byTag) != tags.size {
		t.Errorf("%d names, %d namesakes and %d tags", pods.len(), len(busy.objects), len(tags.byTag))
	}
}

// stamper returns a function that filters a hundred events of a pod that is in the cache.
func stamper(tb testing.TB, record string) func() {
	f := plugintest.MustBuild[plugin.Filter](tb, plugin.KindFilter, "@type kubernetes_metadata\nkubernetes_url ''\nskip_namespace_metadata").(*filter)
	pod := new(object)
	if err := newDecoder(strings.NewReader(podJSON("web-0", "uid-1", "v1", firstID))).next(pod); err != nil {
		tb.Fatal(err)
	}
	f.api = new(api)
	f.pods.offer(pod, time.Now(), true)
	b, fields := event.NewBatch(), fieldsOf(new(event.Arena), []byte(record))
	b.Tag = tagOf("web-0", firstID)
	return func() {
		b.Reset()
		for range 100 {
			b.Add(event.Time{}, fields.Clone(b.Arena))
		}
		f.Filter(nil, b)
	}
}

func TestSteadyPathAllocatesNothing(t *testing.T) {
	for _, record := range []string{
		`{"log":"x"}`,
		`{"kubernetes":{"namespace_name":"shop","pod_name":"web-0","container_name":"app"},"docker":{"container_id":"` + firstID + `"}}`,
	} {
		stamp := stamper(t, record)
		stamp()
		if n := testing.AllocsPerRun(20, stamp); n > 0 {
			t.Errorf("%v allocations for %s", n, record)
		}
	}
}

func BenchmarkHundredEvents(b *testing.B) {
	stamp := stamper(b, `{"stream":"stdout","logtag":"F","message":"x","time":"now"}`)
	for b.Loop() {
		stamp()
	}
}

func TestStampStaysEncoded(t *testing.T) {
	f := fields{arena: new(event.Arena)}
	f.text("a", "café \"quoted\"\n")
	f.object("labels", []byte(`{"a.io/b":"c"}`), strings.NewReplacer())
	if got := f.frozen("k").Value.Encoded(); string(got) != `{"a":"café \"quoted\"\n","labels":{"a.io/b":"c"}}` {
		t.Errorf("got %q", got)
	}
}
