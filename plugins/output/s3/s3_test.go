package s3

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/awsauth/awstest"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func TestKeys(t *testing.T) {
	for settings, want := range map[string]string{
		"": `^20231114_0\.txt 20231114_1\.txt$`,
		"path a b+c/é/;store_as gzip;index_format %03X":                        `^a b\+c/é/20231114_000\.gz a b\+c/é/20231114_001\.gz$`,
		"path ${tag[1]}/${n}/%Y/%m/;" + buffer("tag,time,n", "timekey 1h"):     `^web/1/2023/11/2023111422_0\.txt web/2/2023/11/2023111422_0\.txt$`,
		"time_slice_format %Y-%m-%d/%H;" + buffer("time", "timekey 1h"):        `^2023-11-14/22_0\.txt 2023-11-14/22_1\.txt$`,
		buffer("time", "timekey 1m;timekey_use_utc false;timekey_zone +0900"):  `^202311150713_0\.txt 202311150713_1\.txt$`,
		"s3_object_key_format %{hex_random}-%{uuid_flush};hex_random_length 6": `^([0-9a-f]{6}-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12} ?){2}$`,
		"s3_object_key_format same.%{file_extension}":                          `^same\.txt same_1\.txt$`,
		"s3_object_key_format same.%{file_extension};overwrite true":           `^same\.txt$`,
		"check_object false;path p":                                            `^p/20231114_\d{6}\.txt p/20231114_\d{6}(_1)?\.txt$`,
		"path %{time_slice}/;" + buffer("tag", ""):                             `^/_0\.txt /_1\.txt$`,
	} {
		s := newServer(t)
		s.deliver(settings, `{"n":1}`, `{"n":2}`).Stop()
		if got := strings.Join(s.keys(), " "); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s: the keys are %s, want %s", settings, got, want)
		}
	}
}

func TestEventsCannotLeaveThePrefix(t *testing.T) {
	s := newServer(t)
	hostile := []string{`{"d":"../x"}`, `{"d":"a/../../x"}`, `{"d":"/x"}`, `{"d":".."}`, `{"d":"a\u0001"}`, `{"d":"` + strings.Repeat("x", 1100) + `"}`}
	c := s.deliver("path in/${d}%{time_slice}/;"+buffer("d", ""), append(hostile, `{"d":"a/b?c#%{index}${tag}%Y"}`)...)
	s.expectKeys("in/a/b?c#%{index}${tag}%Y/_0.txt")
	if got := len(c.DeadLetters(len(hostile))); got != len(hostile) {
		t.Errorf("%d dead letters", got)
	}
}

func TestLostAnswerMakesNoDouble(t *testing.T) {
	for _, settings := range []string{"", "check_object false;s3_object_key_format k%{index}", "s3_object_key_format %{uuid_flush}", "store_as gzip"} {
		s, lost := newServer(t), false
		s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method != http.MethodPut || lost {
				return false
			}
			s.serve(httptest.NewRecorder(), r)
			lost = true
			return refuse(w, http.StatusBadGateway, "")
		}
		s.deliver(settings, `{"n":1}`, `{"n":1}`).Stop() // equal content in another chunk is no double
		if keys := s.keys(); len(keys) != 2 {
			t.Errorf("%s: two chunks made %q", settings, keys)
		}
	}
}

func TestRivalBetweenCheckAndUpload(t *testing.T) {
	s := newServer(t)
	s.meddle = func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut && len(s.objects) == 0 {
			s.objects["20231114_0.txt"] = object{content: "rival"}
		}
		return false
	}
	s.deliver("", `{"n":1}`)
	if s.object("20231114_0.txt").content != "rival" || !strings.HasSuffix(s.object("20231114_1.txt").content, "\tapp.web\t{\"n\":1}\n") {
		t.Errorf("the bucket holds %v", s.objects)
	}
}

func TestServerWithoutConditionalWrites(t *testing.T) {
	s := newServer(t)
	s.objects["20231114_0.txt"] = object{content: "older"}
	s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
		return r.Header.Get("If-None-Match") != "" && refuse(w, http.StatusNotImplemented, "NotImplemented")
	}
	var records []string
	for n := range 40 {
		records = append(records, fmt.Sprintf(`{"n":%d}`, n))
	}
	s.deliver(buffer("time", "timekey 1d;flush_thread_count 4"), records...)
	if got := len(s.keys()); got != 41 || s.object("20231114_0.txt").content != "older" {
		t.Errorf("there are %d objects, and the first holds %q", got, s.object("20231114_0.txt").content)
	}
}

func TestNoSearchThroughKeysAlreadyTaken(t *testing.T) {
	s := newServer(t)
	s.deliver("check_bucket false;check_apikey_on_start false", "{}", "{}", "{}").Stop()
	if len(s.requests) != 6 {
		t.Errorf("three chunks took %q", s.requests)
	}
}

func TestHeaders(t *testing.T) {
	s := newServer(t)
	s.deliver(`store_as json;<format>;@type json;</format>;<inject>;tag_key tag;</inject>;acl private;tagging a=1&b=2;storage_class GLACIER;grant_read id=7
		use_server_side_encryption aws:kms;ssekms_key_id k;sse_customer_algorithm AES256;sse_customer_key abc;s3_metadata {"day":"%d/%{index}"}`, `{"n":1}`)
	got := s.object("20231114_0.json")
	if got.content != `{"n":1,"tag":"app.web"}`+"\n" {
		t.Errorf("the content is %q", got.content)
	}
	const sse = "X-Amz-Server-Side-Encryption"
	for name, want := range map[string]string{
		"Content-Type": "application/json", "Content-Md5": md5Of([]byte(got.content)), "X-Amz-Acl": "private", "X-Amz-Tagging": "a=1&b=2",
		"X-Amz-Storage-Class": "GLACIER", "X-Amz-Grant-Read": "id=7", "X-Amz-Meta-Day": "14/0", sse: "aws:kms", sse + "-Aws-Kms-Key-Id": "k",
		sse + "-Customer-Key": "YWJj", sse + "-Customer-Key-Md5": "kAFQmDzST7DWlj99KOF/cg==",
	} {
		if got.header.Get(name) != want {
			t.Errorf("%s is %q, want %q", name, got.header.Get(name), want)
		}
	}
}

func TestBucketIsSetUpInItsOwnRegion(t *testing.T) {
	s := newServer(t)
	var sent []string
	s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case s.signedBy.Region != "eu-west-1":
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			return refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
		case r.URL.Path != "/logs":
			return false
		case r.Method == http.MethodPut:
			body, _ := io.ReadAll(r.Body)
			sent = append(sent, r.URL.RawQuery+strings.Replace(string(body), ` xmlns="`+namespace+`"`, "", 1))
			return true
		}
		return refuse(w, http.StatusNotFound, "NoSuchBucket")
	}
	s.deliver("<bucket_lifecycle_rule>;id a&b;expiration_days 7;</bucket_lifecycle_rule>", "{}", "{}").Stop()
	if want := []string{
		"<CreateBucketConfiguration><LocationConstraint>eu-west-1</LocationConstraint></CreateBucketConfiguration>",
		"lifecycle=<LifecycleConfiguration><Rule><ID>a&amp;b</ID><Filter><Prefix></Prefix></Filter><Status>Enabled</Status><Expiration><Days>7</Days></Expiration></Rule></LifecycleConfiguration>",
	}; !slices.Equal(sent, want) {
		t.Errorf("sent %q", sent)
	}
}

func TestAddresses(t *testing.T) {
	awstest.Isolate(t)
	t.Setenv("AWS_ENDPOINT_URL", "") // nothing is sent
	for settings, want := range map[string]string{
		"":                                   "https://logs.s3.us-east-1.amazonaws.com/a/b%20c%2B",
		"s3_bucket a.b;s3_region cn-north-1": "https://s3.cn-north-1.amazonaws.com.cn/a.b/a/b%20c%2B",
		"enable_dual_stack true;force_path_style true": "https://s3.dualstack.us-east-1.amazonaws.com/logs/a/b%20c%2B",
		"enable_transfer_acceleration true":            "https://logs.s3-accelerate.amazonaws.com/a/b%20c%2B",
		"s3_endpoint https://store.example/":           "https://logs.store.example/a/b%20c%2B",
		"s3_endpoint http://[::1]:9000/s3":             "http://[::1]:9000/s3/logs/a/b%20c%2B",
	} {
		o := plugintest.MustBuild[*output](t, plugin.KindOutput, strings.ReplaceAll("@type s3;s3_bucket logs;"+settings, ";", "\n"))
		if got := o.address(o.Region, "a/b c+").String(); got != want {
			t.Errorf("%s: %s, want %s", settings, got, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	awstest.Isolate(t)
	t.Setenv("PATH", t.TempDir())
	for settings, want := range map[string]string{
		"s3_bucket logs/${tag}": "belong in path", "s3_endpoint store:9000": "must be a URL", "index_format %s": "index_format",
		"s3_object_key_format %{uuid}": "use %{uuid_flush}", "hex_random_length 17": "0 to 16", "store_as lzo": "needs the program lzop",
		"store_as parquet": "schema_file", "signature_version s3": "version 4", `s3_metadata {"a b":"c"}`: "s3_metadata",
		"enable_dual_stack true": "cannot go with",
	} {
		if _, err := plugintest.Build[*output](plugin.KindOutput, "@type s3\ns3_bucket logs\n"+settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", settings, err, want)
		}
	}
}

// TestParquetCallsColumnify has a script stand in for the program.
func TestParquetCallsColumnify(t *testing.T) {
	s, dir := newServer(t), t.TempDir()
	script := "#!/bin/sh\nwhile [ $1 != -output ]; do options=\"$options $1\"; shift; done\ngrep -q good $3 && echo $options | cat - $3 >$2\n"
	if err := os.WriteFile(filepath.Join(dir, "columnify"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	c := s.deliver("store_as parquet;<format>;@type json;</format>;<compress>;schema_file a.avsc;record_type json;</compress>", `{"a":"bad"}`, `{"a":"good"}`)
	want := "-schemaFile a.avsc -schemaType avro -recordType jsonl -parquetCompressionCodec SNAPPY -parquetPageSize 8192 -parquetRowGroupSize 134217728\n{\"a\":\"good\"}\n"
	if got := s.object("20231114_0.parquet").content; got != want || c.DeadLetters(1)[0].Record != `{"a":"bad"}` {
		t.Errorf("the object is %q", got)
	}
}

func TestEncodeDoesNotAllocate(t *testing.T) {
	o := plugintest.MustBuild[*output](t, plugin.KindOutput, "@type s3\ns3_bucket logs\n<inject>\ntag_key tag\n</inject>")
	e, w := plugintest.Add(t, event.NewBatch(), eventTime, `{"a":1}`), new(plugin.Encoder)
	if n := testing.AllocsPerRun(100, func() {
		w.Bytes = w.Bytes[:0]
		w.Begin(e)
		_ = o.Encode(w, e)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestEmptyFolderOfAuthoritiesIsRefused(t *testing.T) {
	awstest.Isolate(t)
	err := plugintest.New(t).TryStart("<match>\n@type s3\ns3_bucket b\ns3_endpoint https://127.0.0.1:1\naws_key_id a\naws_sec_key b\nssl_ca_directory " + t.TempDir() + "\n</match>")
	if err == nil || !strings.Contains(err.Error(), "no certificate") {
		t.Errorf("got %v", err)
	}
}
