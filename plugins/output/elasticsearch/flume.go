package elasticsearch

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/javatime"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/flume/escape"
)

func init() {
	plugin.RegisterBufferedOutput("flume_elasticsearch", "Flume's elasticsearch sink: indexes events in Elasticsearch or OpenSearch, over HTTP.", newFlumeSink)
}

type flumeConfig struct {
	Hosts  string `param:"hostNames,required,secret" doc:"The servers, with commas: each a host, a host:port or a URL, which may hold user:password@. The port is that of HTTP; 9300 is taken to mean 9200."`
	CAFile string `param:"caFile" doc:"A PEM file with the authorities to trust for https URLs, instead of the system's."`

	IndexName   string `param:"indexName" default:"flume" doc:"The index, before its date. Takes escapes such as %{header}."`
	IndexType   string `param:"indexType" default:"log" doc:"The type of documents on Elasticsearch 6 and older. Takes escapes."`
	NameBuilder string `param:"indexNameBuilder" default:"org.apache.flume.sink.elasticsearch.TimeBasedIndexNameBuilder" doc:"TimeBasedIndexNameBuilder adds a hyphen and the event's date to indexName; SimpleIndexNameBuilder does not."`
	DateFormat  string `param:"indexNameBuilder.dateFormat" default:"yyyy-MM-dd" doc:"The Java pattern of that date."`
	TimeZone    string `param:"indexNameBuilder.timeZone" default:"Etc/UTC" doc:"The zone of that date."`
	Serializer  string `param:"serializer" default:"org.apache.flume.sink.elasticsearch.ElasticSearchLogStashEventSerializer" doc:"ElasticSearchLogStashEventSerializer writes @message, @timestamp and the headers in @fields; ElasticSearchDynamicSerializer writes body, and the headers beside it."`

	Buffer plugin.Buffering `section:"buffer"`

	_ plugin.Unneeded `param:"ttl" doc:"Elasticsearch has had no expiry of documents since version 5: use a lifecycle policy."`
	_ plugin.Unneeded `param:"client" doc:"Documents always go over HTTP."`
	_ plugin.Unneeded `param:"client.*" doc:"Documents always go over HTTP."`
	_ plugin.Unneeded `param:"clusterName" doc:"HTTP does not ask for it."`
	_ plugin.Unneeded `param:"batchSize" doc:"All that has arrived is one request, which is halved if the server finds it too large."`
}

const flumeClasses = "org.apache.flume.sink.elasticsearch."

// A flumeSink is an output with Flume's documents and index names.
type flumeSink struct {
	*output
	index, docType *escape.Template
	date           *timefmt.Layout // nil if the index has none
	zone           *time.Location
	dates          event.Local[timefmt.LayoutCache]
	document       func(*event.Event) event.Record
}

func newFlumeSink(env plugin.Env, f flumeConfig) (plugin.BufferedOutput, error) {
	s := new(flumeSink)
	var errs []error
	complain := func(param string, err error) {
		if err != nil {
			errs = append(errs, &plugin.ParamError{Param: param, Err: err})
		}
	}
	var err error
	s.index, err = escape.Compile(f.IndexName, escape.Clock{})
	complain("indexName", err)
	s.docType, err = escape.Compile(f.IndexType, escape.Clock{})
	complain("indexType", err)
	switch f.NameBuilder {
	case flumeClasses + "SimpleIndexNameBuilder":
	case flumeClasses + "TimeBasedIndexNameBuilder":
		format, err := javatime.Strftime(f.DateFormat)
		complain("indexNameBuilder.dateFormat", err)
		s.date = timefmt.NewLayout("-" + format)
	default:
		complain("indexNameBuilder", flume.NoSuchClass([]byte(f.NameBuilder), flumeClasses+"TimeBasedIndexNameBuilder or SimpleIndexNameBuilder"))
	}
	switch f.Serializer {
	case flumeClasses + "ElasticSearchLogStashEventSerializer":
		s.document = newLogstashForm().document
	case flumeClasses + "ElasticSearchDynamicSerializer":
		s.document = dynamicDocument
	default:
		complain("serializer", flume.NoSuchClass([]byte(f.Serializer), flumeClasses+"ElasticSearchLogStashEventSerializer or ElasticSearchDynamicSerializer"))
	}
	var known bool
	if s.zone, known = escape.Zone(f.TimeZone); !known {
		env.Warn("indexNameBuilder.timeZone", "is not known, so GMT applies, as in Java")
	}
	if env.Given("ttl") {
		env.Warn("ttl", "has no effect: documents are kept until a lifecycle policy removes their index")
	}
	c := f.asOutput(env)
	_, err = c.parseCluster(c.Hosts)
	complain("hostNames", err)
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	shared, err := newOutput(env, c)
	s.output, _ = shared.(*output)
	return s, err
}

func (f *flumeConfig) asOutput(env plugin.Env) *config {
	const transportPort, httpPort = ":9300", ":9200"
	hosts := strings.Split(strings.Join(strings.Fields(f.Hosts), ""), ",")
	for i, host := range hosts {
		if name, ok := strings.CutSuffix(host, transportPort); ok && !strings.Contains(host, "://") {
			hosts[i] = name + httpPort
			env.Warn("hostNames", "server %d has port 9300, which is not for HTTP, so 9200 is used; write a URL to insist on a port", i+1)
		}
	}
	return forElastic(Common{
		Connection: Connection{
			Hosts: strings.Join(hosts, ","), Port: 9200, Scheme: "http", Verify: true, CAFile: f.CAFile,
			Timeout: 2 * time.Minute, ResurrectAfter: time.Minute, SplitAbove: -1,
		},
		Documents: Documents{Operation: opIndex},
		Buffer:    f.Buffer,
	}, Elastic{AskVersion: true, VersionRetries: 15, TypeName: "log"})
}

// Encode leaves the Flume event beside the document, for a dead letter or another sink.
func (s *flumeSink) Encode(w *plugin.Encoder, e *event.Event) error {
	a, millis := e.Arena(), flume.MillisOf(e.Time)
	header := func(name string) []byte {
		value, _ := flume.Header(e, event.NewKey(name))
		return value
	}
	index := s.index.Append(a.Scratch(), millis, header)
	if s.date != nil {
		index = s.date.AppendCached(index, s.dates.In(a), e.Time, s.zone)
	}
	defer a.Discard(index)
	if len(index) == 0 || bytes.ContainsAny(index, `<>\/*?"|,#: `) { // some are patterns or date math, which would lead elsewhere
		return fmt.Errorf("indexName: %.100q cannot be the name of an index", string(index))
	}
	line := event.AppendJSONString(append(w.Bytes, `{"index":{"_index":`...), lowered(index))
	if w.Key.Dialect < docType {
		line = event.AppendJSONString(append(line, `,"_type":`...), a.Keep(s.docType.Append(a.Scratch(), millis, header)))
	}
	w.Bytes = append(s.document(e).AppendJSON(append(line, "}}\n"...), a), '\n')
	return nil
}
