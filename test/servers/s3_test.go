//go:build servers && linux

package servers

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/runnel-log/runnel/plugin/awsauth/awstest"
	"github.com/runnel-log/runnel/plugin/tlsconf/tlstest"
)

func TestS3(t *testing.T) {
	awstest.Isolate(t)
	s := startSeaweed(t)
	t.Run("Formats", s.testFormats)
	t.Run("SharedPrefix", s.testSharedPrefix)
	t.Run("KillBeforeTheAnswer", s.testKillBeforeTheAnswer)
	t.Run("WrongSecret", s.testWrongSecret)
}

// A seaweed is SeaweedFS with its S3 gateway. Anyone may read; writing takes a signature.
type seaweed struct {
	*process
	url, secureURL string
	authority      string
}

func startSeaweed(t *testing.T) *seaweed {
	dir, port, securePort, authority := t.TempDir(), freePort(t), freePort(t), tlstest.NewAuthority(t)
	pair := authority.Issue(t, "s3")
	users := writeFile(t, dir, "s3.json", `{"identities":[{"name":"anonymous","actions":["Read","List"]},
		{"name":"runnel","credentials":[{"accessKey":"runnel","secretKey":"wonderland"}],"actions":["Admin","Read","List","Write","Tagging"]}]}`)
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-master.telemetry=false", "-master.electionTimeout=100ms", "-master.heartbeatInterval=20ms",
		"-master.volumeSizeLimitMB=64", "-volume.max=100", "-filer.localSocket=" + dir + "/filer.sock", "-s3.localSocket=" + dir + "/s3.sock",
		"-s3", "-s3.config=" + users, "-s3.port.iceberg=0", fmt.Sprint("-s3.port=", port),
		fmt.Sprint("-s3.port.https=", securePort), "-s3.cert.file=" + pair.CertPath, "-s3.key.file=" + pair.KeyPath,
	}
	for flag := range strings.FieldsSeq("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc") {
		args = append(args, fmt.Sprintf("-%s=%d", flag, freePort(t)))
	}
	cmd := exec.Command(filepath.Join(os.Getenv("RUNNEL_SERVERS"), "seaweedfs", "bin", "weed"), args...)
	cmd.Dir = dir
	s := &seaweed{start(t, cmd), fmt.Sprint("http://127.0.0.1:", port), fmt.Sprint("https://127.0.0.1:", securePort), authority.CertPath}
	s.awaitPort(t, port)
	return s
}

func (s *seaweed) get(path string) ([]byte, http.Header, error) {
	answer, err := http.Get(s.url + path)
	if err != nil {
		return nil, nil, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", path, answer.Status)
	}
	return body, answer.Header, err
}

// objects returns the content of a bucket, by key, once there are n objects.
func (s *seaweed) objects(t *testing.T, bucket string, n int) (found map[string][]byte) {
	t.Helper()
	s.await(t, func() error {
		var listing struct {
			Keys []string `xml:"Contents>Key"`
		}
		text, _, err := s.get("/" + bucket + "?list-type=2")
		if err != nil || xml.Unmarshal(text, &listing) != nil || len(listing.Keys) < n {
			return fmt.Errorf("%s holds %q, want %d objects (%v)", bucket, listing.Keys, n, err) //nolint:errorlint // it may be nil
		}
		found = map[string][]byte{}
		for _, key := range listing.Keys {
			if found[key], _, err = s.get((&url.URL{Path: "/" + bucket + "/" + key}).EscapedPath()); err != nil {
				return err
			}
		}
		return nil
	})
	return found
}

// output returns a <match> that writes JSON. In the settings, semicolons stand for line ends.
func (s *seaweed) output(tag, bucket, settings, buffering string) string {
	return strings.ReplaceAll(fmt.Sprintf("<match %s>;@type s3;s3_bucket %s;s3_endpoint %s;aws_key_id runnel;aws_sec_key wonderland;%s;"+
		"<format>;@type json;</format>;<buffer tag>;flush_mode immediate;retry_max_interval 1;%s;</buffer>;</match>;", tag, bucket, s.url, settings, buffering), ";", "\n")
}

// testFormats has each kind of object read back by the program that users would take.
func (s *seaweed) testFormats(t *testing.T) {
	cases := []struct{ storeAs, settings, key, reader string }{
		{"gzip", "s3_endpoint " + s.secureURL + ";ssl_ca_bundle " + s.authority + `;tagging a=1;s3_metadata {"tag":"${tag}"}`, "gz", "gzip -d"},
		{"gzip_command", "command_parameter -9;checksum_algorithm CRC32C", "gz", "gzip -d"},
		{"zstd", "checksum_algorithm SHA256", "zst", "zstd -d"},
		{"lzma2", "compute_checksums false", "xz", "xz -d"},
		{"lzo", "<bucket_lifecycle_rule>;id old;prefix old/;expiration_days 30;</bucket_lifecycle_rule>", "lzo", "lzop -d"},
		{"json", "", "json", "cat"},
	}
	var config strings.Builder
	for _, c := range cases {
		config.WriteString(eventsOnce(t, c.storeAs, `{"n":"é"}`) + s.output(c.storeAs, "formats", fmt.Sprintf("store_as %s;path a b+é=/${tag}/;%s", c.storeAs, c.settings), ""))
	}
	large := slices.Repeat([]string{""}, 10_000) // more than is packed in memory
	for i := range large {
		large[i] = fmt.Sprintf(`{"fill":"%s"}`, strings.Repeat(fmt.Sprint(rand.Uint64()), 50))
	}
	startRunnel(t, config.String()+eventsOnce(t, "large", large...)+s.output("large", "large", "", "flush_mode lazy;chunk_limit_records 10000"))

	unpack := func(reader string, content []byte) string {
		cmd := exec.Command("sh", "-c", reader)
		cmd.Stdin = bytes.NewReader(content)
		return output(t, cmd)
	}
	objects := s.objects(t, "formats", len(cases))
	for _, c := range cases {
		if got := unpack(c.reader, objects["a b+é=/"+c.storeAs+"/_0."+c.key]); got != "{\"n\":\"é\"}\n" {
			t.Errorf("%s: %q", c.storeAs, got)
		}
	}
	if _, header, err := s.get("/formats/a%20b%2B%C3%A9=/gzip/_0.gz"); err != nil || header.Get("X-Amz-Meta-Tag") != "gzip" || header.Get("Content-Type") != "application/x-gzip" {
		t.Errorf("the object's headers are %v (%v)", header, err)
	}
	if rules, _, err := s.get("/formats?lifecycle"); !bytes.Contains(rules, []byte("<Days>30</Days>")) {
		t.Errorf("the lifecycle is %s (%v)", rules, err)
	}
	if got := unpack("gzip -d", s.objects(t, "large", 1)["_0.gz"]); got != strings.Join(large, "\n")+"\n" {
		t.Errorf("the large object has %d bytes", len(got))
	}
}

// testSharedPrefix has three hosts race for the same keys. One of them does not even ask whether a key is taken.
func (s *seaweed) testSharedPrefix(t *testing.T) {
	var want []string
	for host, settings := range []string{"", "", "check_object false"} {
		var records []string
		for n := range 30 {
			records, want = append(records, fmt.Sprintf(`{"host":%d,"n":%d}`, host, n)), append(want, fmt.Sprintf(`{"host":%d,"n":%d}`+"\n", host, n))
		}
		startRunnel(t, eventsOnce(t, "app", records...)+s.output("app", "shared", "store_as text;s3_object_key_format log%{index};"+settings, "chunk_limit_records 1;flush_thread_count 2"))
	}
	var got []string
	for _, content := range s.objects(t, "shared", len(want)) {
		got = append(got, string(content))
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the objects hold %q", got)
	}
}

// testKillBeforeTheAnswer kills runnel when the object is stored, but runnel does not know.
func (s *seaweed) testKillBeforeTheAnswer(t *testing.T) {
	target, err := url.Parse(s.url)
	must(t, err)
	stored, killed := make(chan struct{}), make(chan struct{})
	proxy, first := httputil.NewSingleHostReverseProxy(target), new(sync.Once)
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.Request.Method == http.MethodPut && answer.StatusCode == http.StatusOK && strings.HasSuffix(answer.Request.URL.Path, ".txt") {
			first.Do(func() {
				close(stored)
				<-killed
			})
		}
		return nil
	}
	between := httptest.NewServer(proxy)
	defer between.Close()
	port := freePort(t)
	runnel := startRunnel(t, fmt.Sprintf("<source>\n@type http\nbind 127.0.0.1\nport %d\n</source>\n", port)+s.output("app", "kills", "store_as text;s3_endpoint "+between.URL, ""))
	post := func(record string) {
		answer, err := http.Post(fmt.Sprint("http://127.0.0.1:", port, "/app"), "application/json", strings.NewReader(record))
		must(t, err)
		answer.Body.Close()
	}
	post(`{"n":1}`)
	runnel.await(t, func() error {
		select {
		case <-stored:
			return nil
		default:
			return fmt.Errorf("nothing is stored")
		}
	})
	runnel.kill()
	close(killed)
	runnel.start(t)
	post(`{"n":2}`)
	if got := s.objects(t, "kills", 2); string(got["_0.txt"]) != "{\"n\":1}\n" || string(got["_1.txt"]) != "{\"n\":2}\n" {
		t.Errorf("the objects are %q", got)
	}
}

func (s *seaweed) testWrongSecret(t *testing.T) {
	source := eventsOnce(t, "app", `{"n":1}`)
	runnel := startRunnel(t, source+s.output("app", "refused", "store_as text;aws_sec_key looking-glass", ""))
	runnel.awaitLog(t, "403 SignatureDoesNotMatch")
	runnel.stop(t)
	if strings.Contains(runnel.log(), "looking-glass") {
		t.Errorf("the secret is in the log:\n%s", runnel.log())
	}
	writeFile(t, runnel.dir, "fluent.conf", s.output("app", "refused", "store_as text", ""))
	runnel.start(t)
	if got := s.objects(t, "refused", 1); string(got["_0.txt"]) != "{\"n\":1}\n" {
		t.Errorf("the objects are %q", got)
	}
}
